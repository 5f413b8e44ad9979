use longhouse::{CheckTripwires, GetSpendingLimits, ShortIds};
use longhouse_archive::{Trip, Tripped, Unseen};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::filter::FilterArgs;
use crate::output::table::{Column, table};
use crate::output::units::{UNKNOWN, several};
use crate::output::{self, cost, sessions, style};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let has_limits = context.longhouse.spending_limits(GetSpendingLimits {})?.is_set();
    if !has_limits {
        output::note("no limit is set; give `day_usd` or `session_usd` under `[tripwires]` in the settings");
    }
    let trips = context.longhouse.tripwires(CheckTripwires { filters: args.filter.filters() })?;
    if context.json {
        output::json(&trips)?;
    } else if !trips.is_empty() {
        let sessions = trips.iter().filter_map(|trip| match &trip.subject {
            Tripped::Session(session) => Some(&**session),
            _ => None,
        });
        output::print(&listing(&context.short_ids(sessions), &trips))?;
    } else if has_limits {
        output::print("Nothing is over a limit.\n")?;
    }
    match trips.iter().filter(|trip| trip.over).count() {
        0 if !trips.is_empty() => Err(unconfirmed(&trips)),
        0 => Ok(()),
        count => Err(Failure::refused(format!("{} tripped", several(count, "tripwire")))),
    }
}

fn unconfirmed(trips: &[Trip]) -> Failure {
    let failure = Failure::unconfirmed("the limits cannot be confirmed: not all spending can be seen");
    let has = |cause| trips.iter().any(|trip| trip.unseen.contains(&cause));
    if has(Unseen::Unpriced) {
        failure.hint("`longhouse usage --by model` names what has no price; `longhouse prices --update` may find it")
    } else if has(Unseen::Unread) {
        failure.hint("`longhouse sync` says what is wrong with each source")
    } else {
        failure.hint("`--provider` checks one provider alone")
    }
}

fn listing(ids: &ShortIds, trips: &[Trip]) -> String {
    let row = |trip: &Trip| {
        let subject = match &trip.subject {
            Tripped::Day(day) => format!("day {day}"),
            Tripped::Session(session) if session.hidden => format!("session {} [hidden]", ids.of(session)),
            Tripped::Session(session) => format!("session {} {}", ids.of(session), sessions::title(session)),
            Tripped::Source(path) => format!("source {path}"),
            _ => trip.key(),
        };
        let is_unread = trip.unseen.contains(&Unseen::Unread);
        let tracked = if is_unread { UNKNOWN.into() } else { cost::tracked(&trip.spending.cost) };
        let verdict = match trip.unseen.first() {
            _ if trip.over => "over",
            Some(Unseen::Unpriced) => "unpriced",
            Some(Unseen::Estimated) => "estimated",
            Some(Unseen::Undated) => "undated",
            Some(Unseen::Unread) => "unreadable",
            _ => "unconfirmed",
        };
        [verdict.into(), tracked, cost::dollars(trip.limit_usd), subject]
    };
    let columns = [
        Column::text("STATE", style::PLAIN),
        Column::number("TRACKED", style::WARNING),
        Column::number("LIMIT", style::FAINT),
        Column::text("SPENT BY", style::PLAIN),
    ];
    table(columns, &trips.iter().map(row).collect::<Vec<_>>())
}
