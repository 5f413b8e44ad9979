//! `--channel`. The real CLI refuses it without an account, so delivery is tested on a stand-in.

use std::fs;

use longhouse_control::{Liveness, Until};
use longhouse_core::control::{Command, Connection, Receipt};
use longhouse_providers::claude::ClaudeProfile;
use serde_json::{Value, json};

use crate::rig::{LONGHOUSE, Rig, refusal};

const STAND_IN: &str = include_str!("../../lab/claude/channel_stand_in.py");

#[test]
#[ignore = "needs Claude Code"]
fn a_refused_channel_fails_the_launch_and_no_other_path_is_used() {
    let rig = Rig::real(&ClaudeProfile);
    let mut launch = rig.world.command(LONGHOUSE);
    launch.args(["claude", "--channel", "--detach"]);
    let finished = rig.world.run(launch).unwrap();
    assert_eq!(finished.status.code(), Some(1));
    assert!(finished.stderr.contains("does not grant channels"), "{}", finished.stderr);
    rig.no_process_is_left();
}

#[test]
fn a_stand_in_gets_prompts_through_the_channel_alone() {
    let rig = Rig::stand_in(&ClaudeProfile, STAND_IN);
    let session = rig.session(&["--channel"]);
    assert!(session.first.note.as_ref().unwrap().contains("unproven"));
    let [_, helper] = &session.first.processes[..] else { panic!("the channel's process is not on record") };
    let received = || -> Vec<Value> {
        let lines = fs::read_to_string(rig.file("received.jsonl")).unwrap();
        let brief = |sent: Value| json!([sent["meta"]["intent"], sent["content"]]);
        lines.lines().map(|line| brief(serde_json::from_str(line).unwrap())).collect()
    };

    assert_eq!(refusal(session.act(Command::Steer("early".into()))), "no_active_turn");
    assert!(session.turn("!first\n\t/line").guards.is_empty());
    session.send("hold");
    assert_eq!(refusal(session.act(Command::Send("second".into()))), "busy");
    session.deliver(Command::Steer("left".into()));
    session.wait(Until::Idle);
    assert_eq!(session.act(Command::Send("drop".into())).unwrap().state, Receipt::Unconfirmed);
    let sent = [["send", "!first\n\t/line"], ["send", "hold"], ["steer", "left"], ["send", "drop"]];
    assert_eq!(json!(received()), json!(sent));

    session.act(Command::Send("hang up".into())).unwrap();
    session.status_when("the loss to show", |status| status.connection == Connection::Degraded);
    assert_eq!(refusal(session.act(Command::Send("stray".into()))), "not_connected");
    session.deliver(Command::Terminate);
    assert_eq!((helper.liveness(), fs::read(rig.file("keys")).unwrap()), (Liveness::Gone, vec![]));
}
