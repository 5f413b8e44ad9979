//! Cursor's half, on a stand-in for its CLI.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{conversation, report, start};
use crate::world::{Ran, World, project_root, text};

#[test]
#[ignore = "needs Python 3.11"]
fn a_chat_goes_on_in_its_mode_and_its_reported_usage_is_kept() {
    let world = World::new();
    let stand_in = world.path("cursor-agent");
    let script = format!("#!/bin/sh\nPYTHONPATH='{}' exec python3 -Bm lab.cursor.print_mode \"$@\"\n", project_root());
    world.write(&stand_in, script);
    fs::set_permissions(&stand_in, Permissions::from_mode(0o755)).unwrap();
    let run = |args: &[&str]| {
        let mut command = world.command(&[]);
        command.env("CURSOR_AGENT_PATH", &stand_in).env("PATH", std::env::var_os("PATH").unwrap());
        start(command, &[&["run"], args].concat())
    };

    let first = report(run(&["Look.", "--provider", "cursor", "--agent", "ask"]), "completed");
    let id = text(&first["session"]["id"]);
    let failed = report(run(&["{{fail}}", "--session", &id]), "failed");
    assert!(text(&failed["cause"]).contains("usage limit"), "{failed:#}");
    report(run(&["Look.", "--session", &id]), "completed");
    let last = Ran::from(run(&["Change it.", "--session", &id, "--agent", "agent"]).wait_with_output().unwrap());
    assert!(last.stderr.contains("unproven") && last.stderr.contains("shell: command: ls"), "{last:#?}");
    for refused in [&["--fork"][..], &["--agent", "poet"]] {
        assert_eq!(run(&[&["No.", "--session", &id], refused].concat()).wait().unwrap().code(), Some(3));
    }

    let replies = ["0 earlier, as ask.", "1 earlier, as ask.", "2 earlier, as agent."];
    let spoken = ["Look.", replies[0], "Look.", replies[1], "Change it.", replies[2]];
    assert_eq!(conversation(world.json(&["show", &id])), spoken);
    // Three turns as reported, with no estimate beside them.
    let usage = json!({"input": 2700, "output": 120, "cache_read": 24000, "cache_write_5m": 21, "cache_write_1h": 0});
    assert_eq!(world.json(&["usage"])["total"]["usage"], usage);
    world.run(&["rebuild"]);
    let [session] = world.sessions().try_into().unwrap();
    assert_eq!((&session["usage"], &session["mode"]), (&usage, &json!("console")));
}
