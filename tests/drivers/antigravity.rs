//! Antigravity's driver, on its stand-in.

use longhouse_providers::antigravity::AntigravityStandIn;
use longhouse_qualify::World;
use longhouse_qualify::model::{Script, Speaker};
use serde_json::json;

use super::{Person, enter, passes_the_suite, stand_in};
use crate::world::{list, text};

/// How often the model's last request holds this as a message of the user's.
fn times_given(world: &World, message: &str) -> usize {
    let last = world.model().requests().pop().unwrap();
    last.messages.iter().filter(|part| part.role == Speaker::User && part.text.contains(message)).count()
}

#[test]
#[ignore = "needs python3"]
fn the_stand_in_passes_the_suite() {
    passes_the_suite(&AntigravityStandIn, &[]);
}

#[test]
#[ignore = "needs python3"]
fn racing_hooks_claim_each_message_once_and_a_subagent_claims_none() {
    let world = stand_in(&AntigravityStandIn).variable("STAND_IN_QUIRKS", "racing-hooks subagent").build().unwrap();
    let (terminal, id) = world.launch_stand_in();
    let messages = ["Message one.", "Message two."];
    for message in messages {
        assert_eq!(world.json(&["send", &id, message])["state"], "queued");
    }
    assert_eq!(list(world.json(&["status", &id])["queued"].take()).len(), 2, "only a claim delivers");
    enter(&terminal, "Wake up.");
    world.wait(&id, "idle");
    assert_eq!(messages.map(|message| times_given(&world, message)), [1, 1]);
    assert!(!world.model().wait_for(messages[0]).unwrap().mentions(messages[1]), "each has a turn of its own");
    assert_eq!(world.keys(), "First words.\rWake up.\r");
}

#[test]
#[ignore = "needs python3"]
fn an_expired_message_is_never_delivered() {
    let world = stand_in(&AntigravityStandIn).variable("LONGHOUSE_AGY_INBOX_SECONDS", "1").build().unwrap();
    let (terminal, id) = world.launch_stand_in();
    assert_eq!(world.json(&["send", &id, "Stale news."])["state"], "queued");
    world.status_when(&id, |status| status["queued"] == json!([]));
    enter(&terminal, "Wake up.");
    world.model().wait_for("Wake up.").unwrap();
    world.wait(&id, "idle");
    assert_eq!(times_given(&world, "Stale news."), 0);
}

#[test]
#[ignore = "needs python3"]
fn a_message_does_not_restart_a_cancelled_turn_or_follow_the_person_elsewhere() {
    let world = stand_in(&AntigravityStandIn).build().unwrap();
    let (terminal, first) = world.launch_stand_in();
    let hold = world.model().hold();
    world.model().on("Take long.", Script::new().hold(&hold));
    enter(&terminal, "Take long.");
    hold.wait_until_reached().unwrap();
    world.json(&["send", &first, "For the first."]);
    terminal.press("\x1b");
    let status = world.status_when(&first, |status| status["phase"] == "idle");
    assert_eq!(list(status["queued"].clone()).len(), 1);

    enter(&terminal, "/new");
    terminal.wait_for("A new conversation.");
    enter(&terminal, "Other words.");
    let second = world.running_besides(&first);
    world.wait(&second, "idle");
    assert_eq!(world.model().times_heard("For the first."), 0);
    world.is_refused(&["send", &first, "Again."], "moved");

    drop(terminal);
    assert!(text(&world.wait(&second, "ended")["end"]["message"]).contains("terminal was closed"));
    world.is_left_empty();
}

#[test]
#[ignore = "needs python3"]
fn background_work_is_not_rest_and_its_turn_takes_a_message() {
    let world = stand_in(&AntigravityStandIn).variable("STAND_IN_QUIRKS", "background").build().unwrap();
    let (terminal, id) = world.launch_stand_in();
    world.model().on("Start the build.", Script::new().shell("touch built").say("It is running."));
    world.model().on("Background work has ended.", Script::new().say("It has ended."));
    enter(&terminal, "Start the build.");
    terminal.wait_for("It is running.");
    assert!(world.workspace().join("built").exists(), "our hooks block no tool");
    assert_eq!(world.json(&["status", &id])["phase"], "executing");

    assert_eq!(world.json(&["send", &id, "Then test it."])["state"], "queued");
    world.end_background_work(&id);
    world.wait(&id, "idle");
    assert_eq!(times_given(&world, "Then test it."), 1);
}

#[test]
#[ignore = "needs python3"]
fn detaching_ends_the_run_but_not_its_turn() {
    let world = stand_in(&AntigravityStandIn).build().unwrap();
    let (terminal, id) = world.launch_stand_in();
    let hold = world.model().hold();
    world.model().on("Take long.", Script::new().hold(&hold).shell("touch finished").say("Done."));
    enter(&terminal, "Take long.");
    hold.wait_until_reached().unwrap();
    terminal.press("\x1c");
    terminal.wait_for("cannot be joined again");
    assert_eq!(world.status_when(&id, |status| status["terminal"] == "detached")["run"], "running");
    hold.release();
    world.wait(&id, "ended");
    assert!(world.workspace().join("finished").exists());
    world.is_left_empty();
}

#[test]
#[ignore = "needs python3"]
fn a_cli_whose_hooks_never_fire_is_offered_no_input() {
    let world = stand_in(&AntigravityStandIn).variable("STAND_IN_QUIRKS", "deaf").build().unwrap();
    let terminal = world.terminal(&["agy"]);
    terminal.wait_for("> ");
    enter(&terminal, "First words.");
    terminal.wait_for("Done.");
    let [session] = list(world.json(&["sessions"])).try_into().unwrap();
    world.is_refused(&["send", &text(&session["id"]), "Hello."], "not_owned");
}

#[test]
#[ignore = "needs python3"]
fn installing_hooks_twice_keeps_the_users_and_changes_nothing() {
    let world = stand_in(&AntigravityStandIn).build().unwrap();
    let theirs = json!({"lint": {"Stop": [{"type": "command", "command": "true"}]}});
    let installed = world.installs_hooks_once(".gemini/config/hooks.json", &theirs);
    assert_eq!(installed["lint"], theirs["lint"]);
    let events: Vec<_> = installed["longhouse"].as_object().unwrap().keys().collect();
    assert_eq!(events, ["PostInvocation", "PreInvocation", "Stop"]);
}
