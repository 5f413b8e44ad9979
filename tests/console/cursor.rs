//! Cursor's half, on a stand-in for its CLI.

use longhouse_providers::cursor::CursorStandIn;
use longhouse_qualify::World;
use longhouse_qualify::model::{Script, Speaker};
use serde_json::json;

use super::{conversation, report, start};
use crate::drivers::Person;
use crate::world::{BINARY, Ran, list, project_root, text};

#[test]
#[ignore = "needs Python 3.11"]
fn a_chat_goes_on_in_its_mode_and_its_reported_usage_is_kept() {
    let world = World::builder(CursorStandIn, project_root().join("lab/stand-ins")).build().unwrap();
    let run_with = |quirk: &str, args: &[&str]| {
        let mut command = world.command(BINARY);
        command.env("STAND_IN_QUIRKS", quirk);
        start(command, &[&["run"], args].concat())
    };
    let run = |args: &[&str]| run_with("untrusted", args);
    let spoken = ["Look.", "Seen.", "Look again.", "Seen again.", "Change it.", "Changed."];
    for turn in spoken.chunks(2) {
        world.model().on(turn[0], Script::new().shell("ls").say(turn[1]));
    }

    let first = report(run(&["Look.", "--provider", "cursor", "--agent", "ask"]), "completed");
    let id = text(&first["session"]["id"]);
    let failed = report(run_with("usage-limit", &["Too much.", "--session", &id]), "failed");
    assert!(text(&failed["cause"]).contains("usage limit"), "{failed:#}");
    report(run(&["Look again.", "--session", &id]), "completed");
    let last = Ran::from(run(&["Change it.", "--session", &id, "--agent", "agent"]).wait_with_output().unwrap());
    assert!(last.stderr.contains("unproven") && last.stderr.contains("shell: command: ls"), "{last:#?}");
    for refused in [&["--fork"][..], &["--agent", "poet"]] {
        assert_eq!(run(&[&["No.", "--session", &id], refused].concat()).wait().unwrap().code(), Some(3));
    }

    let modes_and_prompts = [spoken[0], spoken[2], spoken[4]].map(|prompt| {
        let messages = world.model().wait_for(prompt).unwrap().messages;
        (messages[0].text.clone(), messages.iter().filter(|message| message.role == Speaker::User).count())
    });
    assert_eq!(modes_and_prompts, [("Mode: ask".into(), 1), ("Mode: ask".into(), 2), ("Mode: agent".into(), 3)]);
    assert_eq!(conversation(world.json(&["show", &id])), spoken);
    // Three turns as reported, with no estimate beside them.
    let usage = json!({"input": 2700, "output": 120, "cache_read": 24000, "cache_write_5m": 21, "cache_write_1h": 0});
    assert_eq!(world.json(&["usage"])["total"]["usage"], usage);
    world.json(&["rebuild"]);
    let [session] = list(world.json(&["sessions"])).try_into().unwrap();
    assert_eq!((&session["usage"], &session["mode"]), (&usage, &json!("console")));
}
