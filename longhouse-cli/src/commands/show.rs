use longhouse_core::Event;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, events, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
    #[command(flatten)]
    view: View,
}

#[derive(clap::Args, Debug)]
pub(crate) struct View {
    /// Include what was rewound, undone or rewritten away
    #[arg(long)]
    branches: bool,
    /// Do not shorten tool output and injected context (JSON never is)
    #[arg(long)]
    pub(crate) full: bool,
}

impl View {
    pub(crate) fn choose(&self, mut events: Vec<Event>) -> Vec<Event> {
        events.retain(|event| event.live || self.branches);
        events
    }
}

#[derive(Serialize)]
pub(crate) struct Shown<S> {
    pub(crate) session: S,
    pub(crate) events: Vec<Event>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let library = context.library()?;
    let session = library.session(&args.id)?;
    let events = args.view.choose(library.events(&session)?);
    if context.json {
        return Ok(output::json(&Shown { session, events })?);
    }
    let heading = sessions::heading(&session.summary, &session.cost, Some(&session));
    Ok(output::page(&(heading + &events::transcript(&events, session.summary.cwd.as_deref(), args.view.full)))?)
}
