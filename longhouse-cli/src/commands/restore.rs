use camino::Utf8PathBuf;
use longhouse_agent::restore::{Plan, Reason, RestoreError};
use longhouse_archive::{Archive, Session};
use longhouse_core::SessionId;
use longhouse_core::control::Level;

use super::elsewhere::Found;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{self, text};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The folder to go on in, where the provider's importer needs one [default: the session's own]
    #[arg(long, value_name = "PATH")]
    folder: Option<Utf8PathBuf>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let found = Found::new(context, context.archive()?, &args.id)?;
    let Found { archive, session, .. } = &found;
    let fail = |error| failure("restore", archive, session, error);
    let mut plan = Plan::new(archive, session, args.folder.as_deref()).map_err(fail)?;
    plan.check().map_err(|reason| fail(reason.into()))?;
    if !args.dry_run && !plan.is_empty() {
        plan.apply(archive).map_err(fail)?;
        plan.session = as_restored(context, &plan.session)?;
    }

    if !plan.is_empty() {
        tell_limits(&plan);
    }
    if context.json {
        return Ok(output::json(&plan)?);
    }
    let (wrote, imported) = if args.dry_run { ("would write", "would import") } else { ("wrote", "imported") };
    let imports = plan.imports.iter().map(|session| format!("{imported} {session}\n"));
    let files = plan.files.iter().map(|file| format!("{wrote} {file}\n"));
    output::print(&text::harmless(&imports.chain(files).collect::<String>()))?;
    if plan.is_empty() {
        output::note(&format!("nothing to restore: {} has all that can be put back", session.summary.provider));
    } else if !args.dry_run {
        output::note(&format!("`longhouse resume {}` goes on with it", context.open()?.short_id(&plan.session)?));
    }
    Ok(())
}

/// This machine's session for one that has just been put back here, whichever machine it came from.
pub(super) fn as_restored(context: &Context, session: &Session) -> Outcome<Session> {
    let mut archive = context.open()?;
    crate::context::sync(&mut archive, &Default::default())?;
    let id = SessionId::derive(&archive.machine_id()?, &session.summary.provider, &session.summary.native_id);
    Ok(archive.session(id.as_str())?)
}

/// Names what stays out, and says if the rest has never met the provider's real CLI.
pub(super) fn tell_limits(plan: &Plan) {
    for omission in &plan.omitted {
        output::note(&format!("not restored: {}; {}", omission.what, omission.why));
    }
    tell_level(plan);
}

pub(super) fn tell_level(plan: &Plan) {
    if plan.level == Level::Unproven {
        output::warn(&format!("unproven: this has not been tried with the real {}", plan.session.summary.provider));
    }
}

/// `verb` is the command that failed.
pub(super) fn failure(verb: &str, archive: &Archive, session: &Session, error: RestoreError) -> Failure {
    let id = archive.short_id(session).unwrap_or(session.id.as_str());
    let message = format!("cannot {verb} {id}: {error}");
    let reason = match error {
        RestoreError::Refused(reason) => reason,
        RestoreError::Archive(error) => return error.into(),
        _ => return Failure::failed(message).hint("nothing was overwritten, and a second try finishes what is left"),
    };
    let code = reason.code();
    let hint = match reason {
        Reason::Collision(_) => "nothing was written; move it away and try again".into(),
        Reason::FolderGone(_) | Reason::FolderUnknown => {
            format!("name one, as in `longhouse {verb} {id} --folder .`")
        }
        Reason::NotAFolder(_) => return Failure::bad_usage(message).code(code).hint("give --folder one that exists"),
        Reason::Subagent { parent: Some(parent) } => format!("resume what started it: `longhouse resume {parent}`"),
        Reason::NotInstalled(_) => "install it, or put it on PATH".into(),
        _ => format!("`longhouse show {id}` still prints it"),
    };
    Failure::new(Status::Refused, message).code(code).hint(hint)
}
