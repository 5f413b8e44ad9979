//! What a provider does not declare is refused, with exit status 3 and a reason.

use longhouse_core::control::Action;
use longhouse_proof::capability_name;

use super::lifecycle::ended_session;
use crate::rig::{Checked, REFUSED, Rig, ensure};

/// It must be refused because it is unsupported, and not because the moment is wrong.
fn ensure_unsupported(rig: &Rig, id: &str, action: Action) -> Checked {
    let status = rig.status(id)?;
    let verdict = &status["actions"][capability_name(action)];
    ensure!(verdict["state"] == "unavailable" && verdict["code"] == "unsupported", "the status says {verdict}");
    Ok(())
}

fn on_a_session(rig: &mut Rig, action: Action, command: &str, rest: &[&str]) -> Checked {
    let id = rig.session()?;
    rig.run(&[&[command, &id], rest].concat())?.was_refused()?;
    ensure_unsupported(rig, &id, action)
}

fn in_a_terminal(rig: &Rig, args: &[&str]) -> Checked {
    let terminal = rig.open_terminal(args)?;
    let code = rig.until("the command to be refused", || Ok(terminal.exit_code()))?;
    ensure!(code == REFUSED, "it exited with {code}: {}", terminal.last_words());
    Ok(())
}

pub(super) fn launch(rig: &mut Rig) -> Checked {
    in_a_terminal(rig, &[rig.world.profile().launcher()])
}

pub(super) fn detached_launch(rig: &mut Rig) -> Checked {
    rig.run(&[rig.world.profile().launcher(), "--detach"])?.was_refused()
}

pub(super) fn send(rig: &mut Rig) -> Checked {
    on_a_session(rig, Action::Send, "send", &["Hello."])
}

pub(super) fn steer(rig: &mut Rig) -> Checked {
    on_a_session(rig, Action::Steer, "steer", &["Turn left."])
}

pub(super) fn interrupt(rig: &mut Rig) -> Checked {
    on_a_session(rig, Action::Interrupt, "interrupt", &[])
}

pub(super) fn answer(rig: &mut Rig) -> Checked {
    on_a_session(rig, Action::Answer, "answer", &["--allow"])
}

pub(super) fn terminate(rig: &mut Rig) -> Checked {
    on_a_session(rig, Action::Terminate, "terminate", &[])
}

pub(super) fn reattach(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    in_a_terminal(rig, &["attach", &id])?;
    ensure_unsupported(rig, &id, Action::Reattach)
}

pub(super) fn resume(rig: &mut Rig) -> Checked {
    let id = if rig.supports(Action::Terminate) { ended_session(rig)?.0 } else { rig.session()? };
    rig.run(&["resume", &id, "--detach"])?.was_refused()?;
    ensure_unsupported(rig, &id, Action::Resume)
}

pub(super) fn console(rig: &mut Rig) -> Checked {
    rig.run(&["run", "--provider", rig.world.profile().provider().as_str(), "Hello."])?.was_refused()
}
