//! How other threads ask the uplink for a round of shipping and reporting.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::local::lock;

/// Any number of requests that come before a round begins are served by that one round.
#[derive(Debug, Default)]
pub(super) struct SyncSignal {
    rounds: Mutex<Rounds>,
    changed: Condvar,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rounds {
    requested: u64,
    served: u64,
    /// What the uplink believes that the host holds may be wrong.
    pub(super) needs_reset: bool,
    pub(super) is_closed: bool,
}

impl SyncSignal {
    /// Returns the state before the change.
    fn change(&self, change: impl FnOnce(&mut Rounds)) -> Rounds {
        let mut rounds = lock(&self.rounds);
        let before = *rounds;
        change(&mut rounds);
        self.changed.notify_all();
        before
    }

    fn wait(&self, timeout: Duration, until: impl Fn(&Rounds) -> bool) {
        let is_waiting = |rounds: &mut Rounds| !(rounds.is_closed || until(rounds));
        let woken = self.changed.wait_timeout_while(lock(&self.rounds), timeout, is_waiting);
        drop(woken.unwrap_or_else(PoisonError::into_inner));
    }

    pub(super) fn request(&self) {
        self.change(|rounds| rounds.requested += 1);
    }

    pub(super) fn request_and_wait(&self, timeout: Duration) {
        let before = self.change(|rounds| rounds.requested += 1).requested;
        self.wait(timeout, |rounds| rounds.served > before);
    }

    /// Asks for a round that first learns afresh what the host holds.
    pub(super) fn request_reset(&self) {
        self.change(|rounds| {
            rounds.requested += 1;
            rounds.needs_reset = true;
        });
    }

    /// Takes on all that has been requested so far.
    pub(super) fn begin_round(&self) -> Rounds {
        self.change(|rounds| rounds.needs_reset = false)
    }

    /// Releases those who wait for this round, and sleeps for `pause` unless another is requested.
    pub(super) fn end_round(&self, begun: Rounds, pause: Duration) {
        self.change(|rounds| rounds.served = begun.requested);
        self.wait(pause, |rounds| rounds.requested > begun.requested);
    }

    pub(super) fn close(&self) {
        self.change(|rounds| rounds.is_closed = true);
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.rounds).is_closed
    }
}
