use std::thread;
use std::time::Duration;

use longhouse_archive::Follower;
use longhouse_core::Event;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, events};

/// Polling also sees a writer that keeps its file open, which file events on macOS do not.
const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
    /// Go on printing events as they come; with --json, one on each line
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
    let mut archive = context.archive()?;
    let mut follower = Follower::new(archive.session(&args.id)?);
    let so_far = follower.poll(&archive)?;
    let last = if args.limit == 0 { &so_far[..] } else { &so_far[so_far.len().saturating_sub(args.limit)..] };
    let print = |events: &[Event]| match (context.json, args.follow) {
        (true, true) => events.iter().try_for_each(output::json),
        (true, false) => output::json(&events),
        (false, _) => output::print(&events::transcript(events, args.full)),
    };
    print(last)?;
    if !args.follow {
        return Ok(());
    }
    loop {
        thread::sleep(POLL);
        context.catch_up(&mut archive)?;
        print(&follower.poll(&archive)?)?;
    }
}
