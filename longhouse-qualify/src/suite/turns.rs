//! Acting on a turn that is running.

use crate::model::Script;
use crate::rig::{Checked, Miss, REFUSED, Rig, ensure};

pub(super) fn send_never_steers(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let busy = rig.busy(&id)?;
    let late = rig.prompt("Name a river.", Script::new().say("Wye."));
    let sent = rig.run(&["send", &id, &late.text])?;
    busy.release();
    if sent.code == Some(REFUSED) {
        rig.answered(&id, &busy.prompt)?;
        ensure!(rig.arrivals(&id, &late)?.is_empty(), "a send was refused, and arrived all the same");
        return Ok(());
    }
    let receipt = sent.succeeded()?;
    ensure!(receipt["state"] == "queued", "a send to a busy session was {}", receipt["state"]);
    if !busy.had_ended_before(&rig.answered(&id, &late)?) {
        return Err(rig.if_the_model_obeys(Miss::Broken("a send joined the turn that was running".into())));
    }
    Ok(())
}

pub(super) fn steer(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let untimely = rig.prompt("Name a hill.", Script::new());
    rig.run(&["steer", &id, &untimely.text])?.was_refused()?;

    let busy = rig.busy(&id)?;
    let steer = rig.prompt("Also name a fish.", Script::new().say("Perch."));
    let receipt = rig.run(&["steer", &id, &steer.text])?.succeeded()?;
    ensure!(receipt["state"] != "unconfirmed", "the steer was not confirmed");
    busy.release();
    let heard = rig.answered(&id, &steer)?;
    ensure!(heard.before.contains(&busy.prompt.marker), "the steer went to another conversation");
    ensure!(!busy.had_ended_before(&heard), "the steer waited for the turn to end");
    // A steer may drop the response that is under way. Then only the turn's id tells it from an interrupt.
    match (rig.turn_of(&busy.prompt), rig.turn_of(&steer)) {
        (None, None) => ensure!(!rig.setting.scripted || rig.has_file(&busy.sequel), "the steer cut the turn short"),
        (running, steered) => ensure!(running == steered, "the steer left the turn {running:?} for {steered:?}"),
    }
    ensure!(rig.arrivals(&id, &untimely)?.is_empty(), "a steer of an idle session arrived");
    Ok(())
}

pub(super) fn interrupt(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let busy = rig.busy(&id)?;
    rig.run(&["interrupt", &id])?.succeeded()?;
    rig.hung_up(&busy)?;
    rig.wait(&id, "idle")?;
    busy.release();
    ensure!(!rig.has_file(&busy.sequel), "the turn went on after the interrupt");
    // The session is still of use, and the stopped prompt does not come back.
    rig.converse(&id)?;
    let times = rig.arrivals(&id, &busy.prompt)?.len();
    ensure!(times == 1, "the interrupted prompt ran {times} times");
    Ok(())
}
