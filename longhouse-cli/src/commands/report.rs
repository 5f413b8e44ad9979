use jiff::tz::TimeZone;
use longhouse::GetReport;

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::output;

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
    Ok(output::page(&report.markdown(&TimeZone::system()))?)
}
