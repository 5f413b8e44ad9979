use longhouse_control::{Availability, Departure, Size};
use longhouse_core::control::{Action, End, RunState};

use crate::context::{Context, block_on};
use crate::failure::{Failure, Outcome};
use crate::output;

/// Records of sessions that were cleared and resumed in turn could point at each other for ever.
const MAX_MOVES: usize = 100;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let service = context.service()?;
    block_on(async {
        let status = service.status(&args.id).await?;
        status.state.require(Action::Reattach)?;
        let id = &status.session.id;
        let departure = service.attach(id.as_str(), terminal()?).await?.relay().await?;
        let mut run = service.control().status(id).await?;
        // The terminal follows its process to another session, as when the conversation is cleared.
        for _ in 0..MAX_MOVES {
            let Some(End::Moved { to }) = run.as_ref().and_then(|run| run.end.clone()) else { break };
            run = service.control().status(&to).await?;
        }
        leave(departure, run)
    })
}

pub(super) fn terminal() -> Outcome<Size> {
    Size::of_stdin().ok_or_else(|| Failure::bad_usage("standard input is not a terminal"))
}

/// Says what became of the session. If its terminal UI ended, the exit status is that UI's.
pub(super) fn leave(departure: Departure, run: Option<longhouse_control::Status>) -> Outcome {
    let live = run.as_ref().filter(|run| run.run != RunState::Ended).map(|run| &run.session.id);
    let is_unattachable = matches!(
        run.as_ref().and_then(|run| run.actions.get(&Action::Reattach)),
        Some(Availability::Unavailable { code, .. }) if code == "unsupported"
    );
    match (departure, live) {
        (Departure::Lost, Some(id)) => {
            let failure = Failure::failed("the link to the session was lost");
            return Err(failure.hint(format!("`longhouse status {id}` says what is left of it")));
        }
        (Departure::Lost, None) => return Err(Failure::failed("the session's supervisor is gone")),
        (Departure::Displaced, _) => output::note("another terminal has attached to the session"),
        (_, Some(_)) if is_unattachable => output::note("it cannot be joined again, and ends with its turn"),
        (_, Some(id)) => output::note(&format!("the session goes on; `longhouse attach {id}` joins it again")),
        (Departure::Detached, None) if run.is_none() => {
            output::note("it goes on; `longhouse wall` lists it once it is ready")
        }
        (_, None) => {}
    }
    match (departure, run.and_then(|run| run.end)) {
        (_, Some(End::Terminated)) => output::note("the session was terminated"),
        (_, Some(End::Failed { message })) => return Err(Failure::failed(message)),
        (Departure::Exited(code), _) if code != 0 => return Err(Failure::passing_on(code)),
        _ => {}
    }
    Ok(())
}
