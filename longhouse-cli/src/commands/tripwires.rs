use jiff::ZonedDateTime;
use longhouse_archive::{Error, Trip, Tripped, Tripwires, Unseen};

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::filter::FilterArgs;
use crate::library::{Library, filter_fields, zone_field};
use crate::output::table::{Column, table};
use crate::output::units::{UNKNOWN, several};
use crate::output::{self, cost, sessions, style};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let limits = &context.machine.config().tripwires;
    let is_unset = context.host.is_none() && *limits == Tripwires::default();
    if is_unset {
        output::note("no limit is set; give `day_usd` or `session_usd` under `[tripwires]` in the settings");
    }
    let (mut filter, now) = (args.filter.filter(context.machine.registry(), 0)?, ZonedDateTime::now());
    if filter.since.is_none() && filter.until.is_none() {
        filter.since = Some(now.start_of_day().map_err(Failure::failed)?.timestamp());
    }
    let (library, is_current): (Box<dyn Library>, _) = match context.host {
        Some(_) => (context.library()?, true),
        None => {
            let mut archive = context.open()?;
            let is_current = match context.catch_up(&mut archive) {
                Ok(report) => !report.busy,
                Err(Error::Unwritable(_)) => false,
                Err(error) => return Err(error.into()),
            };
            (Box::new(archive), is_current || is_unset)
        }
    };
    let trips: Vec<Trip> = match &context.host {
        Some(host) => {
            host.get("/api/tripwires", &[filter_fields(&filter), vec![zone_field(now.time_zone())]].concat())?
        }
        None => context.open()?.check_tripwires(limits, &filter, now.time_zone())?,
    };
    if context.json {
        output::json(&trips)?;
    } else if !trips.is_empty() {
        output::print(&listing(&*library, &trips)?)?;
    } else if !is_unset && is_current {
        output::print("Nothing is over a limit.\n")?;
    }
    match trips.iter().filter(|trip| trip.over).count() {
        0 if !trips.is_empty() => Err(unconfirmed(&trips)),
        0 if !is_current => {
            let message = "the limits cannot be confirmed: the latest spending could not be imported";
            Err(Failure::new(Status::Unconfirmed, message)
                .hint("`longhouse sync` waits for the import, or says why not"))
        }
        0 => Ok(()),
        count => Err(Failure::new(Status::Refused, format!("{} tripped", several(count, "tripwire")))),
    }
}

fn unconfirmed(trips: &[Trip]) -> Failure {
    let failure = Failure::new(Status::Unconfirmed, "the limits cannot be confirmed: not all spending can be seen");
    let has = |cause| trips.iter().any(|trip| trip.unseen.contains(&cause));
    if has(Unseen::Unpriced) {
        failure.hint("`longhouse usage --by model` names what has no price; `longhouse prices --update` may find it")
    } else if has(Unseen::Unread) {
        failure.hint("`longhouse sync` says what is wrong with each source")
    } else {
        failure.hint("`--provider` checks one provider alone")
    }
}

fn listing(library: &dyn Library, trips: &[Trip]) -> Outcome<String> {
    let row = |trip: &Trip| {
        let subject = match &trip.subject {
            Tripped::Day(day) => format!("day {day}"),
            Tripped::Session(session) if session.hidden => format!("session {} [hidden]", library.short_id(session)?),
            Tripped::Session(session) => format!("session {} {}", library.short_id(session)?, sessions::title(session)),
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
        Ok([verdict.into(), tracked, cost::dollars(trip.limit_usd), subject])
    };
    let columns = [
        Column::text("STATE", style::PLAIN),
        Column::number("TRACKED", style::WARNING),
        Column::number("LIMIT", style::FAINT),
        Column::text("SPENT BY", style::PLAIN),
    ];
    Ok(table(columns, &trips.iter().map(row).collect::<Outcome<Vec<_>>>()?))
}
