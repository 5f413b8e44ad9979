use std::time::Duration;
use std::{io, thread};

use longhouse_archive::{Follower, Session};
use longhouse_core::Event;
use longhouse_host::client::{Client, ClientError};
use serde::Deserialize;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, events};

/// Polling also sees a writer that keeps its file open, which file events on macOS do not.
const POLL: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);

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
    let print = |events: &[Event]| match (context.json, args.follow) {
        (true, true) => events.iter().try_for_each(output::json),
        (true, false) => output::json(&events),
        (false, _) => output::print(&events::transcript(events, None, args.full)),
    };
    match &context.host {
        Some(host) => on_host(host, args, print),
        None => here(context, args, print),
    }
}

fn here(context: &Context, args: &Args, print: impl Fn(&[Event]) -> io::Result<()>) -> Outcome {
    let mut archive = context.archive()?;
    let mut follower = Follower::new(archive.session(&args.id)?);
    let so_far = follower.poll(&archive)?;
    print(if args.limit == 0 { &so_far[..] } else { &so_far[so_far.len().saturating_sub(args.limit)..] })?;
    if !args.follow {
        return Ok(());
    }
    let mut told = None;
    loop {
        thread::sleep(POLL);
        context.keep_up(&mut archive, &mut told)?;
        print(&follower.poll(&archive)?)?;
    }
}

#[derive(Deserialize)]
struct Tail {
    events: Vec<Event>,
    cursor: usize,
}

/// It outlasts a host that restarts.
fn on_host(host: &Client, args: &Args, print: impl Fn(&[Event]) -> io::Result<()>) -> Outcome {
    let session: Session = host.get(&Client::session_path(&args.id, "/summary"), &[])?;
    let path = Client::session_path(session.id.as_str(), "/tail");
    let fetch = |limit: usize, cursor: usize| {
        host.get::<Tail>(&path, &[("limit", limit.to_string()), ("cursor", cursor.to_string())])
    };
    let changes = args.follow.then(|| host.changes()).transpose()?;
    let mut tail = fetch(args.limit, 0)?;
    print(&tail.events)?;
    let Some(mut changes) = changes else { return Ok(()) };
    let mut is_behind = false;
    loop {
        let changed = if is_behind { Ok(()) } else { changes.wait_for(&session.id) };
        match changed.and_then(|()| fetch(0, tail.cursor)) {
            Ok(next) => {
                (tail, is_behind) = (next, false);
                print(&tail.events)?;
            }
            Err(error @ ClientError::Declined(_)) => return Err(error.into()),
            Err(error) if !std::mem::replace(&mut is_behind, true) => output::warn(&format!("{error}; trying again")),
            Err(_) => thread::sleep(RETRY),
        }
    }
}
