use jiff::tz::TimeZone;
use longhouse::{Filters, GetReport, ListSessions};

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::output::{self, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    // A host does not know this person's own patterns, and a text has to be masked before it is cut.
    let mask = context.machine.config().mask.patterns.clone();
    let report = context.longhouse.report(GetReport { filters: args.filter.filters(), mask })?;
    if context.json {
        return Ok(output::json(&report)?);
    }
    output::page(&report.markdown(&TimeZone::system()))?;
    if report.projects.is_empty() {
        let filters = Filters { since: None, limit: Some(1), ..args.filter.filters() };
        let latest = context.without_catch_up().sessions(ListSessions { filters, ..ListSessions::default() })?;
        let last_active = latest.first().and_then(|session| session.summary.last_activity_at);
        match last_active.filter(|at| Some(*at) < report.since).map(|at| units::local(at, "%Y-%m-%d")) {
            Some(day) => output::note(&format!("the last activity was on {day}; `--since {day}` reports on it")),
            None => output::note("`longhouse sessions` lists what there is, and --since and --until choose the period"),
        }
    }
    Ok(())
}
