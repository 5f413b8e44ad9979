//! Stopping a search that nobody waits for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::Archive;
use crate::error::{Error, Result};

/// A flag that says that some work is no longer wanted. Its clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// Sets the flag, for good.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Fails with [`Error::Cancelled`] once the flag is set.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Awaits `work`, and sets the flag if this future is dropped before that is done.
    pub async fn cancel_if_dropped<T>(self, work: impl Future<Output = T>) -> T {
        let mut unfinished = CancelOnDrop(Some(self));
        let outcome = work.await;
        unfinished.0 = None;
        outcome
    }
}

struct CancelOnDrop(Option<Cancellation>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(Cancellation::cancel);
    }
}

impl Archive {
    /// Does `work`, unless it is already cancelled. Once it is, a search or a recall within it fails with
    /// [`Error::Cancelled`] before it reads more evidence. An import, or any other change, runs to its end.
    pub fn cancellable<T, E: From<Error>>(
        &mut self,
        cancellation: &Cancellation,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        cancellation.check()?;
        let outer = std::mem::replace(&mut self.cancellation, cancellation.clone());
        let outcome = work(self);
        self.cancellation = outer;
        outcome
    }
}
