//! What a sync looked at, for a watcher that wants to know when the next one would find something.

use camino::Utf8PathBuf;
use jiff::Timestamp;

use super::{SyncOptions, SyncReport};
use crate::Archive;
use crate::error::Result;

/// What one sync looked at.
///
/// If it [is complete](Self::is_complete), another sync has nothing to do until one of these paths, the settings or
/// the archive's [version](Archive::outside_version) changes, or the time is [due](Self::due_at).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The archive's version before the sync.
    pub version: i64,
    /// The folders that were looked in, whether or not they exist.
    pub folders: Vec<Utf8PathBuf>,
    /// The sources that were found, and those that the archive knows from elsewhere and are still on disk.
    pub sources: Vec<Utf8PathBuf>,
    /// False if a source has to be read again although it has not changed, as after a failure.
    pub is_complete: bool,
    /// When a large file will have been [quiet](super::QUIET_PERIOD) for long enough to be compared whole.
    pub due_at: Option<Timestamp>,
}

impl Archive {
    /// Like [`sync_with`](Self::sync_with), and says what it looked at, unless it was busy or paused.
    pub fn sync_and_survey(&mut self, options: &SyncOptions) -> Result<(SyncReport, Option<Survey>)> {
        let version = self.catalog.version()?;
        let (report, plan) = self.plan_and_sync(options, |_| {})?;
        Ok((report, plan.map(|plan| plan.into_survey(&self.catalog, version)).transpose()?))
    }
}
