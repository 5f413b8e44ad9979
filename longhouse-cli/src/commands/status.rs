use std::time::Duration;

use longhouse::{Close, GetStatus, Reopen, Status, Until};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::status;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
}

#[derive(clap::Args, Debug)]
pub(crate) struct WaitArgs {
    /// The sessions: ids or their starts, titles that you gave, or `last`
    #[arg(value_name = "ID", required = true)]
    id: Vec<String>,
    /// With several, return once one is there, and not once all have been
    #[arg(long)]
    any: bool,
    /// What to wait for; with several, as in `idle,blocked`, the first to come
    #[arg(long, required = true, value_delimiter = ',')]
    until: Vec<Condition>,
    /// Give up after this long [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Condition {
    /// No turn is running, and all that was sent has been answered
    Idle,
    /// It waits for a permission or an answer
    Blocked,
    /// Its run is over
    Ended,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds, such as 30 or 0.5")
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    print(context, &context.longhouse.status(GetStatus::new(&args.id))?)
}

pub(crate) fn close(context: &Context, args: &Args) -> Outcome {
    print(context, &context.longhouse.close(Close::new(&args.id))?)
}

pub(crate) fn reopen(context: &Context, args: &Args) -> Outcome {
    print(context, &context.longhouse.reopen(Reopen::new(&args.id))?)
}

pub(crate) fn wait(context: &Context, args: &WaitArgs) -> Outcome {
    let until = args.until.iter().map(|condition| match condition {
        Condition::Idle => Until::Idle,
        Condition::Blocked => Until::Blocked,
        Condition::Ended => Until::Ended,
    });
    let until: Vec<_> = until.collect();
    let met = match &args.id[..] {
        [id] => return print(context, &context.longhouse.wait_until(id, &until, args.timeout)?),
        ids if args.any => context.longhouse.wait_for_any(ids, &until, args.timeout)?,
        ids => context.longhouse.wait_for_all(ids, &until, args.timeout)?,
    };
    Ok(context.print(&met, || status::wall(&context.short_ids(met.iter().map(|status| &status.session)), &met))?)
}

fn print(context: &Context, status: &Status) -> Outcome {
    Ok(context.print(status, || status::details(status))?)
}
