use longhouse::{ChangeSession, Forget, ListFamily, Session};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::units::several;
use crate::output::{self, sessions};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
}

#[derive(clap::Args, Debug)]
pub(crate) struct ForgetArgs {
    /// The sessions: ids or their starts, or titles that you gave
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
    print_session(
        context,
        context.longhouse.change(ChangeSession { hidden: Some(true), ..ChangeSession::new(&args.id) })?,
    )
}

pub(crate) fn unhide(context: &Context, args: &Args) -> Outcome {
    let session = context.longhouse.change(ChangeSession { hidden: Some(false), ..ChangeSession::new(&args.id) })?;
    if session.hidden {
        return Err(Failure::failed("the session is still hidden, with its parent or by an excluded folder")
            .hint("unhide the parent, or take the folder out of `exclude` in the settings"));
    }
    print_session(context, session)
}

pub(super) fn print_session(context: &Context, session: Session) -> Outcome {
    Ok(context.print(&session, || sessions::listing(&context.short_ids([&session]), std::slice::from_ref(&session)))?)
}

/// Lists what would go, and fails.
fn preview(context: &Context, ids: &[String]) -> Outcome {
    let mut doomed = Vec::<Session>::new();
    for id in ids {
        let mut family = context.longhouse.family(ListFamily::new(id))?;
        family.retain(|member| doomed.iter().all(|listed| listed.id != member.id));
        doomed.extend(family);
    }
    if !context.json {
        output::print(&sessions::listing(&context.short_ids(&doomed), &doomed))?;
    }
    Err(Failure::bad_usage(format!("this would remove {} for good", several(doomed.len(), "session")))
        .hint("add --yes to go ahead; `longhouse hide` can be undone"))
}

pub(crate) fn forget(context: &Context, args: &ForgetArgs) -> Outcome {
    if !args.yes && !args.scrub {
        return preview(context, &args.ids);
    }
    let forgotten = context.longhouse.forget(Forget { sessions: args.ids.clone(), yes: true })?;
    if args.scrub {
        return Ok(context.print(&forgotten, || "Nothing that was forgotten is left in the archive's file.\n".into())?);
    }
    let mut text = format!(
        "Forgot {}. The provider's own files and any backups are untouched.\n",
        several(forgotten.sessions.len(), "session")
    );
    for fork in &forgotten.forks {
        text += &format!("The fork {fork} keeps the history that it began with.\n");
    }
    Ok(context.print(&forgotten, || text)?)
}
