//! `send --queue`, `send --wait` and `unqueue`, on the real CLIs. The model says what arrived.

use std::process::Stdio;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::cursor::CursorStandIn;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::{Hold, Script};
use longhouse_qualify::{Permissions, Profile, World};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{launch, printed, world_of};
use crate::control::recorded::Recorded;
use crate::drivers::Person;
use crate::watch::Watching;
use crate::world::{BINARY, list, project_root, text};

/// Starts a turn that lasts until the hold is released.
fn keep_busy(world: &World, id: &str) -> Hold {
    let hold = world.model().hold();
    world.model().on("Take long.", Script::new().hold(&hold).say("That took long."));
    world.json(&["send", id, "Take long."]);
    hold.wait_until_reached().unwrap();
    hold
}

/// The text and the state of each held message.
fn held(status: &Value) -> Value {
    list(status["held"].clone()).iter().map(|message| json!([message["text"], message["state"]])).collect()
}

fn sender(world: &World, id: &str, prompt: &str, request: &str) -> Watching {
    let mut command = world.command(BINARY);
    command.args(["send", id, prompt, "--queue", "--wait", "--request-id", request]).stdout(Stdio::piped());
    let sender = Watching(command.spawn().unwrap());
    world.status_when(id, |status| list(status["held"].clone()).iter().any(|held| held["request_id"] == request));
    sender
}

