//! While a full-screen UI has the terminal, what would be written to stderr goes to that UI.

use std::sync::{Mutex, MutexGuard, PoisonError};

use longhouse::Progress;

type Receiver = Box<dyn Fn(Diverted) + Send>;

static RECEIVER: Mutex<Option<Receiver>> = Mutex::new(None);

pub(crate) enum Diverted {
    /// The message is untrusted.
    Line {
        label: String,
        message: String,
    },
    Progress(Progress),
}

/// Ends the diversion when it is dropped.
pub(crate) struct Diversion(());

pub(crate) fn divert(to: impl Fn(Diverted) + Send + 'static) -> Diversion {
    *receiver() = Some(Box::new(to));
    Diversion(())
}

impl Drop for Diversion {
    fn drop(&mut self) {
        *receiver() = None;
    }
}

/// Returns whether it was taken, and so must not be written.
pub(super) fn offer(output: impl FnOnce() -> Diverted) -> bool {
    receiver().as_ref().map(|receive| receive(output())).is_some()
}

fn receiver() -> MutexGuard<'static, Option<Receiver>> {
    RECEIVER.lock().unwrap_or_else(PoisonError::into_inner)
}
