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
mod settle;
mod writer;

use std::time::Duration;

use longhouse_core::Problem;
use serde::{Deserialize, Serialize};

use self::intake::{Claims, Intake};
pub use self::plan::QUIET_PERIOD;
use self::plan::{Plan, Survey};
pub use self::rebuild::RebuildReport;
pub(crate) use self::settle::settle;
use self::writer::Writer;
use crate::Archive;
use crate::error::Result;
use crate::privacy::Gate;

/// How to [`sync`](Archive::sync_with).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SyncOptions {
    /// Reads and hashes every source whole, whether or not it seems to have changed.
    pub full: bool,
    /// How long to wait for another process that is writing. `None` waits until it is done.
    pub patience: Option<Duration>,
}

/// What a sync did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// True if nothing was imported, because another process was writing for longer than our patience.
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

/// Whether a problem is only that some records of a source, which was read whole, were not understood.
pub(crate) fn is_about_gaps(problem: &Problem) -> bool {
    ["shown as a gap", "shown as gaps"].iter().any(|words| problem.message.contains(words))
}

impl Archive {
    /// Imports what is new in every provider's storage.
    ///
    /// A source that cannot be read is a line in the report, not an error.
    pub fn sync(&mut self) -> Result<SyncReport> {
        self.sync_with(&SyncOptions::default(), |_| {})
    }

    /// Like [`sync`](Self::sync), with options and word of its progress.
    pub fn sync_with(&mut self, options: &SyncOptions, mut progress: impl FnMut(Progress)) -> Result<SyncReport> {
        self.catalog.require_in_place()?;
        if let Some(cause) = self.refresh_exclusions()? {
            return Ok(SyncReport { paused: Some(cause), ..SyncReport::default() });
        }
        let machine = self.catalog.local_machine()?;
        let make_plan = || {
            Plan::new(&self.catalog, machine.as_ref(), Survey::take(&self.registry, machine.is_some()), options.full)
        };
        let (version, plan) = (self.catalog.version()?, make_plan()?);
        if plan.is_empty() && self.outdated_scopes()?.is_empty() {
            return Ok(plan.report());
        }
        let lock = match options.patience {
            Some(patience) => self.catalog.lock_within(patience)?,
            None => Some(self.catalog.lock()?),
        };
        if lock.is_none() {
            return Ok(SyncReport { busy: true, ..plan.report() });
        }
        let rebuilt = self.reproject(&self.outdated_scopes()?, &mut progress)?;
        // Whoever had the lock may have imported newer states of the sources than we saw.
        let plan = if self.catalog.version()? == version { plan } else { make_plan()? };
        let gate = Gate::new(&self.catalog)?;
        let (mut report, strays) =
            self.catalog.write(|| Ok((self.import(&plan, &gate, options.full, &mut progress)?, gate.close(self)?)))?;
        if strays > 0 {
            report.sessions_changed = report.sessions_changed.saturating_sub(strays);
            report
                .problems
                .extend(self.scrub_under_lock().err().map(|error| Problem::new(self.catalog.location().name(), error)));
        }
        report.problems.extend(rebuilt.problems);
        Ok(report)
    }

    fn import(
        &self,
        plan: &Plan<'_>,
        gate: &Gate<'_>,
        full: bool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<SyncReport> {
        let catalog = &self.catalog;
        let work = plan.work(catalog)?;
        let mut writer = Writer::new(catalog, plan.report(), work.bytes, progress)?.committing();
        let claims = Claims::default();
        pipeline::run(
            catalog,
            &work.jobs,
            |worker, job| Intake::read(worker, job, &claims, full),
            |change| if change.passes(gate)? { writer.apply(change) } else { Ok(()) },
        )?;
        let mut report = writer.finish()?;
        plan.note_the_rest(catalog, &mut report)?;
        Ok(report)
    }
}
