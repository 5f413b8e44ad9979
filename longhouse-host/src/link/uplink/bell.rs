use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::lock;

/// Asks the courier for a round. Any number of requests are one.
#[derive(Debug, Default)]
pub(super) struct Bell {
    rounds: Mutex<Rounds>,
    changed: Condvar,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rounds {
    asked: u64,
    done: u64,
    /// What the courier believes of the host may be wrong.
    pub(super) is_doubted: bool,
    pub(super) is_closed: bool,
}

impl Bell {
    fn change(&self, change: impl FnOnce(&mut Rounds)) -> Rounds {
        let mut rounds = lock(&self.rounds);
        let before = *rounds;
        change(&mut rounds);
        self.changed.notify_all();
        before
    }

    fn wait(&self, time: Duration, until: impl Fn(&Rounds) -> bool) {
        let waiting = |rounds: &mut Rounds| !(rounds.is_closed || until(rounds));
        drop(
            self.changed.wait_timeout_while(lock(&self.rounds), time, waiting).unwrap_or_else(PoisonError::into_inner),
        );
    }

    pub(super) fn ring(&self) {
        self.change(|rounds| rounds.asked += 1);
    }

    pub(super) fn ring_and_wait(&self, patience: Duration) {
        let before = self.change(|rounds| rounds.asked += 1).asked;
        self.wait(patience, |rounds| rounds.done > before);
    }

    /// Takes on all that has been asked so far.
    pub(super) fn begin_round(&self) -> Rounds {
        self.change(|rounds| rounds.is_doubted = false)
    }

    /// Releases those who wait for this round, and rests unless another is asked for.
    pub(super) fn end_round(&self, begun: Rounds, rest: Duration) {
        self.change(|rounds| rounds.done = begun.asked);
        self.wait(rest, |rounds| rounds.asked > begun.asked);
    }

    pub(super) fn doubt(&self) {
        self.change(|rounds| (rounds.asked, rounds.is_doubted) = (rounds.asked + 1, true));
    }

    pub(super) fn close(&self) {
        self.change(|rounds| rounds.is_closed = true);
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.rounds).is_closed
    }
}
