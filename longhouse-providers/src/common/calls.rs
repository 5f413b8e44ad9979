//! Matches a peer's replies to our numbered requests.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use longhouse_core::control::{ControlError, Receipt, Refusal};
use serde_json::Value;
use tokio::sync::oneshot;

/// The requests of one connection that have no reply yet.
#[derive(Default)]
pub(crate) struct Calls(Mutex<Open>);

#[derive(Default)]
struct Open {
    last: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    closed: bool,
}

impl Calls {
    /// A number for a request, and where its reply will come. `None` once the connection is closed.
    pub(crate) fn begin(&self) -> Option<(u64, oneshot::Receiver<Value>)> {
        let open = &mut *self.open();
        if open.closed {
            return None;
        }
        let (sender, reply) = oneshot::channel();
        open.last += 1;
        open.waiting.retain(|_, caller| !caller.is_closed());
        open.waiting.insert(open.last, sender);
        Some((open.last, reply))
    }

    /// Hands a reply to its caller, if that still waits.
    pub(crate) fn finish(&self, number: u64, reply: Value) {
        if let Some(caller) = self.open().waiting.remove(&number) {
            caller.send(reply).ok();
        }
    }

    /// Tells every caller that no reply will come.
    pub(crate) fn close(&self) {
        *self.open() = Open { closed: true, ..Open::default() };
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Why a request brought no result.
#[derive(Debug)]
pub(crate) enum Failure {
    /// It was never sent.
    Closed,
    /// It was sent, and may have been carried out.
    Unanswered,
    /// The peer said no.
    Refused(String),
}

impl Failure {
    /// What this means for a command: only silence leaves doubt.
    pub(crate) fn verdict(self) -> Result<Receipt, ControlError> {
        match self {
            Self::Closed => Err(Refusal::NotConnected.into()),
            Self::Unanswered => Ok(Receipt::Unconfirmed),
            Self::Refused(reason) => Err(ControlError::Rejected(reason)),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Closed => "the connection is closed",
            Self::Unanswered => "no answer came",
            Self::Refused(reason) => reason,
        })
    }
}
