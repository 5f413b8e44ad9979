//! Things freeze and die in the middle of a turn. The state that is reported stays true, and nothing runs twice.

use longhouse_core::control::Action;
use rustix::process::Signal;

use super::lifecycle::{pid_of, processes_of, race_to_resume};
use crate::harness::{CheckError, CheckResult, Harness, HeldTurn, ensure};

fn signal(harness: &Harness, pids: &[i32], signal: Signal) -> CheckResult {
    if harness.world.signal(pids, signal)? == 0 {
        return Err(CheckError::Failed("the status names no live process".into()));
    }
    Ok(())
}

fn any_alive(harness: &Harness, pids: &[i32]) -> CheckResult<bool> {
    Ok(harness.world.processes()?.iter().any(|pid| pids.contains(pid)))
}

/// Asking again under the first request id gets the first receipt, and starts nothing.
fn retry(harness: &Harness, id: &str, held_turn: &HeldTurn) -> CheckResult {
    let receipt =
        harness.run(&["send", id, &held_turn.prompt.text, "--request-id", &held_turn.prompt.marker])?.succeeded()?;
    ensure!(receipt["state"] == "delivered", "the retry was {}", receipt["state"]);
    Ok(())
}

fn ensure_not_replayed(harness: &Harness, id: &str, held_turn: &HeldTurn) -> CheckResult {
    let times = harness.arrivals(id, &held_turn.prompt)?.len();
    ensure!(times == 1 && !harness.has_file(&held_turn.follow_up_file), "the turn went on, or began {times} times");
    Ok(())
}

pub(super) fn frozen(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let processes = harness.world.descendants(&processes_of(&harness.status(&id)?))?;
    signal(harness, &processes, Signal::STOP)?;
    let is_probed = harness.world.profile().has_health_check();
    let seen =
        harness.status_when(&id, "the session to be degraded", |it| !is_probed || it["connection"] == "degraded");
    let sent = is_probed.then(|| harness.run(&["send", &id, "Anyone there?"]));
    let resumed = harness.run(&["resume", &id, "--detach"]);
    signal(harness, &processes, Signal::CONT)?;

    let status = seen?;
    ensure!(status["run"] == "running" && status["session"]["mode"] == "helm", "a frozen session is {status}");
    sent.map_or(Ok(()), |sent| sent?.was_refused())?;
    resumed?.was_refused()?;
    harness.status_when(&id, "the session to recover", |status| status["actions"]["send"]["state"] == "available")?;
    ensure!(!harness.run_one_turn(&id)?.contains("Anyone there?"), "a refused send arrived");
    Ok(())
}

pub(super) fn supervisor(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let held_turn = harness.hold_a_turn(&id)?;
    let before = harness.status(&id)?;
    let processes = processes_of(&before);
    signal(harness, pid_of(&before["supervisor"]).as_slice(), Signal::KILL)?;

    // The provider may outlive its supervisor, and must be reported as it is.
    let was_alive = any_alive(harness, &processes)?;
    let status = harness.status_when(&id, "the link to be missed", |status| status["connection"] == "disconnected")?;
    let is_true = if status["run"] == "ended" { !any_alive(harness, &processes)? } else { was_alive };
    ensure!(is_true && status["session"]["mode"] == "helm", "without its supervisor the session is {status}");
    harness.run(&["send", &id, "Anyone there?"])?.was_refused()?;
    harness.run(&["terminate", &id])?;
    harness.wait(&id, "ended")?;
    ensure!(!any_alive(harness, &processes)?, "the session has ended, and its process lives");
    harness.wait_for_disconnect(&held_turn)?;
    held_turn.release();

    harness.sessions.current = None;
    harness.sessions.terminal = None;
    retry(harness, &id, &held_turn)?;
    if harness.supports(Action::Resume) {
        race_to_resume(harness, &id)?;
        retry(harness, &id, &held_turn)?;
        harness.run_one_turn(&id)?;
    }
    ensure_not_replayed(harness, &id, &held_turn)
}

pub(super) fn provider(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let held_turn = harness.hold_a_turn(&id)?;
    let before = harness.status(&id)?;
    signal(harness, &processes_of(&before), Signal::KILL)?;

    harness.wait(&id, "ended")?;
    harness.wait_for_disconnect(&held_turn)?;
    held_turn.release();
    harness.run(&["send", &id, "Anyone there?"])?.was_refused()?;
    retry(harness, &id, &held_turn)?;
    let supervisor = pid_of(&before["supervisor"]);
    harness.until("the supervisor to leave", || Ok((!any_alive(harness, supervisor.as_slice())?).then_some(())))?;
    harness.sessions.current = None;
    harness.sessions.terminal = None;
    ensure_not_replayed(harness, &id, &held_turn)
}
