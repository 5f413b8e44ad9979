//! What the model's threads and its owner share.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Dialect, Outcome, Request, Script, TimedOut};

pub(super) struct Shared {
    pub(super) dialect: Box<dyn Dialect>,
    patience: Duration,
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
    /// The requests whose responses got this far.
    pub(super) requests: Vec<usize>,
}

impl State {
    pub(super) fn new_hold(&mut self) -> usize {
        self.holds.push(HoldState::default());
        self.holds.len() - 1
    }

    pub(super) fn is_dropped_at(&self, hold: usize) -> bool {
        self.holds[hold].requests.iter().any(|&number| self.requests[number].outcome == Outcome::Dropped)
    }

    /// The first outcome stands: a client also hangs up after a complete response.
    pub(super) fn settle(&mut self, number: usize, outcome: Outcome) {
        let request = &mut self.requests[number];
        if request.outcome == Outcome::Open {
            request.outcome = outcome;
        }
    }
}

impl Shared {
    pub(super) fn new(dialect: Box<dyn Dialect>, patience: Duration) -> Self {
        Self { dialect, patience, state: Mutex::default(), changed: Condvar::new() }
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

    pub(super) fn wait<T>(&self, awaited: &str, find: impl Fn(&State) -> Option<T>) -> Result<T, TimedOut> {
        let waited = self.changed.wait_timeout_while(self.lock(), self.patience, |state| find(state).is_none());
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        find(&state).ok_or_else(|| {
            let newest = state.requests.iter().rfind(|request| !request.own).and_then(|turn| turn.new_input().last());
            let newest = newest.map(|message| message.text.chars().take(400).collect());
            TimedOut { awaited: awaited.to_owned(), patience: self.patience, newest }
        })
    }

    /// Blocks a response at a hold. False if its client hung up first.
    pub(super) fn pass(&self, hold: usize, number: usize) -> bool {
        self.change(|state| state.holds[hold].requests.push(number));
        let is_open = |state: &State| state.requests[number].outcome == Outcome::Open;
        let waited = self.changed.wait_while(self.lock(), |state| is_open(state) && !state.holds[hold].released);
        is_open(&waited.unwrap_or_else(PoisonError::into_inner))
    }
}
