//! What the agents did in a period, by project and branch.

mod markdown;
mod overview;

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use longhouse_archive::{Archive, Cost, Error, Filter, Grouping};
use longhouse_core::control::Phase;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::overview::{Ending, FileCounts, Overview};
use crate::Mask;
use crate::service::Status;

/// What was asked and done in a period. It is masked, and leaves hidden sessions out of all but the totals of cost.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The start of the period.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub since: Option<Timestamp>,
    /// Its end. `None` is now.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub until: Option<Timestamp>,
    /// What was spent in it.
    pub cost: Cost,
    /// The projects, newest activity first.
    pub projects: Vec<ProjectReport>,
}

/// One project's share of a [`Report`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProjectReport {
    /// Its name. `None` gathers the sessions whose folder is unknown.
    pub name: Option<String>,
    /// What was spent on it in the period.
    pub cost: Cost,
    /// Its sessions, oldest first. Each names its branch.
    pub sessions: Vec<SessionReport>,
}

/// What one session and its subagents did in the period of a [`Report`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionReport {
    /// The work.
    #[serde(flatten)]
    pub overview: Overview,
    /// Its list price, if anything was recorded.
    pub tracked_usd: Option<f64>,
    /// Whether that leaves out something that has no list price.
    pub partial: bool,
}

impl Report {
    /// Reports on the sessions that pass the filter. `statuses` say which of them run or wait now.
    pub fn new(archive: &Archive, filter: &Filter, statuses: &[Status], mask: &Mask) -> Result<Self, Error> {
        let mut unlimited = filter.clone();
        unlimited.limit = None;
        let costs = |by| -> Result<(Cost, BTreeMap<Option<String>, Cost>), Error> {
            let usage = archive.usage(by, &unlimited, &TimeZone::UTC)?;
            Ok((usage.total.cost, usage.rows.into_iter().map(|row| (row.key, row.spending.cost)).collect()))
        };
        let (cost, by_project) = costs(Grouping::Project)?;
        let (_, by_session) = costs(Grouping::Session)?;

        let mut projects: Vec<ProjectReport> = Vec::new();
        for session in archive.sessions(filter)? {
            let activity = archive.activity_of(&session, filter)?;
            let has_worked = activity.events.iter().any(|event| !event.from_parent && overview::is_step(event));
            if !has_worked && activity.diff.files.is_empty() {
                continue;
            }
            let family = activity.subagents.iter().chain([&session]);
            let spent: Vec<_> = family.filter_map(|member| by_session.get(&Some(member.id.to_string()))).collect();
            let tracked_usd = spent.iter().filter_map(|cost| cost.tracked_usd).reduce(|sum, usd| sum + usd);
            let partial = spent.iter().any(|cost| cost.partial);
            let project_cost = by_project.get(&session.project).copied().unwrap_or_default();
            // The present state says nothing of a period that the session has outlasted.
            let is_current = filter.until.is_none_or(|until| session.summary.last_activity_at < Some(until));
            let status = statuses.iter().find(|status| is_current && status.session.id == session.id);

            let mut overview = Overview::new(session, activity, mask);
            match status.map(|status| &status.state) {
                Some(state) if state.is_waiting() => {
                    overview.waits_on(state.waits.first().map(|wait| wait.prompt.as_str()), mask);
                }
                Some(state)
                    if state.is_live() && state.phase != Phase::Idle && overview.ending == Ending::Unfinished =>
                {
                    overview.ending = Ending::Running;
                }
                _ => {}
            }
            let name = overview.session.project.clone();
            let project = match projects.iter().position(|project| project.name == name) {
                Some(position) => &mut projects[position],
                None => projects.push_mut(ProjectReport { name, cost: project_cost, sessions: Vec::new() }),
            };
            project.sessions.insert(0, SessionReport { overview, tracked_usd, partial });
        }
        Ok(Self { since: filter.since, until: filter.until, cost, projects })
    }
}
