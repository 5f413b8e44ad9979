//! Cursor's driver, on its stand-in.

use longhouse_providers::cursor::CursorStandIn;
use longhouse_qualify::model::Script;
use serde_json::json;

use super::{Person, enter, passes_the_suite, stand_in};
use crate::world::{list, text, wait_until};

#[test]
#[ignore = "needs python3"]
fn the_stand_in_passes_the_suite() {
    passes_the_suite(&CursorStandIn, &[]);
}

#[test]
#[ignore = "needs python3"]
fn the_stand_in_passes_the_faults() {
    passes_the_suite(&CursorStandIn, &["faults"]);
}

#[test]
#[ignore = "needs python3"]
fn a_send_to_a_busy_or_different_chat_writes_nothing_to_the_terminal() {
    let world = stand_in(&CursorStandIn).build().unwrap();
    let (terminal, first) = world.launch_stand_in();
    let hold = world.model().hold();
    world.model().on("Take long.", Script::new().hold(&hold).say("Done."));
    enter(&terminal, "Take long.");
    hold.wait_until_reached().unwrap();
    world.is_refused(&["send", &first, "To a busy chat."], "busy");
    hold.release();
    world.wait(&first, "idle");

    // No hook names the new chat before its first prompt.
    enter(&terminal, "/clear");
    terminal.wait_for("A new chat.");
    world.is_refused(&["send", &first, "To a chat that was left."], "phase_unknown");
    enter(&terminal, "Other words.");
    let second = world.running_besides(&first);
    world.wait(&second, "idle");
    world.is_refused(&["send", &first, "To another chat."], "moved");
    world.is_refused(&["interrupt", &second], "no_active_turn");

    terminal.press("half\x1b[D");
    terminal.wait_for("> half");
    world.is_refused(&["send", &second, "Into an edited draft."], "unsafe_input");
    terminal.press("\r");
    world.model().wait_for("half").unwrap();
    world.wait(&second, "idle");

    assert_eq!(world.json(&["send", &second, "Taken."])["state"], "delivered");
    assert_eq!(world.keys(), "First words.\rTake long.\r/clear\rOther words.\rhalf\x1b[D\rTaken.\x1b\r");
}

#[test]
#[ignore = "needs python3"]
fn an_interrupted_prompt_does_not_join_the_next() {
    let world = stand_in(&CursorStandIn).build().unwrap();
    let (terminal, id) = world.launch_stand_in();
    let hold = world.model().hold();
    world.model().on("Take long.", Script::new().hold(&hold));
    world.model().on("Be quick.", Script::new().say("Done."));
    world.json(&["send", &id, "Take long."]);
    hold.wait_until_reached().unwrap();
    world.json(&["interrupt", &id]);
    terminal.wait_for("> Take long.");
    world.json(&["send", &id, "Be quick."]);
    assert_eq!(world.model().wait_for("Be quick.").unwrap().messages.last().unwrap().text, "Be quick.");
    assert_eq!(world.keys().matches('\x03').count(), 1);
}

#[test]
#[ignore = "needs python3"]
fn no_key_of_ours_reaches_a_dialog() {
    let world = stand_in(&CursorStandIn).variable("STAND_IN_QUIRKS", "untrusted asks").variable("CI", "1");
    let world = world.build().unwrap();
    world.model().on("First words.", Script::new().shell("touch approved").say("Done."));
    let terminal = world.terminal(&["cursor"]);
    terminal.wait_for("Trust this folder?");
    let [starting] = list(world.json(&["wall"])).try_into().unwrap();
    let id = text(&starting["session"]["id"]);
    world.is_refused(&["send", &id, "Into the trust dialog."], "starting");
    terminal.press("\r");
    enter(&terminal, "First words.");

    terminal.wait_for("Run `touch approved`?");
    world.is_refused(&["send", &id, "Into the approval."], "busy");
    world.is_refused(&["answer", &id, "--allow"], "unsupported");
    assert_eq!(world.keys(), "\rFirst words.\r");
    assert!(!world.workspace().join("approved").exists());
    terminal.press("\r");
    world.wait(&id, "idle");
    assert!(world.workspace().join("approved").exists());
}

