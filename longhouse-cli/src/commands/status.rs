use std::time::{Duration, Instant};

use clap::ValueEnum;
use clap::builder::PossibleValue;
use longhouse_agent::Service;
use longhouse_agent::service::Status;
use longhouse_control::Until;
use longhouse_host::client::{Client, ClientError, LONGEST_WAIT};
use serde_json::json;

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
    print(context, &fetch(context, &args.id)?)
}

pub(super) fn fetch(context: &Context, id: &str) -> Outcome<Status> {
    if let Some(host) = &context.host {
        return Ok(host.get(&Client::session_path(id, "/status"), &[])?);
    }
    let service = context.service()?;
    block_on(async { Ok(service.status(id).await?) })
}

pub(crate) fn close(context: &Context, args: &Args) -> Outcome {
    if let Some(host) = &context.host {
        return print(context, &host.post(&Client::session_path(&args.id, "/close"), &json!({}))?);
    }
    let service = context.service()?;
    print(context, &block_on(async { Ok(service.close(&args.id).await?) })?)
}

pub(crate) fn reopen(context: &Context, args: &Args) -> Outcome {
    if let Some(host) = &context.host {
        return print(context, &host.post(&Client::session_path(&args.id, "/reopen"), &json!({}))?);
    }
    let service = context.service()?;
    print(context, &block_on(async { Ok(service.reopen(&args.id).await?) })?)
}

pub(crate) fn wait(context: &Context, args: &WaitArgs) -> Outcome {
    if let Some(host) = &context.host {
        return print(context, &wait_on_host(host, args)?);
    }
    let until = args.until.iter().map(|condition| match condition {
        Condition::Idle => Until::Idle,
        Condition::Blocked => Until::Blocked,
        Condition::Ended => Until::Ended,
    });
    let (service, until): (Service, Vec<_>) = (context.service()?, until.collect());
    let status = block_on(async {
        let id = service.session(&args.id).await?.id;
        service.control().stopped_owner(&id).iter().for_each(|note| output::warn(note));
        Ok(service.wait(id.as_str(), &until, args.timeout).await?)
    })?;
    print(context, &status)
}

/// A host holds a request for a limited time, so a longer wait is made of several.
fn wait_on_host(host: &Client, args: &WaitArgs) -> Outcome<Status> {
    let names: Vec<_> = args.until.iter().filter_map(ValueEnum::to_possible_value).collect();
    let until = names.iter().map(PossibleValue::get_name).collect::<Vec<_>>().join(",");
    let began = Instant::now();
    loop {
        let left = args.timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(began.elapsed()));
        let query = [("until", until.clone()), ("timeout_ms", left.min(LONGEST_WAIT).as_millis().to_string())];
        match host.get(&Client::session_path(&args.id, "/wait"), &query) {
            Err(ClientError::Declined(declined)) if declined.code == "timed_out" && left > LONGEST_WAIT => {}
            answer => return Ok(answer?),
        }
    }
}

fn print(context: &Context, status: &Status) -> Outcome {
    Ok(if context.json { output::json(status) } else { output::print(&status::details(status)) }?)
}
