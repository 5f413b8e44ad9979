use longhouse::{Show, Shown};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, events, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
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
    let shown = context.longhouse.show(Show { id: args.id.clone(), branches: args.view.branches })?;
    if context.json {
        return Ok(output::json(&shown)?);
    }
    let Shown { session, events, .. } = &shown;
    let heading = sessions::heading(&session.summary, &session.cost, Some(session)) + &sessions::commits(&shown);
    Ok(output::page(&(heading + &events::transcript(events, session.summary.cwd.as_deref(), args.view.full)))?)
}
