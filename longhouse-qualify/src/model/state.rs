//! What the model's threads and its owner share.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::standalone::Files;
use super::usage::UsageRule;
use super::{Dialect, Request, RequestOutcome, Script, TimedOut};

/// Where the scripts, and the knowledge of the CLI, come from.
pub(super) enum Source {
    /// The scripts are in [`State::scripts`].
    Dialect(Box<dyn Dialect>),
    Files(Files),
}

pub(super) struct Shared {
    pub(super) source: Source,
    pub(super) usage: UsageRule,
    /// A part of every id that the model makes.
    pub(super) id_stem: String,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) scripts: Vec<(String, Script)>,
    /// Indexed by [`Request::number`].
    pub(super) requests: Vec<Request>,
    pub(super) holds: Vec<HoldState>,
    pub(super) refused_hosts: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct HoldState {
    pub(super) released: bool,
    /// The requests whose responses reached this hold.
    pub(super) requests: Vec<usize>,
}

impl State {
    pub(super) fn new_hold(&mut self) -> usize {
        self.holds.push(HoldState::default());
        self.holds.len() - 1
    }

    pub(super) fn is_reached(&self, hold: usize) -> bool {
        !self.holds[hold].requests.is_empty()
    }

    fn is_open(&self, number: usize) -> bool {
        self.requests[number].outcome == RequestOutcome::Open
    }

    pub(super) fn is_dropped_at(&self, hold: usize) -> bool {
        self.holds[hold].requests.iter().any(|&number| self.requests[number].outcome == RequestOutcome::Dropped)
    }

    /// Keeps the first outcome, because a client also hangs up after a complete response.
    pub(super) fn set_outcome(&mut self, number: usize, outcome: RequestOutcome) {
        if self.is_open(number) {
            self.requests[number].outcome = outcome;
        }
    }
}

impl Shared {
    pub(super) fn new(source: Source, usage: UsageRule, id_stem: String) -> Self {
        Self { source, usage, id_stem, state: Mutex::default(), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.lock())
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    pub(super) fn wait<T>(
        &self,
        awaited: &str,
        timeout: Duration,
        find: impl Fn(&State) -> Option<T>,
    ) -> Result<T, TimedOut> {
        let waited = self.changed.wait_timeout_while(self.lock(), timeout, |state| find(state).is_none());
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        find(&state).ok_or_else(|| {
            let newest = state.requests.iter().rfind(|request| !request.own).and_then(|turn| turn.new_input().last());
            let newest = newest.map(|message| message.text.chars().take(400).collect());
            TimedOut { awaited: awaited.to_owned(), timeout, newest }
        })
    }

    /// Blocks a response until `hold` is released or its client hangs up. Returns whether the client is still there.
    pub(super) fn wait_at_hold(&self, hold: usize, number: usize) -> bool {
        self.change(|state| state.holds[hold].requests.push(number));
        let waited = self.changed.wait_while(self.lock(), |state| state.is_open(number) && !state.holds[hold].released);
        waited.unwrap_or_else(PoisonError::into_inner).is_open(number)
    }

    /// Blocks a response for `duration` or until its client hangs up. Returns whether the client is still there.
    pub(super) fn stall(&self, duration: Duration, number: usize) -> bool {
        let waited = self.changed.wait_timeout_while(self.lock(), duration, |state| state.is_open(number));
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.is_open(number)
    }
}
