//! Background work, as Claude Code's hooks and registry report it.

use std::fs;

use longhouse_control::{RunStatus, Until};
use longhouse_core::control::{Background, Command, JobKind, Phase};
use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use serde_json::json;

use crate::rig::Rig;

fn kinds(status: &RunStatus) -> Vec<JobKind> {
    status.background.items().iter().map(|job| job.kind).collect()
}

#[test]
#[ignore = "needs Claude Code"]
fn background_work_is_unknown_then_active_then_none() {
    let rig = Rig::real(&ClaudeProfile);
    let child = rig.world.model().hold();
    let shell = |command| json!({"command": command, "description": "Wait", "run_in_background": true});
    let agent = json!({"description": "Child", "prompt": "child task", "subagent_type": "general-purpose"});
    rig.on("child task", Script::new().hold(&child));
    rig.on(
        "fan out",
        Script::new().call("Bash", shell("until test -e go; do sleep 0.2; done; exit 3")).call("Agent", agent),
    );
    rig.on("linger", Script::new().call("Bash", shell("sleep 600")));
    let session = rig.session(&[]);
    assert_eq!(session.first.background, Background::Unknown);

    session.turn("fan out");
    child.wait_until_reached().unwrap();
    let status = session.status();
    assert_eq!((kinds(&status), status.phase), (vec![JobKind::Shell, JobKind::Subagent], Phase::Idle));
    session.turn("meanwhile");

    child.release();
    session.status_when("the subagent to end", |status| kinds(status) == [JobKind::Shell]);
    fs::write(rig.file("go"), "").unwrap();
    let settled = |status: &RunStatus| status.background == Background::None && status.finished_jobs.len() == 2;
    let status = session.status_when("an empty list and both final statuses", settled);
    let finished: Vec<_> = status.finished_jobs.iter().map(|job| (&*job.description, &*job.status)).collect();
    assert_eq!(finished, [("Child", "completed"), ("Wait", "failed")]);
    assert_eq!(session.journal("background").last().unwrap()["work"], json!({"state": "none"}));
    session.wait(Until::Idle);

    // No hook tells of a job that the person stops.
    session.turn("linger");
    assert_eq!(kinds(&session.status()), [JobKind::Shell]);
    let person = session.attach();
    person.enters("/tasks");
    person.chooses("x", "x to stop");
    person.presses("\x1b");
    session.status_when("the shell to be gone", |status| status.background.items().is_empty());

    session.deliver(Command::Terminate);
    assert_eq!(session.status().background, Background::Unknown);
}
