use jiff::ZonedDateTime;
use longhouse_archive::{Trip, Tripped, Tripwires};

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::filter::FilterArgs;
use crate::library::{Library, filter_fields, zone_field};
use crate::output::table::{Column, table};
use crate::output::units::several;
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
    let library = context.library()?;
    let trips = match &context.host {
        Some(host) => {
            host.get("/api/tripwires", &[filter_fields(&filter), vec![zone_field(now.time_zone())]].concat())?
        }
        None => context.open()?.tripped(limits, &filter, now.time_zone())?,
    };
    if context.json {
        output::json(&trips)?;
    } else if !trips.is_empty() {
        output::print(&listing(&*library, &trips)?)?;
    } else if !is_unset {
        output::print("Nothing that has a price is over a limit.\n")?;
    }
    match trips.len() {
        0 => Ok(()),
        count => Err(Failure::new(Status::Refused, format!("{} tripped", several(count, "tripwire")))),
    }
}

fn listing(library: &dyn Library, trips: &[Trip]) -> Outcome<String> {
    let row = |trip: &Trip| {
        let subject = match &trip.subject {
            Tripped::Day(day) => format!("day {day}"),
            Tripped::Session(session) if session.hidden => format!("session {} [hidden]", library.short_id(session)?),
            Tripped::Session(session) => format!("session {} {}", library.short_id(session)?, sessions::title(session)),
            _ => trip.key(),
        };
        Ok([cost::tracked(&trip.spending.cost), cost::dollars(trip.limit_usd), subject])
    };
    let columns = [
        Column::number("TRACKED", style::WARNING),
        Column::number("LIMIT", style::FAINT),
        Column::text("SPENT BY", style::PLAIN),
    ];
    Ok(table(columns, &trips.iter().map(row).collect::<Outcome<Vec<_>>>()?))
}