#[test]
#[ignore = "needs python3"]
fn late_hooks_start_no_turn_and_a_turn_that_woke_by_itself_is_busy() {
    let world = stand_in(&CursorStandIn).variable("STAND_IN_QUIRKS", "late-hooks").build().unwrap();
    let (terminal, id) = world.launch_stand_in();
    terminal.wait_for("The late hooks have run.");
    assert_eq!(world.json(&["status", &id])["phase"], "idle");

    let hold = world.model().hold();
    world.model().on("Background work has ended.", Script::new().hold(&hold).say("Done."));
    world.end_background_work(&id);
    hold.wait_until_reached().unwrap();
    world.is_refused(&["send", &id, "Too early."], "busy");
    hold.release();
    world.wait(&id, "idle");
    assert_eq!(world.json(&["send", &id, "In time."])["state"], "delivered");
    assert_eq!(world.keys(), "First words.\rIn time.\x1b\r");
}

#[test]
#[ignore = "needs python3"]
fn a_chat_whose_store_disagrees_with_its_hooks_takes_no_input() {
    let world = stand_in(&CursorStandIn).variable("STAND_IN_QUIRKS", "foreign-store").build().unwrap();
    let terminal = world.terminal(&["cursor"]);
    terminal.wait_for("> ");
    enter(&terminal, "First words.");
    terminal.wait_for("Add a follow-up");
    let starting = list(world.json(&["wall"])).into_iter().find(|status| status["run"] == "starting").unwrap();
    assert!(text(&starting["note"]).contains("no store"), "{starting}");
    world.is_refused(&["send", &text(&starting["session"]["id"]), "Hello."], "starting");
    assert_eq!(world.keys(), "First words.\r");
}

#[test]
#[ignore = "needs python3"]
fn a_signed_out_cli_is_named_and_leaves_nothing() {
    let world = stand_in(&CursorStandIn).variable("STAND_IN_QUIRKS", "signed-out").build().unwrap();
    let mut terminal = world.terminal(&["cursor"]);
    terminal.wait_for("sign");
    assert_eq!(terminal.exit_code(), Some(1));
    world.is_left_empty();
    assert!(!world.home().join(".cursor/hooks.json").exists());
}

#[test]
#[ignore = "needs python3"]
fn installing_hooks_twice_keeps_the_users_and_changes_nothing() {
    let world = stand_in(&CursorStandIn).build().unwrap();
    let (own, stale) = (json!({"command": "true"}), json!({"command": "'/old/longhouse' __longhouse-hook cursor"}));
    let theirs = json!({"version": 1, "other": [1], "hooks": {"stop": [own, stale], "afterFileEdit": [own]}});
    let installed = world.installs_hooks_once(".cursor/hooks.json", &theirs);
    assert_eq!((&installed["other"], &installed["hooks"]["afterFileEdit"]), (&json!([1]), &json!([own])));
    let [kept, ours] = list(installed["hooks"]["stop"].clone()).try_into().unwrap();
    assert_eq!(kept, own);
    assert!(text(&ours["command"]).contains(crate::world::BINARY), "{ours}");
}

#[test]
#[ignore = "needs python3"]
fn a_persistent_chat_shows_as_running_and_cannot_be_taken() {
    const CHAT: &str = "0b6f3c1e-52d7-4a90-8c11-7e2f9a4d6b35";
    let world = stand_in(&CursorStandIn).variable("STAND_IN_PERSISTENT", format!("- {CHAT}")).build().unwrap();
    let mut command = world.cli();
    command.args(["--print", "--new-session-id", CHAT, "Hello."]);
    assert!(world.run(command).unwrap().status.success());
    let status = world.json(&["status", CHAT]);
    assert_eq!([&status["session"]["mode"], &status["run"], &status["phase"]], ["shadow", "running", "unknown"]);
    world.is_refused(&["send", CHAT, "Hello."], "not_owned");
    let mut resume = world.terminal(&["resume", CHAT]);
    wait_until("the resume is refused", || resume.screen().contains("run_active"));
    assert_eq!(resume.exit_code(), Some(3));
}
