use std::time::Duration;

use longhouse_agent::Service;
use longhouse_agent::service::Status;
use longhouse_control::Until;

use crate::context::{Context, block_on};
use crate::failure::Outcome;
use crate::output::{self, status};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
}

#[derive(clap::Args, Debug)]
pub(crate) struct WaitArgs {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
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
    let service = context.service()?;
    print(context, &block_on(async { Ok(service.status(&args.id).await?) })?)
}

pub(crate) fn close(context: &Context, args: &Args) -> Outcome {
    let service = context.service()?;
    print(context, &block_on(async { Ok(service.close(&args.id).await?) })?)
}

pub(crate) fn reopen(context: &Context, args: &Args) -> Outcome {
    let service = context.service()?;
    print(context, &block_on(async { Ok(service.reopen(&args.id).await?) })?)
}

pub(crate) fn wait(context: &Context, args: &WaitArgs) -> Outcome {
    let until = args.until.iter().map(|condition| match condition {
        Condition::Idle => Until::Idle,
        Condition::Blocked => Until::Blocked,
        Condition::Ended => Until::Ended,
    });
    let (service, until): (Service, Vec<_>) = (context.service()?, until.collect());
    let mut status = block_on(async { Ok(service.wait(&args.id, &until, args.timeout).await?) })?;
    // The title and the cost may have changed meanwhile. The state stays the one that ended the wait.
    if let Ok(session) = context.archive()?.session(status.session.id.as_str()) {
        status.session = session;
    }
    print(context, &status)
}

fn print(context: &Context, status: &Status) -> Outcome {
    Ok(if context.json { output::json(status) } else { output::print(&status::details(status)) }?)
}
