use longhouse_agent::Service;
use longhouse_archive::{Forgotten, Session};
use serde_json::json;

use crate::context::{Context, block_on};
use crate::failure::{Failure, Outcome};
use crate::library::Library;
use crate::output::units::several;
use crate::output::{self, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
}

#[derive(clap::Args, Debug)]
pub(crate) struct ForgetArgs {
    /// Longhouse ids, providers' ids, or the start of either
    #[arg(value_name = "ID", required_unless_present = "scrub")]
    ids: Vec<String>,
    /// Do it; without this, the sessions are only listed
    #[arg(long)]
    yes: bool,
    /// Finish a forget that was interrupted
    #[arg(long, conflicts_with = "ids")]
    scrub: bool,
}

pub(crate) fn hide(context: &Context, args: &Args) -> Outcome {
    let mut library = context.library()?;
    let named = library.session(&args.id)?;
    let session = library.set_hidden(&named, true)?;
    print(context, &*library, session)
}

pub(crate) fn unhide(context: &Context, args: &Args) -> Outcome {
    let mut library = context.library()?;
    let named = library.session(&args.id)?;
    let session = library.set_hidden(&named, false)?;
    if session.hidden {
        return Err(Failure::failed("the session is still hidden, with its parent or by an excluded folder")
            .hint("unhide the parent, or take the folder out of `exclude` in the settings"));
    }
    print(context, &*library, session)
}

fn print(context: &Context, library: &dyn Library, session: Session) -> Outcome {
    if context.json {
        return Ok(output::json(&session)?);
    }
    Ok(output::print(&sessions::listing(library, &[session])?)?)
}

pub(crate) fn forget(context: &Context, args: &ForgetArgs) -> Outcome {
    if args.scrub {
        context.require_no_host("forget --scrub")?;
        context.open()?.scrub()?;
        return report(context, &Forgotten::default(), "Nothing that was forgotten is left in the archive's file.\n");
    }
    let library = context.library()?;
    let named = args.ids.iter().map(|id| library.session(id)).collect::<Outcome<Vec<_>>>()?;
    if !args.yes {
        let doomed = library.would_forget(&named)?;
        if !context.json {
            output::print(&sessions::listing(&*library, &doomed)?)?;
        }
        return Err(Failure::bad_usage(format!("this would remove {} for good", several(doomed.len(), "session")))
            .hint("add --yes to go ahead; `longhouse hide` can be undone"));
    }
    let forgotten = match &context.host {
        Some(host) => host.post("/api/forget", &json!({ "sessions": args.ids, "yes": true }))?,
        None => block_on(async { Ok(Service::new(context.machine.clone())?.forget(named).await?) })?,
    };
    if context.host.is_none() {
        super::connect::pass_on_forgetting(context)?;
    }
    let mut text = format!(
        "Forgot {}. The provider's own files and any backups are untouched.\n",
        several(forgotten.sessions.len(), "session")
    );
    for fork in &forgotten.forks {
        text += &format!("The fork {fork} keeps the history that it began with.\n");
    }
    report(context, &forgotten, &text)
}

fn report(context: &Context, forgotten: &Forgotten, text: &str) -> Outcome {
    Ok(if context.json { output::json(forgotten) } else { output::print(text) }?)
}
