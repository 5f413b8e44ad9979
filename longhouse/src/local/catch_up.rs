//! Importing what is new before a read, and saying when that could not be done.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use longhouse_agent::{log_problems, watch};
use longhouse_archive::{self as archive, Archive, SyncOptions, SyncReport};

use super::{Local, lock};
use crate::Result;

/// Long enough for another command's catch-up, and too short to be felt.
const TIMEOUT: Duration = Duration::from_millis(250);
/// A host's own watcher is usually importing the very change that the reader has come for.
const HOST_TIMEOUT: Duration = Duration::from_secs(2);

/// How far some long work has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress {
    /// Sources are being imported.
    Importing(archive::Progress),
    /// The evidence is being rendered again.
    Rebuilding(archive::Progress),
    /// Sessions are being embedded.
    Embedding(archive::Progress),
    /// The work is over, whether or not it succeeded.
    Done,
}

/// What has been logged already, so that a caller who reads in a loop is told once.
#[derive(Default)]
pub(super) struct Reported {
    other_import: AtomicBool,
    warning: Mutex<Option<String>>,
}

impl Local {
    /// Returns whether the archive is current. A full disk, invalid settings or another import do not fail a read.
    pub(crate) fn catch_up(&self) -> Result<bool> {
        if !self.catches_up || self.machine.is_guest() {
            return Ok(true);
        }
        self.with_archive(|archive| {
            // An archive that is read-only, or has been replaced, may not show what the watcher has imported.
            if watch::vouches_for(&self.machine) && !archive.is_read_only() && archive.require_in_place().is_ok() {
                tracing::debug!("the watcher has imported everything");
                *lock(&self.reported.warning) = None;
                return Ok(true);
            }
            let report = match self.import_briefly(archive) {
                Err(error @ archive::Error::Unwritable(_)) => {
                    self.warn_once(format!("{error}; answering from what it already holds"));
                    return Ok(false);
                }
                report => report?,
            };
            if report.busy && !self.reported.other_import.swap(true, Ordering::Relaxed) {
                let why = archive.stopped_writer().unwrap_or_else(|| "another import is running".into());
                tracing::info!("{why}; answering from what it has committed");
            }
            match &report.paused {
                Some(cause) => self.warn_once(format!("{cause}; answering from what the archive already holds")),
                None => *lock(&self.reported.warning) = None,
            }
            Ok(!report.busy && report.paused.is_none())
        })
    }

    /// Imports what is new, unless another process goes on importing, and logs new problems.
    pub(super) fn import_briefly(&self, archive: &mut Archive) -> Result<SyncReport, archive::Error> {
        if !self.catches_up {
            return Ok(SyncReport::default());
        }
        let mut options = SyncOptions::default();
        options.timeout = Some(if self.host.is_some() { HOST_TIMEOUT } else { TIMEOUT });
        self.import(archive, &options).inspect(|report| log_problems(&report.problems))
    }

    pub(super) fn import(&self, archive: &mut Archive, options: &SyncOptions) -> Result<SyncReport, archive::Error> {
        let report = archive.sync_with(options, |progress| self.show_progress(Progress::Importing(progress)));
        self.show_progress(Progress::Done);
        report
    }

    pub(super) fn show_progress(&self, progress: Progress) {
        if let Some(show) = &self.on_progress {
            show(progress);
        }
    }

    pub(super) fn warn_once(&self, warning: String) {
        let mut last = lock(&self.reported.warning);
        if last.as_ref() != Some(&warning) {
            tracing::warn!("{warning}");
            *last = Some(warning);
        }
    }
}
