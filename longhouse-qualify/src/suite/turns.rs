//! Acting on a turn that is running.

use crate::harness::{CheckError, CheckResult, Harness, REFUSED, ensure};
use crate::model::Script;

pub(super) fn send_never_steers(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let held_turn = harness.hold_a_turn(&id)?;
    let late = harness.prompt("Name a river.", Script::new().say("Wye."));
    let sent = harness.run(&["send", &id, &late.text])?;
    held_turn.release();
    if sent.code == Some(REFUSED) {
        harness.answered(&id, &held_turn.prompt)?;
        ensure!(harness.arrivals(&id, &late)?.is_empty(), "a send was refused, and arrived all the same");
        return Ok(());
    }
    let receipt = sent.succeeded()?;
    ensure!(receipt["state"] == "queued", "a send to a busy session was {}", receipt["state"]);
    if !held_turn.had_ended_before(&harness.answered(&id, &late)?) {
        return Err(harness.unless_real_model(CheckError::Failed("a send joined the turn that was running".into())));
    }
    Ok(())
}

pub(super) fn steer(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let untimely = harness.prompt("Name a hill.", Script::new());
    harness.run(&["steer", &id, &untimely.text])?.was_refused()?;

    let held_turn = harness.hold_a_turn(&id)?;
    let steer = harness.prompt("Also name a fish.", Script::new().say("Perch."));
    let receipt = harness.run(&["steer", &id, &steer.text])?.succeeded()?;
    ensure!(receipt["state"] != "unconfirmed", "the steer was not confirmed");
    held_turn.release();
    let arrival = harness.answered(&id, &steer)?;
    ensure!(arrival.before.contains(&held_turn.prompt.marker), "the steer went to another conversation");
    ensure!(!held_turn.had_ended_before(&arrival), "the steer waited for the turn to end");
    // A steer may drop the response that is under way. Then only the turn's id tells it from an interrupt.
    match (harness.turn_of(&held_turn.prompt), harness.turn_of(&steer)) {
        (None, None) => ensure!(
            !harness.options.scripted || harness.has_file(&held_turn.follow_up_file),
            "the steer cut the turn short"
        ),
        (running, steered) => ensure!(running == steered, "the steer left the turn {running:?} for {steered:?}"),
    }
    ensure!(harness.arrivals(&id, &untimely)?.is_empty(), "a steer of an idle session arrived");
    Ok(())
}

pub(super) fn interrupt(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let held_turn = harness.hold_a_turn(&id)?;
    harness.run(&["interrupt", &id])?.succeeded()?;
    harness.wait_for_disconnect(&held_turn)?;
    harness.wait(&id, "idle")?;
    held_turn.release();
    ensure!(!harness.has_file(&held_turn.follow_up_file), "the turn went on after the interrupt");
    // The session is still of use, and the stopped prompt does not come back.
    harness.run_one_turn(&id)?;
    let times = harness.arrivals(&id, &held_turn.prompt)?.len();
    ensure!(times == 1, "the interrupted prompt ran {times} times");
    Ok(())
}
