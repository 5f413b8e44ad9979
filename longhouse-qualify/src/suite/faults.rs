//! Things freeze and die in the middle of a turn. The state that is reported stays true, and nothing runs twice.

use longhouse_core::control::Action;
use rustix::process::Signal;

use super::lifecycle::{pid_of, processes_of, race_to_resume};
use crate::rig::{Busy, Checked, Miss, Rig, ensure};

fn signal(rig: &Rig, pids: &[i32], signal: Signal) -> Checked {
    if rig.world.signal(pids, signal)? == 0 {
        return Err(Miss::Broken("the status names no live process".into()));
    }
    Ok(())
}

fn any_alive(rig: &Rig, pids: &[i32]) -> Checked<bool> {
    Ok(rig.world.processes()?.iter().any(|pid| pids.contains(pid)))
}

/// Asking again under the first request id gets the first receipt, and starts nothing.
fn retry(rig: &Rig, id: &str, busy: &Busy) -> Checked {
    let receipt = rig.run(&["send", id, &busy.prompt.text, "--request-id", &busy.prompt.marker])?.succeeded()?;
    ensure!(receipt["state"] == "delivered", "the retry was {}", receipt["state"]);
    Ok(())
}

fn ensure_not_replayed(rig: &Rig, id: &str, busy: &Busy) -> Checked {
    let times = rig.arrivals(id, &busy.prompt)?.len();
    ensure!(times == 1 && !rig.has_file(&busy.sequel), "the turn went on, or began {times} times");
    Ok(())
}

pub(super) fn frozen(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let processes = rig.world.descendants(&processes_of(&rig.status(&id)?))?;
    signal(rig, &processes, Signal::STOP)?;
    let is_probed = rig.world.profile().has_health_check();
    let seen = rig.status_when(&id, "the session to be degraded", |it| !is_probed || it["connection"] == "degraded");
    let sent = is_probed.then(|| rig.run(&["send", &id, "Anyone there?"]));
    let resumed = rig.run(&["resume", &id, "--detach"]);
    signal(rig, &processes, Signal::CONT)?;

    let status = seen?;
    ensure!(status["run"] == "running" && status["session"]["mode"] == "helm", "a frozen session is {status}");
    sent.map_or(Ok(()), |sent| sent?.was_refused())?;
    resumed?.was_refused()?;
    rig.status_when(&id, "the session to recover", |status| status["actions"]["send"]["state"] == "available")?;
    ensure!(!rig.converse(&id)?.contains("Anyone there?"), "a refused send arrived");
    Ok(())
}

pub(super) fn supervisor(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let busy = rig.busy(&id)?;
    let before = rig.status(&id)?;
    let processes = processes_of(&before);
    signal(rig, pid_of(&before["supervisor"]).as_slice(), Signal::KILL)?;

    // The provider may outlive its supervisor, and must be reported as it is.
    let was_alive = any_alive(rig, &processes)?;
    let status = rig.status_when(&id, "the link to be missed", |status| status["connection"] == "disconnected")?;
    let is_true = if status["run"] == "ended" { !any_alive(rig, &processes)? } else { was_alive };
    ensure!(is_true && status["session"]["mode"] == "helm", "without its supervisor the session is {status}");
    rig.run(&["send", &id, "Anyone there?"])?.was_refused()?;
    rig.run(&["terminate", &id])?;
    rig.wait(&id, "ended")?;
    ensure!(!any_alive(rig, &processes)?, "the session has ended, and its process lives");
    rig.hung_up(&busy)?;
    busy.release();

    (rig.sessions.current, rig.sessions.terminal) = (None, None);
    retry(rig, &id, &busy)?;
    if rig.supports(Action::Resume) {
        race_to_resume(rig, &id)?;
        retry(rig, &id, &busy)?;
        rig.converse(&id)?;
    }
    ensure_not_replayed(rig, &id, &busy)
}

pub(super) fn provider(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let busy = rig.busy(&id)?;
    let before = rig.status(&id)?;
    signal(rig, &processes_of(&before), Signal::KILL)?;

    rig.wait(&id, "ended")?;
    rig.hung_up(&busy)?;
    busy.release();
    rig.run(&["send", &id, "Anyone there?"])?.was_refused()?;
    retry(rig, &id, &busy)?;
    let supervisor = pid_of(&before["supervisor"]);
    rig.until("the supervisor to leave", || Ok((!any_alive(rig, supervisor.as_slice())?).then_some(())))?;
    (rig.sessions.current, rig.sessions.terminal) = (None, None);
    ensure_not_replayed(rig, &id, &busy)
}
