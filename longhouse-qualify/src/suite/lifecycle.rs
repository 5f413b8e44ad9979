//! Starting, joining, ending and continuing a session.

use longhouse_core::control::Action;
use serde_json::Value;

use crate::model::Script;
use crate::rig::{Checked, Miss, REFUSED, Rig, ensure, list};

fn ensure_controlled(status: &Value, terminal: &str) -> Checked {
    let found = [&status["session"]["mode"], &status["run"], &status["connection"], &status["terminal"]];
    ensure!(found == ["helm", "running", "connected", terminal], "the session is {}", serde_json::json!(found));
    Ok(())
}

pub(super) fn launch(rig: &mut Rig) -> Checked {
    let id = rig.launch()?;
    ensure_controlled(&rig.status(&id)?, "attached")
}

pub(super) fn detached_launch(rig: &mut Rig) -> Checked {
    let id = rig.start_detached()?;
    let status = rig.status(&id)?;
    ensure_controlled(&status, "detached")?;
    ensure!(status["actions"]["send"]["state"] == "available", "it takes no input: {}", status["actions"]["send"]);
    rig.converse(&id).map(drop).map_err(Miss::in_preparation)
}

pub(super) fn reattach(rig: &mut Rig) -> Checked {
    let id = rig.session_in_terminal()?;
    let busy = rig.busy(&id)?;
    rig.sessions.terminal = None;
    let status = rig.status_when(&id, "the terminal to be missed", |status| status["terminal"] == "detached")?;
    ensure_controlled(&status, "detached")?;
    busy.release();
    rig.answered(&id, &busy.prompt)?;
    if !rig.has_file(&busy.sequel) {
        return Err(rig.if_the_model_obeys(Miss::Broken("the turn ended with its terminal".into())));
    }

    let terminal = rig.open_terminal(&["attach", &id])?;
    rig.status_when(&id, "the new terminal to be attached", |status| status["terminal"] == "attached")?;
    terminal.resize(30, 100)?;
    let typed = rig.prompt("Name a star.", Script::new().say("Vega."));
    terminal.draft(rig, &typed.text)?;
    terminal.enter()?;
    rig.sessions.terminal = Some(terminal);
    ensure!(rig.answered(&id, &typed)?.before.contains(&busy.prompt.marker), "the keys went to another conversation");
    Ok(())
}

pub(super) fn terminate(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let processes = processes_of(&rig.status(&id)?);
    let alive = |rig: &Rig| Ok::<_, Miss>(rig.world.processes()?.iter().any(|pid| processes.contains(pid)));
    ensure!(alive(rig)?, "the status names no live process");
    rig.run(&["terminate", &id])?.succeeded()?;
    rig.wait(&id, "ended")?;
    rig.until("the session's processes to end", || Ok((!alive(rig)?).then_some(())))?;
    rig.run(&["send", &id, "Too late."])?.was_refused()?;
    (rig.sessions.current, rig.sessions.terminal) = (None, None);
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
pub(super) fn ended_session(rig: &mut Rig) -> Checked<(String, String)> {
    if rig.prompts_run().is_empty() {
        rig.session()?;
    }
    rig.abandon();
    let (id, marker) = rig.prompts_run().pop().ok_or_else(|| Miss::Blocked("no session has had a turn".into()))?;
    rig.wait(&id, "ended").map_err(Miss::in_preparation)?;
    Ok((id, marker))
}

pub(super) fn resume(rig: &mut Rig) -> Checked {
    let (id, earlier) = ended_session(rig)?;
    race_to_resume(rig, &id)?;
    ensure!(rig.converse(&id)?.contains(&earlier), "the resumed session has lost its history");
    Ok(())
}

/// Resumes twice at once. One must win, and the other be refused.
pub(super) fn race_to_resume(rig: &mut Rig, id: &str) -> Checked {
    rig.sessions.current = Some(id.to_owned());
    if rig.supports(Action::DetachedLaunch) {
        let mut both = rig.race(&["resume", id, "--detach"])?;
        both.sort_by_key(|ran| ran.code == Some(REFUSED));
        let [winner, loser] = both;
        let session = winner.succeeded()?;
        ensure!(session["id"] == id, "it was resumed as another session, {}", session["id"]);
        return loser.was_refused();
    }
    let mut both = vec![rig.open_terminal(&["resume", id])?, rig.open_terminal(&["resume", id])?];
    let loser = rig.until("one of two resumes to lose", || Ok(both.iter().position(|it| it.exit_code().is_some())))?;
    let loser = both.swap_remove(loser);
    ensure!(loser.exit_code() == Some(REFUSED), "a resume failed: {}", loser.last_words());
    rig.sessions.terminal = both.pop();
    if rig.world.profile().is_silent_until_prompted() {
        rig.run(&["send", id, "Anyone there?"])?.was_refused()?;
        rig.answered(id, &rig.type_a_prompt()?)?;
    }
    rig.status_when(id, "the resumed session to be idle", |status| status["phase"] == "idle").map(drop)
}
