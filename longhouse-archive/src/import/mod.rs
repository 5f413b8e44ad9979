//! Bringing the archive up to date.
//!
//! Workers read, hash, compress, decode and tokenize. One writer applies their changes, each of
//! which leaves the archive whole, so an import can be killed at any point and taken up again.

mod append;
mod compare;
mod intake;
mod pipeline;
mod places;
mod plan;
mod projector;
mod rebuild;
mod receive;
mod summarize;
mod survey;
mod writer;

use std::time::Duration;

use longhouse_core::Problem;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::intake::{Intake, PartLocks};
pub use self::plan::QUIET_PERIOD;
use self::plan::{Scan, SyncPlan};
pub(crate) use self::projector::projection_version;
pub use self::rebuild::RebuildReport;
pub(crate) use self::summarize::summarize;
pub use self::survey::Survey;
use self::writer::Writer;
use crate::Archive;
use crate::error::Result;
use crate::privacy::ImportFilter;
use crate::timeline::ARRANGED_AT_IMPORT_BYTES;

/// How to [`sync`](Archive::sync_with).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Reads and hashes every source whole, whether or not it seems to have changed.
    pub full: bool,
    /// How long to wait for another process that is writing. `None` waits until it is done.
    pub timeout: Option<Duration>,
}

/// What a sync did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SyncReport {
    /// How many sources there are on disk.
    pub sources: usize,
    /// How many of them were read, being new or changed.
    pub sources_read: usize,
    /// How many have vanished since the last sync. What they held is kept.
    pub sources_gone: usize,
    /// How many sessions gained something.
    pub sessions_changed: usize,
    /// How many bytes of evidence are new, before compression.
    pub new_bytes: u64,
    /// What went wrong that had not been reported before. Each costs only its own source or record.
    pub problems: Vec<Problem>,
    /// What was reported before and is still so.
    pub known_problems: Vec<Problem>,
    /// True if nothing was imported, because another process was writing for longer than the timeout.
    pub busy: bool,
    /// Why nothing was imported, if the excluded folders are unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused: Option<String>,
}

/// How far an import or a rebuild has come, in bytes of evidence.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Dealt with so far.
    pub done: u64,
    /// In all.
    pub total: u64,
}

impl Archive {
    /// Imports what is new in every provider's storage.
    ///
    /// A source that cannot be read is a line in the report, not an error.
    pub fn sync(&mut self) -> Result<SyncReport> {
        self.sync_with(&SyncOptions::default(), |_| {})
    }

    /// Like [`sync`](Self::sync), with options and a callback for its progress.
    pub fn sync_with(&mut self, options: &SyncOptions, progress: impl FnMut(Progress)) -> Result<SyncReport> {
        Ok(self.plan_and_sync(options, progress)?.0)
    }

    /// Returns the plan too, if it was carried out.
    fn plan_and_sync(
        &self,
        options: &SyncOptions,
        mut progress: impl FnMut(Progress),
    ) -> Result<(SyncReport, Option<SyncPlan<'_>>)> {
        self.catalog.require_in_place()?;
        let excluded = match self.refresh_exclusions()? {
            Ok(providers) => providers,
            Err(cause) => return Ok((SyncReport { paused: Some(cause), ..SyncReport::default() }, None)),
        };
        let machine = self.catalog.local_machine()?;
        let make_plan = || {
            let scan = Scan::take(&self.registry, &excluded, machine.is_some());
            SyncPlan::new(&self.catalog, machine.as_ref(), scan, options.full)
        };
        let version = self.catalog.version()?;
        let plan = make_plan()?;
        if plan.is_empty() && self.outdated_scopes()?.is_empty() && !ImportFilter::has_leftovers(&self.catalog)? {
            return Ok((plan.report(), Some(plan)));
        }
        let lock = match options.timeout {
            Some(timeout) => self.catalog.lock_within(timeout)?,
            None => Some(self.catalog.lock()?),
        };
        if lock.is_none() {
            return Ok((SyncReport { busy: true, ..plan.report() }, None));
        }
        let rebuilt = self.reproject(&self.outdated_scopes()?, &mut progress)?;
        // Whoever had the lock may have imported newer states of the sources than we saw.
        let plan = if self.catalog.version()? == version { plan } else { make_plan()? };
        let filter = ImportFilter::new(&self.catalog)?;
        let (mut report, removal) = self.catalog.write(|| {
            let report = self.import(&plan, &filter, options.full, &mut progress)?;
            Ok((report, filter.remove_excluded(self)?))
        })?;
        if let Some(removal) = removal {
            report.sessions_changed = report.sessions_changed.saturating_sub(removal.new_sessions);
            if let Err(error) = removal.scrub(self) {
                report.problems.push(Problem::new(self.catalog.location().name(), error));
            }
        }
        if report.new_bytes > ARRANGED_AT_IMPORT_BYTES
            && let Err(error) = self.arrange_large_sessions()
        {
            report.problems.push(Problem::new(self.catalog.location().name(), error));
        }
        report.problems.extend(rebuilt.problems);
        Ok((report, Some(plan)))
    }

    fn import(
        &self,
        plan: &SyncPlan<'_>,
        filter: &ImportFilter<'_>,
        full: bool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<SyncReport> {
        let catalog = &self.catalog;
        let work = plan.work(catalog)?;
        let mut writer = Writer::new(catalog, plan.report(), work.bytes, progress)?.committing();
        let locks = PartLocks::default();
        pipeline::run(
            catalog,
            &work.jobs,
            |worker, job| Intake::read(worker, job, &locks, full),
            |change| if change.passes(filter)? { writer.apply(change) } else { Ok(()) },
        )?;
        let mut report = writer.finish()?;
        plan.record_vanished_and_problems(catalog, &mut report)?;
        Ok(report)
    }
}
