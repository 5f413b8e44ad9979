//! Runs the async layers below for callers that block.

use std::sync::LazyLock;
use std::{future, io, panic, thread};

use tokio::runtime::{Builder, Handle};

use crate::{Error, Result};

/// Started at its first use, so reading never starts it. Tasks that outlast a call go on in it.
static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("longhouse".into()).spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(handle)
});

/// The work runs on a thread of its own, because tokio panics if the caller's thread is driving another runtime.
pub(crate) fn block_on<T: Send>(work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
    let runtime = RUNTIME.as_ref().map_err(|error| Error::failed(format!("cannot start a runtime: {error}")))?;
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, || runtime.block_on(work()))?;
        worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}
