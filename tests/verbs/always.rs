//! `answer --always`, on the real CLIs. A turn that completes with no answer shows that nothing was asked.

use std::fs;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, World};
use serde_json::{Value, json};

use super::{launch, world_of};
use crate::drivers::Person;
use crate::world::{BINARY, list};

/// Plays a script, and gives the status once the session asks or has finished.
fn play(world: &World, id: &str, prompt: &str, script: Script) -> Value {
    world.model().on(prompt, script);
    world.json(&["send", id, prompt]);
    world.status_when(id, |status| !list(status["waits"].clone()).is_empty() || status["phase"] == "idle")
}

/// The script asks again after a plain allow, and no longer after `--always`. Returns what that was said to cover.
#[track_caller]
fn asks_until_always(world: &World, id: &str, name: &str, script: impl Fn(usize) -> Script) -> String {
    let mut covered = String::new();
    for (round, flags) in [&["--allow"][..], &["--allow", "--always"]].into_iter().enumerate() {
        let asking = play(world, id, &format!("Do {name} {round}."), script(round));
        assert_eq!(asking["waits"][0]["kind"], "permission", "{name}: {asking}");
        covered = asking["waits"][0]["always"].to_string();
        assert_eq!(world.json(&[&["answer", id], flags].concat())["state"], "delivered");
        world.wait(id, "idle");
    }
    let unasked = play(world, id, &format!("Do {name} 2."), script(2));
    assert_eq!(json!([unasked["waits"], unasked["last_turn"]["outcome"]]), json!([[], "completed"]), "{name}");
    covered
}

/// Something else still asks.
#[track_caller]
fn still_asks(world: &World, id: &str) -> Value {
    let asking = play(world, id, "Do another thing.", Script::new().shell("git init other"));
    assert_eq!(asking["waits"][0]["kind"], "permission", "{asking}");
    asking["waits"][0].clone()
}

fn branches(world: &World) -> usize {
    fs::read_dir(world.workspace().join(".git/refs/heads")).unwrap().count()
}

#[test]
#[ignore = "needs Claude Code"]
fn claude() {
    let world = world_of(&ClaudeProfile, Permissions::Asked);
    let settings = json!({"permissions": {"defaultMode": "default", "ask": ["Bash(git init:*)"]}}).to_string();
    let settings_file = world.write(".claude/settings.json", &settings);
    let id = launch(&world, &[]);
    let covered = asks_until_always(&world, &id, "a branch", |n| Script::new().shell(format!("git branch b{n}")));
    assert!(covered.contains("Bash(git branch"), "{covered}");
    assert_eq!(branches(&world), 4);

    let file = |n| world.workspace().join(format!("note{n}.txt"));
    let write = |n| Script::new().call("Write", json!({"file_path": file(n), "content": "x"}));
    assert!(asks_until_always(&world, &id, "a file", write).contains("all changes to files") && file(2).exists());

    // The person's own rule says to ask, so Claude Code offers nothing.
    assert_eq!(still_asks(&world, &id)["always"], Value::Null);
    let refused = world.attempt(&["answer", &id, "--allow", "--always"]);
    assert!(refused.stderr.contains("allow it once [unsupported]"), "{refused:#?}");
    world.json(&["answer", &id, "--deny"]);
    assert!(!world.workspace().join(".claude/settings.local.json").exists());
    assert_eq!(fs::read_to_string(settings_file).unwrap(), settings);
}

