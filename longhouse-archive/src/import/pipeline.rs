//! Many workers, one writer.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use super::projector::Projector;
use super::writer::Change;
use crate::error::{Error, Result};
use crate::evidence::Packer;
use crate::store::Catalog;

/// More would only wait for the writer.
const MAX_WORKERS: usize = 6;
/// Enough to keep the workers busy through a commit.
const QUEUED_CHANGES: usize = 64;

/// What each worker thread owns.
pub(super) struct Worker<'a> {
    /// Sees what was committed, and not what is still on its way.
    pub(super) catalog: Catalog,
    pub(super) packer: Packer,
    pub(super) projector: Projector,
    pub(super) changes: ChangeSender<'a>,
}

/// Sends changes to the writer.
pub(super) struct ChangeSender<'a>(SyncSender<Result<Change<'a>>>);

impl<'a> ChangeSender<'a> {
    /// Fails once the writer has given up. Its own error is then the one that is returned.
    pub(super) fn send(&self, change: Change<'a>) -> Result<()> {
        self.0.send(Ok(change)).map_err(|_| writer_gone())
    }

    /// Returns when every change sent so far, by any worker, is committed.
    pub(super) fn wait_for_commit(&self) -> Result<()> {
        let (done, committed) = mpsc::channel();
        self.send(Change::Commit(done))?;
        committed.recv().map_err(|_| writer_gone())
    }
}

fn writer_gone() -> Error {
    Error::Store("the writer has stopped".into())
}

/// Does each job on some worker, and applies the changes on this thread in the order they were sent.
pub(super) fn run<'a, J: Sync>(
    catalog: &Catalog,
    jobs: &'a [J],
    work: impl Fn(&mut Worker<'a>, &'a J) -> Result<()> + Sync,
    mut apply: impl FnMut(Change<'a>) -> Result<()>,
) -> Result<()> {
    let workers = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS).min(jobs.len());
    let next = &AtomicUsize::new(0);
    let work = &work;
    thread::scope(|threads| {
        let (changes, queue) = mpsc::sync_channel(QUEUED_CHANGES);
        for _ in 0..workers {
            let catalog = catalog.reader()?;
            let changes = ChangeSender(changes.clone());
            threads.spawn(move || {
                let mut worker = Worker { catalog, packer: Packer::new(), projector: Projector::default(), changes };
                let mut jobs = std::iter::from_fn(|| jobs.get(next.fetch_add(1, Ordering::Relaxed)));
                if let Err(error) = jobs.try_for_each(|job| work(&mut worker, job)) {
                    let _ = worker.changes.0.send(Err(error));
                }
            });
        }
        drop(changes);
        queue.into_iter().try_for_each(|change| apply(change?))
    })
}
