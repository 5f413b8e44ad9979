use camino::Utf8PathBuf;
use longhouse_archive::Cost;
use longhouse_core::{Event, Summary, Transcript};
use serde::Serialize;

use super::show::View;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, events, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A transcript or database, which is recognised by its content
    path: Utf8PathBuf,
    #[command(flatten)]
    view: View,
}

#[derive(Serialize)]
struct Shown {
    session: Parsed,
    events: Vec<Event>,
}

#[derive(Serialize)]
struct Parsed {
    #[serde(flatten)]
    summary: Summary,
    cost: Cost,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let parsed = context
        .machine
        .registry()
        .parse(&args.path)
        .map_err(|error| Failure::failed(format!("{} {error}", args.path)))?;
    let show = |Transcript { summary, responses, mut events, .. }| {
        let cost = context.machine.pricing().cost(&summary.provider, &responses);
        events.retain(|event| event.live || args.view.branches);
        Shown { session: Parsed { summary, cost }, events }
    };
    let shown: Vec<_> = parsed.into_iter().map(show).collect();
    if context.json {
        return Ok(output::json(&shown)?);
    }
    if shown.is_empty() {
        output::note("the file holds no session");
    }
    let text = |Shown { session, events }: &Shown| {
        sessions::heading(&session.summary, &session.cost, None)
            + &events::transcript(events, session.summary.cwd.as_deref(), args.view.full)
    };
    Ok(output::page(&shown.iter().map(text).collect::<Vec<_>>().join("\n"))?)
}
