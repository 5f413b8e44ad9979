//! Starting, joining, ending and continuing a session.

use longhouse_core::control::Action;
use serde_json::Value;

use crate::harness::{CheckError, CheckResult, Harness, REFUSED, ensure, list};
use crate::model::Script;

fn ensure_controlled(status: &Value, terminal: &str) -> CheckResult {
    let found = [&status["session"]["mode"], &status["run"], &status["connection"], &status["terminal"]];
    ensure!(found == ["helm", "running", "connected", terminal], "the session is {}", serde_json::json!(found));
    Ok(())
}

pub(super) fn launch(harness: &mut Harness) -> CheckResult {
    let id = harness.launch()?;
    ensure_controlled(&harness.status(&id)?, "attached")
}

pub(super) fn detached_launch(harness: &mut Harness) -> CheckResult {
    let id = harness.start_detached()?;
    let status = harness.status(&id)?;
    ensure_controlled(&status, "detached")?;
    ensure!(status["actions"]["send"]["state"] == "available", "it takes no input: {}", status["actions"]["send"]);
    harness.run_one_turn(&id).map(drop).map_err(CheckError::in_preparation)
}

pub(super) fn reattach(harness: &mut Harness) -> CheckResult {
    let id = harness.session_in_terminal()?;
    let held_turn = harness.hold_a_turn(&id)?;
    harness.sessions.terminal = None;
    let status = harness.status_when(&id, "the terminal to be missed", |status| status["terminal"] == "detached")?;
    ensure_controlled(&status, "detached")?;
    held_turn.release();
    harness.answered(&id, &held_turn.prompt)?;
    if !harness.has_file(&held_turn.follow_up_file) {
        return Err(harness.unless_real_model(CheckError::Failed("the turn ended with its terminal".into())));
    }

    let terminal = harness.open_terminal(&["attach", &id])?;
    harness.status_when(&id, "the new terminal to be attached", |status| status["terminal"] == "attached")?;
    terminal.resize(30, 100)?;
    let typed = harness.prompt("Name a star.", Script::new().say("Vega."));
    terminal.draft(harness, &typed.text)?;
    terminal.enter()?;
    harness.sessions.terminal = Some(terminal);
    ensure!(
        harness.answered(&id, &typed)?.before.contains(&held_turn.prompt.marker),
        "the keys went to another conversation"
    );
    Ok(())
}

pub(super) fn terminate(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let processes = processes_of(&harness.status(&id)?);
    let alive =
        |harness: &Harness| Ok::<_, CheckError>(harness.world.processes()?.iter().any(|pid| processes.contains(pid)));
    ensure!(alive(harness)?, "the status names no live process");
    harness.run(&["terminate", &id])?.succeeded()?;
    harness.wait(&id, "ended")?;
    harness.until("the session's processes to end", || Ok((!alive(harness)?).then_some(())))?;
    harness.run(&["send", &id, "Too late."])?.was_refused()?;
    harness.sessions.current = None;
    harness.sessions.terminal = None;
    Ok(())
}

/// The ids of the provider's processes.
pub(super) fn processes_of(status: &Value) -> Vec<i32> {
    list(&status["processes"]).iter().filter_map(pid_of).collect()
}

pub(super) fn pid_of(process: &Value) -> Option<i32> {
    process["pid"].as_i64()?.try_into().ok()
}

/// An ended session, and the marker of a prompt that it has had.
pub(super) fn ended_session(harness: &mut Harness) -> CheckResult<(String, String)> {
    if harness.prompts_run().is_empty() {
        harness.session()?;
    }
    harness.end_session();
    let (id, marker) =
        harness.prompts_run().pop().ok_or_else(|| CheckError::Blocked("no session has had a turn".into()))?;
    harness.wait(&id, "ended").map_err(CheckError::in_preparation)?;
    Ok((id, marker))
}

pub(super) fn resume(harness: &mut Harness) -> CheckResult {
    let (id, earlier) = ended_session(harness)?;
    race_to_resume(harness, &id)?;
    ensure!(harness.run_one_turn(&id)?.contains(&earlier), "the resumed session has lost its history");
    Ok(())
}

/// Resumes twice at once. One must win, and the other be refused.
pub(super) fn race_to_resume(harness: &mut Harness, id: &str) -> CheckResult {
    harness.sessions.current = Some(id.to_owned());
    if harness.supports(Action::DetachedLaunch) {
        let mut both = harness.run_twice_at_once(&["resume", id, "--detach"])?;
        both.sort_by_key(|output| output.code == Some(REFUSED));
        let [winner, loser] = both;
        let session = winner.succeeded()?;
        ensure!(session["id"] == id, "it was resumed as another session, {}", session["id"]);
        return loser.was_refused();
    }
    let mut both = vec![harness.open_terminal(&["resume", id])?, harness.open_terminal(&["resume", id])?];
    let loser =
        harness.until("one of two resumes to lose", || Ok(both.iter().position(|it| it.exit_code().is_some())))?;
    let loser = both.swap_remove(loser);
    ensure!(loser.exit_code() == Some(REFUSED), "a resume failed: {}", loser.screen_tail());
    harness.sessions.terminal = both.pop();
    if harness.world.profile().is_silent_until_prompted() {
        harness.run(&["send", id, "Anyone there?"])?.was_refused()?;
        harness.answered(id, &harness.type_a_prompt()?)?;
    }
    harness.status_when(id, "the resumed session to be idle", |status| status["phase"] == "idle").map(drop)
}
