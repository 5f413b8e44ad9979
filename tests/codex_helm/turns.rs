//! How turns end, and what outlasts them.

use longhouse_control::Until;
use longhouse_core::control::{Command, Connection, FailureCause};
use longhouse_providers::codex::CodexProfile;
use longhouse_qualify::model::Script;

use crate::claude_helm::turns::{each_reply_is_written_before_idle, each_turn_has_its_outcome};
use crate::rig::{LONGHOUSE, Rig, eventually};

#[test]
#[ignore = "needs Codex"]
fn a_turn_is_completed_failed_or_interrupted() {
    each_turn_has_its_outcome(&CodexProfile, 429, FailureCause::RateLimited);
}

#[test]
#[ignore = "needs Codex"]
fn idle_means_that_the_reply_can_be_read() {
    each_reply_is_written_before_idle(&CodexProfile);
}

#[test]
#[ignore = "needs Codex"]
fn a_command_that_outlives_an_interrupt_is_not_shown_as_failed() {
    let rig = Rig::real(&CodexProfile);
    rig.on(
        "persevere",
        Script::new().shell("sleep 1; touch began; until [ -e go ]; do sleep 0.1; done; echo $((6*7)) done"),
    );
    let session = rig.session(&[]);
    let results = || {
        let mut show = rig.world.command(LONGHOUSE);
        show.args(["--json", "show", session.first.session.native_id.as_str()]);
        let shown: serde_json::Value = serde_json::from_str(&rig.world.run(show).unwrap().stdout).unwrap();
        let events = shown["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "tool_result");
        events.map(|event| (event["text"].to_string(), event["is_error"] == true)).collect::<Vec<_>>()
    };
    session.send("persevere");
    eventually("the command to begin", || rig.file("began").exists().then_some(()));
    session.deliver(Command::Interrupt);
    session.wait(Until::Idle);

    std::fs::write(rig.file("go"), "").unwrap();
    let results =
        eventually("its output", || Some(results()).filter(|all| all.iter().any(|it| it.0.contains("42 done"))));
    assert!(results.iter().all(|(_, is_error)| !is_error), "{results:?}");
}

#[test]
#[ignore = "needs Codex"]
fn a_session_whose_state_folder_was_deleted_can_be_sent_to_and_attached() {
    let rig = Rig::real(&CodexProfile);
    rig.on("still there", Script::new().say("Present and correct."));
    let session = rig.session(&[]);
    std::fs::remove_dir_all(rig.world.home().join("state")).unwrap();

    eventually("the session to be back", || {
        let status = crate::rig::block_on(rig.control.status(&session.first.session.id)).unwrap()?;
        (status.connection == Connection::Connected).then_some(())
    });
    session.turn("still there");
    session.attach().sees("Present and correct.");
}
