//! Importing, checking and repairing. Slow work opens an archive of its own, and leaves the shared ones to readers.

use std::time::Duration;

use jiff::Timestamp;
use longhouse_agent::service::ClockReport;
use longhouse_archive::{RebuildReport, SyncOptions, SyncReport, Verification};
use longhouse_control::Expired;

use super::{Local, Progress};
use crate::{ExpireDue, Import, Perform, Rebuild, RepairClock, RepairClocks, Result, Verify};

/// How long to wait for another import before saying so.
const SILENT_WAIT: Duration = Duration::from_secs(1);

impl Perform<Import> for Local {
    fn perform(&self, request: Import) -> Result<SyncReport> {
        let mut archive = self.machine.archive()?;
        let mut options = SyncOptions::default();
        options.full = request.full;
        options.timeout = Some(SILENT_WAIT);
        let report = self.import(&mut archive, &options)?;
        if !report.busy {
            return Ok(report);
        }
        tracing::info!("waiting for another import to finish");
        options.timeout = None;
        Ok(self.import(&mut archive, &options)?)
    }
}

impl Perform<Verify> for Local {
    fn perform(&self, _: Verify) -> Result<Verification> {
        Ok(self.machine.archive()?.verify()?)
    }
}

impl Perform<Rebuild> for Local {
    fn perform(&self, _: Rebuild) -> Result<RebuildReport> {
        let report = self.machine.archive()?.rebuild(|progress| self.show_progress(Progress::Rebuilding(progress)));
        self.show_progress(Progress::Done);
        Ok(report?)
    }
}

impl Perform<ExpireDue> for Local {
    fn perform(&self, ExpireDue { session_id, now, dry_run }: ExpireDue) -> Result<Expired> {
        self.catch_up()?;
        let now = now.unwrap_or_else(Timestamp::now);
        self.with_service(async |service| service.expire_due(now, dry_run.unwrap_or(true), session_id.as_deref()).await)
    }
}

impl Perform<RepairClock> for Local {
    fn perform(&self, RepairClock { repair, dry_run, .. }: RepairClock) -> Result<ClockReport> {
        self.catch_up()?;
        self.with_service(async |service| service.repair_clock(repair, dry_run.unwrap_or(true)).await)
    }
}

impl Perform<RepairClocks> for Local {
    fn perform(&self, RepairClocks { session_id, dry_run }: RepairClocks) -> Result<Vec<ClockReport>> {
        self.catch_up()?;
        self.with_service(async |service| service.repair_clocks(session_id.as_deref(), dry_run.unwrap_or(true)).await)
    }
}

impl Local {
    /// Catches up, and copies the archive into `folder`, even while it is in use. Returns the new file.
    pub fn backup(&self, folder: &camino::Utf8Path) -> Result<camino::Utf8PathBuf> {
        self.read(|archive| Ok(archive.backup(folder)?))
    }

    /// Catches up, and sends the host that this machine is connected to all that it lacks, with one try.
    #[cfg(feature = "remote")]
    pub fn ship(&self, connection: &crate::link::Connection) -> Result<crate::link::Shipped> {
        self.catch_up()?;
        crate::link::ship(&self.machine, connection)
    }
}
