//! Tokens, dollars and limits on them.

use jiff::Timestamp;
use longhouse_archive::{Archive, Filter, Quota, Trip, UsageReport};

use super::Local;
use crate::{CheckTripwires, Error, GetQuota, GetSpendingLimits, GetUsage, Perform, Result, SpendingLimits};

impl Perform<GetUsage> for Local {
    fn perform(&self, request: GetUsage) -> Result<UsageReport> {
        let filter = self.filter(&request.filters, 0)?;
        let now = request.filters.now()?;
        self.read(|archive| {
            let mut report = archive.usage(request.by, &filter, now.time_zone())?;
            report.quota = self.with_other_quota(report.quota, archive, &filter)?;
            Ok(report)
        })
    }
}

impl Perform<GetQuota> for Local {
    fn perform(&self, _: GetQuota) -> Result<Vec<Quota>> {
        let filter = Filter::default();
        self.read(|archive| self.with_other_quota(archive.quota(&filter, Timestamp::now())?, archive, &filter))
    }
}

impl Local {
    /// Adds what status lines and linked machines have reported to the quota that the archive has `recorded`.
    fn with_other_quota(&self, recorded: Vec<Quota>, archive: &Archive, filter: &Filter) -> Result<Vec<Quota>> {
        let mut quota = self.machine.status_line_quota(archive, filter, Timestamp::now())?;
        quota.extend(recorded);
        if let Some(host) = &self.host {
            quota.extend(host.reported_quota(filter)?);
        }
        Ok(quota)
    }
}

impl Perform<GetSpendingLimits> for Local {
    fn perform(&self, _: GetSpendingLimits) -> Result<SpendingLimits> {
        let limits = &self.machine.config().tripwires;
        Ok(SpendingLimits { day_usd: limits.day_usd, session_usd: limits.session_usd })
    }
}

impl Perform<CheckTripwires> for Local {
    fn perform(&self, request: CheckTripwires) -> Result<Vec<Trip>> {
        let mut filter = self.filter(&request.filters, 0)?;
        let now = request.filters.now()?;
        if filter.since.is_none() && filter.until.is_none() {
            filter.since = Some(now.start_of_day()?.timestamp());
        }
        let is_current = self.catch_up()?;
        let limits = &self.machine.config().tripwires;
        let trips = self.with_archive(|archive| Ok(archive.check_tripwires(limits, &filter, now.time_zone())?))?;
        if trips.is_empty() && !is_current && self.perform(GetSpendingLimits {})?.is_set() {
            return Err(Error::timed_out("the limits cannot be confirmed: the latest spending could not be imported")
                .with_hint("`longhouse sync` waits for the import, or says why not"));
        }
        Ok(trips)
    }
}
