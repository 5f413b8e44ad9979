use longhouse::{ErrorCode, TerminalExit};
use longhouse_control::{ActionAvailability, AttachmentEnd};
use longhouse_core::control::{Action, End, RunState};

use super::act::with_next_step;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    leave(context.local("attach")?.attach(&args.id).map_err(|error| with_next_step(context, &args.id, error))?)
}

/// Says what became of the session. If its terminal UI ended, the exit status is that UI's.
pub(super) fn leave(TerminalExit { departure, run, .. }: TerminalExit) -> Outcome {
    let live = run.as_ref().filter(|run| run.run != RunState::Ended).map(|run| &run.session.id);
    let is_unattachable = matches!(
        run.as_ref().and_then(|run| run.actions.get(&Action::Reattach)),
        Some(ActionAvailability::Unavailable { code: ErrorCode::Unsupported, .. })
    );
    match (departure, live) {
        (AttachmentEnd::Lost, Some(id)) => {
            let failure = Failure::failed("the link to the session was lost");
            return Err(failure.hint(format!("`longhouse status {id}` says what is left of it")));
        }
        (AttachmentEnd::Lost, None) => return Err(Failure::failed("the session's supervisor is gone")),
        (AttachmentEnd::Displaced, _) => output::note("another terminal has attached to the session"),
        (_, Some(_)) if is_unattachable => output::note("it cannot be joined again, and ends with its turn"),
        (_, Some(id)) => output::note(&format!("the session goes on; `longhouse attach {id}` joins it again")),
        (AttachmentEnd::Detached, None) if run.is_none() => {
            output::note("it goes on; `longhouse wall` lists it once it is ready")
        }
        (_, None) => {}
    }
    match (departure, run.and_then(|run| run.end)) {
        (_, Some(End::Terminated)) => output::note("the session was terminated"),
        (_, Some(End::Failed { message })) => return Err(Failure::failed(message)),
        (AttachmentEnd::Exited(code), _) if code != 0 => return Err(Failure::passing_on(code)),
        _ => {}
    }
    Ok(())
}
