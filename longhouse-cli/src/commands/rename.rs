use longhouse_agent::Service;
use longhouse_archive::Presence;

use crate::context::{Context, block_on};
use crate::failure::Outcome;
use crate::output::{self, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
    /// The title; an empty one brings back the provider's
    #[arg(required = true)]
    title: Vec<String>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let mut library = context.library()?;
    let named = library.session(&args.id)?;
    let mut session = library.rename(&named, &args.title.join(" "))?;
    // Only a session's run can tell a transcript that is yet to be written from one that was deleted.
    if context.host.is_none() && session.source == Presence::Gone {
        let service = Service::new(context.machine.clone())?;
        session = block_on(async { Ok(service.status_of(session).await?.session) })?;
    }
    if context.json {
        return Ok(output::json(&session)?);
    }
    Ok(output::print(&sessions::listing(&*library, &[session])?)?)
}
