//! What a provider does not declare is refused, with exit status 3 and a reason.

use longhouse_core::control::Action;
use longhouse_proof::capability_name;

use super::lifecycle::ended_session;
use crate::harness::{CheckResult, Harness, REFUSED, ensure};

/// It must be refused because it is unsupported, and not because the moment is wrong.
fn ensure_unsupported(harness: &Harness, id: &str, action: Action) -> CheckResult {
    let status = harness.status(id)?;
    let verdict = &status["actions"][capability_name(action)];
    ensure!(verdict["state"] == "unavailable" && verdict["code"] == "unsupported", "the status says {verdict}");
    Ok(())
}

fn on_a_session(harness: &mut Harness, action: Action, command: &str, rest: &[&str]) -> CheckResult {
    let id = harness.session()?;
    harness.run(&[&[command, &id], rest].concat())?.was_refused()?;
    ensure_unsupported(harness, &id, action)
}

fn in_a_terminal(harness: &Harness, args: &[&str]) -> CheckResult {
    let terminal = harness.open_terminal(args)?;
    let code = harness.until("the command to be refused", || Ok(terminal.exit_code()))?;
    ensure!(code == REFUSED, "it exited with {code}: {}", terminal.screen_tail());
    Ok(())
}

pub(super) fn launch(harness: &mut Harness) -> CheckResult {
    in_a_terminal(harness, &[harness.world.profile().launcher()])
}

pub(super) fn detached_launch(harness: &mut Harness) -> CheckResult {
    harness.run(&[harness.world.profile().launcher(), "--detach"])?.was_refused()
}

pub(super) fn send(harness: &mut Harness) -> CheckResult {
    on_a_session(harness, Action::Send, "send", &["Hello."])
}

pub(super) fn steer(harness: &mut Harness) -> CheckResult {
    on_a_session(harness, Action::Steer, "steer", &["Turn left."])
}

pub(super) fn interrupt(harness: &mut Harness) -> CheckResult {
    on_a_session(harness, Action::Interrupt, "interrupt", &[])
}

pub(super) fn answer(harness: &mut Harness) -> CheckResult {
    on_a_session(harness, Action::Answer, "answer", &["--allow"])
}

pub(super) fn terminate(harness: &mut Harness) -> CheckResult {
    on_a_session(harness, Action::Terminate, "terminate", &[])
}

pub(super) fn reattach(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    in_a_terminal(harness, &["attach", &id])?;
    ensure_unsupported(harness, &id, Action::Reattach)
}

pub(super) fn resume(harness: &mut Harness) -> CheckResult {
    let id = if harness.supports(Action::Terminate) { ended_session(harness)?.0 } else { harness.session()? };
    harness.run(&["resume", &id, "--detach"])?.was_refused()?;
    ensure_unsupported(harness, &id, Action::Resume)
}

pub(super) fn console(harness: &mut Harness) -> CheckResult {
    harness.run(&["run", "--provider", harness.world.profile().provider().as_str(), "Hello."])?.was_refused()
}
