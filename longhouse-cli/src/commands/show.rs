use longhouse::{SessionReader, Show};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Spool, events, sessions};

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
    let request = Show { id: args.id.clone(), branches: args.view.branches, at: args.at.clone() };
    let print = if context.json { output::json_pieces } else { output::page_pieces };
    output::spooled(&context.machine.data_folder(), print, |out| {
        context.longhouse.read_session(request, |reader| {
            if context.json { reader.write_json(|piece| out.write(piece)) } else { write_text(reader, args, out) }
        })
    })
}

fn write_text(reader: &SessionReader<'_>, args: &Args, out: &mut Spool<'_>) -> longhouse::Result<()> {
    let session = reader.session();
    let folder = session.summary.cwd.as_deref();
    let (commits, pull_requests) = reader.commits_and_pull_requests()?;
    out.write(&sessions::heading(&session.summary, &session.cost, Some(session)))?;
    out.write(&sessions::commits(&commits, &pull_requests))?;
    let mut steps = reader.steps();
    // The match may lie in a part of the event that would be cut.
    if args.at.is_some()
        && let Some(opened) = steps.next()
    {
        out.write(&events::transcript(&opened?, folder, true))?;
    }
    let mut transcript = events::Writer::new(folder, args.view.full);
    for step in steps {
        out.write(&transcript.add(&step?))?;
    }
    Ok(out.write(&transcript.finish())?)
}