#[test]
#[ignore = "needs Codex"]
fn codex() {
    let world = world_of(&CodexProfile, Permissions::Asked);
    let server = format!(
        r#"mcp_servers.theirs={{command="{BINARY}",args=["mcp"],required=true,default_tools_approval_mode="prompt"}}"#
    );
    let id = launch(&world, &["-c", &server]);
    let covered = asks_until_always(&world, &id, "a mark", |_| Script::new().shell("echo x >>marks"));
    assert!(covered.contains("this very command"), "{covered}");
    assert_eq!(fs::read_to_string(world.workspace().join("marks")).unwrap(), "x\nx\nx\n");

    let patch = |n| {
        let patch = json!(format!("*** Begin Patch\n*** Add File: note.txt\n+gull {n}\n*** End Patch"));
        Script::new().call("exec", json!(format!("text(await tools.apply_patch({patch}))")))
    };
    asks_until_always(&world, &id, "a patch", patch);
    assert_eq!(fs::read_to_string(world.workspace().join("note.txt")).unwrap(), "gull 2\n");
    still_asks(&world, &id);
    world.json(&["answer", &id, "--deny"]);
    world.wait(&id, "idle");
    let events = list(world.json(&["show", &id])["events"].take());
    let denied: Vec<_> = events.iter().filter(|event| event["denied"] == true).map(|event| &event["tool"]).collect();
    assert_eq!(denied, ["exec_command", "exec"], "{events:#?}");

    // A tool that the person has set to prompt is not offered for the session.
    let asking = play(&world, &id, "Search.", Script::new().mcp("theirs", "search_sessions", json!({})));
    assert_eq!(
        json!([asking["waits"][0]["kind"], asking["waits"][0]["always"]]),
        json!(["permission", null]),
        "{asking}"
    );
    world.is_refused(&["answer", &id, "--allow", "--always"], "unsupported");
    assert!(!world.home().join(".codex/rules").exists());
}

#[test]
#[ignore = "needs Codex"]
fn codex_remembers_an_mcp_tool() {
    let world = world_of(&CodexProfile, Permissions::Asked);
    let id = launch(&world, &[]);
    let message =
        |n| Script::new().mcp("longhouse", "send", json!({"session_id": "nobody", "text": format!("Hello {n}")}));
    assert!(asks_until_always(&world, &id, "a message", message).contains("this tool"));
}

#[test]
#[ignore = "needs Codex"]
fn codex_keeps_further_permissions_past_the_turn() {
    let world = world_of(&CodexProfile, Permissions::Asked);
    let id = launch(&world, &["--enable", "request_permissions_tool"]);
    let folder = world.home().join("outside");
    fs::create_dir(&folder).unwrap();
    let asking = json!({"permissions": {"file_system": {"write": [folder]}}});
    let touch = json!(format!("text(await tools.exec_command({}))", json!({"cmd": format!("touch {folder}/made")})));
    for (round, flags) in [&["--allow"][..], &["--allow", "--always"]].into_iter().enumerate() {
        let status =
            play(&world, &id, &format!("Ask {round}."), Script::new().call("request_permissions", asking.clone()));
        assert_eq!(status["waits"][0]["always"], json!([format!("write to {folder}")]));
        world.json(&[&["answer", &id], flags].concat());
        world.wait(&id, "idle");
        play(&world, &id, &format!("Touch {round}."), Script::new().call("exec", touch.clone()));
        let told = world.model().requests().pop().unwrap().messages.last().unwrap().text.clone();
        assert_eq!(folder.join("made").exists(), round == 1, "{told}");
    }
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode() {
    let world = world_of(&OpenCodeProfile, Permissions::Asked);
    let id = launch(&world, &[]);
    let covered = asks_until_always(&world, &id, "a branch", |n| Script::new().shell(format!("git branch b{n}")));
    assert!(covered.contains("bash git branch *"), "{covered}");
    assert_eq!(branches(&world), 4);
    still_asks(&world, &id);
    world.json(&["answer", &id, "--deny"]);
    world.wait(&id, "idle");

    play(&world, &id, "Ask me.", Script::new().ask("Which crate?", &["Teal", "Amber"]));
    world.is_refused(&["answer", &id, "--allow", "--always"], "needs_answers");
    assert_eq!(world.attempt(&["answer", &id, "--deny", "--always"]).status.code(), Some(2));
}
