use longhouse::{Event, Show, Shown};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, events, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// Start at this event, as `search` or `recall` names it, and show it in full
    #[arg(long, value_name = "LOCATOR")]
    at: Option<String>,
    #[command(flatten)]
    view: View,
}

#[derive(clap::Args, Debug)]
pub(crate) struct View {
    /// Include what was rewound, undone or rewritten away
    #[arg(long)]
    pub(crate) branches: bool,
    /// Do not shorten tool output and injected context (JSON never is)
    #[arg(long)]
    pub(crate) full: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let shown =
        context.longhouse.show(Show { id: args.id.clone(), branches: args.view.branches, at: args.at.clone() })?;
    if context.json {
        return Ok(output::json(&shown)?);
    }
    let commits = sessions::commits(&shown);
    let Shown { session, events, .. } = shown;
    let mut text = sessions::heading(&session.summary, &session.cost, Some(&session)) + &commits;
    // The match may lie in a part of the event that would be cut.
    let opened = events.first().map(|event| event.locator).filter(|_| args.at.is_some());
    let is_opened = |event: &Event| opened.is_some_and(|opened| event.locator == opened || event.call == Some(opened));
    let (first, rest): (Vec<_>, Vec<_>) = events.into_iter().partition(is_opened);
    for (events, full) in [(first, true), (rest, args.view.full)] {
        text += &events::transcript(&events, session.summary.cwd.as_deref(), full);
    }
    Ok(output::page(&text)?)
}
