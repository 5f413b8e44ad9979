use longhouse::{Event, Tail};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, events, style, text, units};

/// Enough of an event to know it again.
const GIST_COLUMNS: usize = 60;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// Go on printing events as they come; with --json, one on each line, and once more with `live` false if it
    /// is taken back
    #[arg(long, short)]
    follow: bool,
    /// How many events to begin with; 0 for all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 30)]
    limit: usize,
    /// Do not shorten tool output and injected context (JSON never is)
    #[arg(long)]
    full: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if !args.follow {
        let events = context.longhouse.tail(Tail { limit: Some(args.limit), ..Tail::new(&args.id) })?.events;
        return Ok(context.print(&events, || events::transcript(&events, None, args.full))?);
    }
    for events in context.longhouse.follow(&args.id, args.limit)? {
        match context.json {
            true => events?.iter().try_for_each(output::json)?,
            false => output::print(&changes(&events?, args.full))?,
        }
    }
    Ok(())
}

/// A line for what is taken back, and then the new events.
fn changes(batch: &[Event], full: bool) -> String {
    let (taken_back, new) = batch.split_at(batch.partition_point(|event| !event.live));
    let notice = taken_back.first().map(|first| {
        let count = units::several(taken_back.len(), "event");
        let line = format!("taken back: {count}, from \"{}\" on", text::fit(&first.text, GIST_COLUMNS));
        format!("\n{}\n", style::paint(style::WARNING, line))
    });
    notice.unwrap_or_default() + &events::transcript(new, None, full)
}