fn queued_messages_outlive_their_senders_and_arrive_once_in_order(profile: &'static dyn Profile) {
    let world = world_of(profile, Permissions::Allowed);
    let [pears, plums, figs] = ["Count the pears.", "Count the plums.", "Count the figs."];
    world.model().on(pears, Script::new().say("Three pears."));
    world.model().on(figs, Script::new().say("Nine figs."));
    let id = launch(&world, &[]);
    let hold = keep_busy(&world, &id);

    let mut killed = sender(&world, &id, pears, "pears");
    killed.0.kill().unwrap();
    killed.0.wait().unwrap();
    assert_eq!(world.json(&["send", &id, pears, "--queue", "--request-id", "pears"])["state"], "queued");
    assert_eq!(world.json(&["send", &id, pears, "--request-id", "pears"])["state"], "queued");
    world.is_refused(&["send", &id, figs, "--queue", "--request-id", "pears"], "request_conflict");
    let cancelled = text(&world.json(&["send", &id, plums, "--queue"])["request_id"]);
    let mut patient = sender(&world, &id, figs, "figs");
    let waiting = |prompt| json!([prompt, "waiting"]);
    assert_eq!(held(&world.json(&["status", &id])), json!([pears, plums, figs].map(waiting)));

    assert_eq!(world.json(&["unqueue", &id, &cancelled])[0]["text"], plums);
    world.is_refused(&["unqueue", &id, &cancelled], "not_queued");
    world.is_refused(&["send", &id, plums, "--queue", "--request-id", &cancelled], "request_conflict");
    assert_eq!([pears, figs].map(|prompt| world.model().times_heard(prompt)), [0, 0]);

    hold.release();
    let idle = world.wait(&id, "idle");
    assert_eq!(json!([idle["held"], idle["last_turn"]["reply"]]), json!([[], "Nine figs."]));
    assert_eq!(std::io::read_to_string(patient.0.stdout.take().unwrap()).unwrap(), "Nine figs.\n");
    assert!(world.model().wait_for(pears).unwrap().mentions("That took long."));
    assert!(world.model().wait_for(figs).unwrap().mentions("Three pears."));

    // The sender that was killed tries again, and gets its own turn's reply, not the latest.
    let again = world.json(&["send", &id, pears, "--queue", "--wait", "--request-id", "pears"]);
    assert_eq!(
        json!([again["state"], again["outcome"], again["reply"]]),
        json!(["delivered", "completed", "Three pears."])
    );
    assert_eq!([pears, plums, figs].map(|prompt| world.model().times_heard(prompt)), [1, 0, 1]);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude() {
    queued_messages_outlive_their_senders_and_arrive_once_in_order(&ClaudeProfile);
}

#[test]
#[ignore = "needs Codex"]
fn codex() {
    queued_messages_outlive_their_senders_and_arrive_once_in_order(&CodexProfile);
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode() {
    queued_messages_outlive_their_senders_and_arrive_once_in_order(&OpenCodeProfile);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_message_is_no_answer_to_a_dialog_and_one_that_its_run_left_is_kept_unsent() {
    let world = world_of(&ClaudeProfile, Permissions::Asked);
    world.model().on("Pick them.", Script::new().shell("touch picked").say("All picked."));
    let id = launch(&world, &[]);
    world.json(&["send", &id, "Pick them."]);
    world.wait(&id, "blocked");
    world.json(&["send", &id, "Weigh them.", "--queue"]);
    assert_eq!(held(&world.wait(&id, "blocked")), json!([["Weigh them.", "waiting"]]));
    world.json(&["answer", &id, "--allow"]);
    assert!(world.model().wait_for("Weigh them.").unwrap().mentions("All picked."));
    world.wait(&id, "idle");

    let _hold = keep_busy(&world, &id);
    world.json(&["send", &id, "Sell them.", "--queue", "--request-id", "sell"]);
    world.json(&["send", &id, "Eat them.", "--queue", "--request-id", "eat"]);
    let supervisor = world.json(&["status", &id])["supervisor"]["pid"].as_i64().unwrap();
    world.kill(supervisor.try_into().unwrap(), Signal::KILL);
    let unsent = json!([["Sell them.", "unsent"], ["Eat them.", "unsent"]]);
    world.status_when(&id, |status| held(status) == unsent);
    // With its terminal gone, the CLI may have ended by itself.
    world.attempt(&["terminate", &id]);
    world.wait(&id, "ended");
    world.is_refused(&["send", &id, "More.", "--queue"], "ended");
    assert_eq!(world.json(&["unqueue", &id, "eat"])[0]["text"], "Eat them.");

    world.json(&["resume", &id, "--detach"]);
    assert_eq!(held(&world.wait(&id, "idle")), json!([["Sell them.", "unsent"]]));
    assert_eq!(world.model().times_heard("Sell them."), 0);
    world.json(&["send", &id, "Sell them.", "--queue", "--wait", "--request-id", "sell"]);
    assert_eq!(held(&world.json(&["status", &id])), json!([]));
    assert_eq!(["Sell them.", "Eat them."].map(|prompt| world.model().times_heard(prompt)), [1, 0]);
}

#[test]
#[ignore = "needs Codex"]
fn send_wait_exits_1_unless_the_turn_completes_and_terminate_tells_of_what_stays_unsent() {
    let world = world_of(&CodexProfile, Permissions::Allowed);
    world.model().on("Break.", Script::new().fail(400));
    let id = launch(&world, &[]);
    let failed = world.attempt(&["send", &id, "Break.", "--wait"]);
    assert_eq!((failed.status.code(), &printed(&failed)["outcome"]), (Some(1), &json!("failed")));

    let _hold = keep_busy(&world, &id);
    for number in 0..32 {
        world.json(&["--no-sync", "send", &id, &format!("Message {number}."), "--queue"]);
    }
    world.is_refused(&["send", &id, "One too many.", "--queue"], "queue_full");
    assert_eq!(list(world.json(&["unqueue", &id])).len(), 32);

    let mut waiting = sender(&world, &id, "Never mind.", "never");
    let ended = world.attempt(&["terminate", &id]);
    assert!(ended.stderr.contains("1 queued message will not be sent"), "{ended:#?}");
    assert_eq!(waiting.0.wait().unwrap().code(), Some(3));
    let mut status = world.command(BINARY);
    status.args(["status", &id]);
    assert!(world.run(status).unwrap().stdout.contains("never (not sent, since its run ended): Never mind."));
    assert_eq!(world.model().times_heard("Never mind."), 0);
}

#[test]
#[ignore = "needs python3"]
fn a_draft_in_the_way_holds_the_queue_back_and_says_so() {
    let world = World::builder(CursorStandIn, project_root().join("lab/stand-ins")).build().unwrap();
    let (terminal, id) = world.launch_stand_in();
    terminal.press("half\x1b[D");
    terminal.wait_for("> half");
    for prompt in ["First in line.", "Second in line."] {
        world.json(&["send", &id, prompt, "--queue"]);
    }
    let stuck = world.status_when(&id, |status| status["held"][0]["obstacle"].is_string());
    assert_eq!(held(&stuck), json!([["First in line.", "waiting"], ["Second in line.", "waiting"]]));
    terminal.press("\r");
    assert_eq!(held(&world.wait(&id, "idle")), json!([]));
    assert_eq!(world.keys(), "First words.\rhalf\x1b[D\rFirst in line.\x1b\rSecond in line.\x1b\r");
}

#[test]
fn a_damaged_queue_is_named_and_an_excluded_folders_is_removed() {
    let world = crate::world::World::new();
    let session = Recorded::new(&world);
    let file = world.data_folder().join(format!("control/sessions/{}/queue.json", session.id));
    world.write(&file, "[{");
    assert!(text(&world.json(&["status", &session.id])["note"]).contains("queue.json is damaged"));

    let message = json!({"request_id": "k", "text": "Sell \x1b[2Jthem.", "queued_at": "2026-03-01T11:00:00Z", "state": "waiting"});
    world.write(&file, json!([message]).to_string());
    assert!(world.run(&["status", &session.id]).stdout.contains("k (not sent, since its run ended): Sell them.\n"));
    assert!(world.run(&["wall", "--since", "2026"]).stdout.contains("1 message queued and not delivered"));

    world.configure(&format!("exclude = [{:?}]", world.path("shop").as_str()));
    world.run(&["sync"]);
    assert!(!file.exists());
}
