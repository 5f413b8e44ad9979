//! Matches a peer's replies to our numbered requests.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use longhouse_core::control::{ControlError, Receipt, Refusal};
use serde_json::Value;
use tokio::sync::oneshot;

/// The requests of one connection that have no reply yet.
#[derive(Default)]
pub struct Calls(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    last_number: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    closed: bool,
}

impl Calls {
    /// Returns a number for a new request, and the channel on which its reply will come.
    /// `None` once the connection is closed.
    pub fn begin(&self) -> Option<(u64, oneshot::Receiver<Value>)> {
        let pending = &mut *self.lock();
        if pending.closed {
            return None;
        }
        let (sender, reply) = oneshot::channel();
        pending.last_number += 1;
        pending.waiting.retain(|_, caller| !caller.is_closed());
        pending.waiting.insert(pending.last_number, sender);
        Some((pending.last_number, reply))
    }

    /// Hands a reply to the caller of that request. A reply that nobody waits for is dropped.
    pub fn finish(&self, number: u64, reply: Value) {
        if let Some(caller) = self.lock().waiting.remove(&number) {
            caller.send(reply).ok();
        }
    }

    /// Tells every caller that no reply will come.
    pub fn close(&self) {
        *self.lock() = Pending { closed: true, ..Pending::default() };
    }

    fn lock(&self) -> MutexGuard<'_, Pending> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Why a request brought no result.
#[derive(Debug)]
pub enum Failure {
    /// It was never sent.
    Closed,
    /// It was sent, and may have been carried out.
    Unanswered,
    /// The peer answered with this error.
    Refused(String),
}

impl Failure {
    /// The result of the command that made the request. An unanswered one may have been carried out,
    /// so it is unconfirmed and not an error.
    pub fn verdict(self) -> Result<Receipt, ControlError> {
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
