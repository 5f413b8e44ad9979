//! From code to the sessions behind it, and from sessions to their work.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use longhouse_agent::report::Report;
use longhouse_archive::{Activity, Archive, Attribution, Filter, SessionCommit};

use super::Local;
use crate::{Attribute, Filters, GetDiff, GetReport, GetSession, ListedCommit, Perform, Result, SessionChanges, Wall};

const DEFAULT_PERIOD: SignedDuration = SignedDuration::from_hours(24);

impl Perform<Attribute> for Local {
    fn perform(&self, request: Attribute) -> Result<Vec<Attribution>> {
        self.read(|archive| request.answer(archive, &Filter::default()))
    }
}

impl Attribute {
    pub(crate) fn answer(&self, archive: &Archive, filter: &Filter) -> Result<Vec<Attribution>> {
        let repository = self.repository.as_deref().map(|root| archive.project_scope(root, None)).transpose()?;
        Ok(archive.attribute(&self.changes, repository.as_ref(), filter)?)
    }
}

impl Perform<GetDiff> for Local {
    fn perform(&self, request: GetDiff) -> Result<SessionChanges> {
        let session = self.perform(GetSession::new(request.id))?;
        let Activity { events, diff, commits, pull_requests, .. } =
            self.with_archive(|archive| Ok(archive.activity_of(&session, &Filter::default())?))?;
        let own: HashSet<_> = events.iter().map(|event| event.locator).collect();
        let listed = |commit: SessionCommit| ListedCommit { by_subagent: !own.contains(&commit.locator), commit };
        Ok(SessionChanges { diff, commits: commits.into_iter().map(listed).collect(), pull_requests })
    }
}

impl Perform<GetReport> for Local {
    fn perform(&self, request: GetReport) -> Result<Report> {
        let mask = self.mask_with(&request.mask)?;
        let mut filter = self.filter(&request.filters, 0)?;
        if filter.since.is_none() {
            filter.since = Some(filter.until.unwrap_or_else(Timestamp::now).checked_sub(DEFAULT_PERIOD)?);
        }
        // The wall catches up first.
        let statuses = self.perform(Wall { filters: Filters { limit: Some(0), ..request.filters } })?;
        self.with_archive(|archive| Ok(Report::new(archive, &filter, &statuses, &mask)?))
    }
}
