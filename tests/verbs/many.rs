//! Launching with a title and a folder, and waiting for and ending several sessions.

use std::fs;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, Profile};
use serde_json::{Value, json};

use super::{launch, printed, world_of};
use crate::drivers::Person;
use crate::world::{list, text};

fn titles(statuses: Value) -> Vec<String> {
    list(statuses).iter().map(|status| text(&status["session"]["title"])).collect()
}

#[test]
#[ignore = "needs Codex"]
fn sessions_with_titles_are_waited_for_and_ended_together() {
    let world = world_of(&CodexProfile, Permissions::Allowed);
    let folder = world.workspace().join("web");
    fs::create_dir(&folder).unwrap();
    let first = world.json(&["codex", "--detach", "--title", "the  web", "--folder", "web"]);
    assert_eq!(json!([first["title"], first["cwd"], first["source"]]), json!(["the web", folder, "present"]));
    let [slow, spare] = ["slow", "spare"].map(|title| launch(&world, &["--title", title]));
    assert_eq!(world.json(&["status", "last"])["session"]["id"], spare);

    let holds = ["the web", "slow"].map(|title| {
        let hold = world.model().hold();
        let prompt = format!("Work on {title}.");
        world.model().on(&prompt, Script::new().hold(&hold).say("Done."));
        world.json(&["send", title, &prompt]);
        hold.wait_until_reached().unwrap();
        hold
    });
    let wait = |flags: &[&str]| world.attempt(&[&["wait", "slow", "the web", "--until", "idle"], flags].concat());
    assert_eq!(wait(&["--any", "--timeout", "0.2"]).status.code(), Some(4));
    holds[0].release();
    assert_eq!(titles(printed(&wait(&["--any"]))), ["the web"]);
    assert_eq!(wait(&["--timeout", "0.2"]).status.code(), Some(4));
    holds[1].release();
    assert_eq!(titles(printed(&wait(&[]))), ["slow", "the web"]);
    assert_eq!(titles(printed(&wait(&["--any"]))), ["slow", "the web"]);

    assert_eq!(world.attempt(&["terminate", "slow", "nobody"]).status.code(), Some(1));
    assert_eq!(world.json(&["terminate", "slow"])["state"], "delivered");
    assert_eq!(titles(printed(&wait(&["--any"]))), ["the web"]);
    assert_eq!(wait(&[]).status.code(), Some(3));
    let mixed = world.attempt(&["terminate", "slow", "the web"]);
    let [over, ended] = list(printed(&mixed)).try_into().unwrap();
    assert_eq!(json!([over["id"], over["error"]["code"], ended["state"]]), json!([slow, "ended", "delivered"]));
    assert_eq!(mixed.status.code(), Some(1));

    world.json(&["hide", "spare"]);
    let [hidden] = list(world.json(&["terminate", "--all"])).try_into().unwrap();
    assert_eq!(json!([hidden["id"], hidden["state"]]), json!([spare, "delivered"]));
    world.is_left_empty();
    assert_eq!(world.json(&["terminate", "--all"]), json!([]));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_launch_in_a_terminal_takes_a_title_too() {
    let world = world_of(&ClaudeProfile, Permissions::Allowed);
    let _terminal = world.terminal(&["claude", "--title", "orchard"]);
    let id = world.running_besides("");
    world.status_when(&id, |status| status["session"]["title"] == "orchard");
    assert_eq!(world.json(&["status", "orchard"])["terminal"], "attached");
}

fn a_console_session_goes_on_in_another_folder(profile: &'static dyn Profile) {
    let world = world_of(profile, Permissions::Allowed);
    let other = world.workspace().join("other");
    fs::create_dir(&other).unwrap();
    world.model().on("Mark it.", Script::new().shell("touch marked").say("Marked."));
    let id =
        text(&world.json(&["run", "Remember the quince.", "--provider", profile.provider().as_str()])["session"]["id"]);
    assert_eq!(world.attempt(&["run", "Mark it.", "--session", &id, "--folder", "absent"]).status.code(), Some(2));
    assert_eq!(world.json(&["run", "Mark it.", "--session", &id, "--folder", "other"])["session"]["id"], id);
    assert!(world.model().wait_for("Mark it.").unwrap().mentions("Remember the quince."));
    assert_eq!([&*other, world.workspace()].map(|folder| folder.join("marked").exists()), [true, false]);

    fs::remove_file(other.join("marked")).unwrap();
    world.json(&["run", "Mark it.", "--session", &id]);
    assert_eq!([&*other, world.workspace()].map(|folder| folder.join("marked").exists()), [true, false]);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_runs_in_another_folder() {
    a_console_session_goes_on_in_another_folder(&ClaudeProfile);
}

#[test]
#[ignore = "needs Codex"]
fn codex_runs_in_another_folder() {
    a_console_session_goes_on_in_another_folder(&CodexProfile);
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_is_refused_another_folder_since_it_would_hang() {
    let world = world_of(&OpenCodeProfile, Permissions::Allowed);
    fs::create_dir(world.workspace().join("other")).unwrap();
    let id = text(&world.json(&["run", "Remember the quince.", "--provider", "opencode"])["session"]["id"]);
    world.is_refused(&["run", "Mark it.", "--session", &id, "--folder", "other"], "unsupported");
    assert_eq!(world.json(&["run", "Go on.", "--session", &id, "--folder", "."])["outcome"], "completed");
}
