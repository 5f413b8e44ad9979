//! OpenCode's driver, on the real CLI.

use std::io::{Read, Write};
use std::net::TcpStream;

use longhouse_agent::Service;
use longhouse_control::Launch;
use longhouse_core::RequestId;
use longhouse_qualify::model::Script;
use longhouse_qualify::profiles::OpenCode;
use longhouse_qualify::{Permissions, Profile, World, pinned_clis};
use rustix::process::Signal;
use serde_json::json;

use super::{Person, enter, pid};
use crate::world::{BINARY, list, text, wait_until};

fn arguments_of(pid: i32) -> String {
    let mut ps = std::process::Command::new("ps");
    String::from_utf8(ps.args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs OpenCode"]
fn the_ui_can_be_lost_followed_and_quit() {
    let world = World::builder(&OpenCode, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    world.model().on("First words.", Script::new().shell("touch asked").say("First reply."));
    world.model().on("Other words.", Script::new().say("Other reply."));
    let terminal = world.terminal(&["opencode", "--prompt", "First words."]);
    let first = world.running_besides("");
    let status = world.wait(&first, "blocked");
    assert_eq!(status["waits"][0]["prompt"], "touch asked");

    // The person answers at the terminal.
    terminal.wait_for("Allow once");
    terminal.press("\r");
    terminal.wait_for("First reply.");
    let status = world.wait(&first, "idle");
    assert!(status["waits"] == json!([]) && world.workspace().join("asked").exists());

    // The server is private.
    let [_, ui] = list(status["processes"].clone()).try_into().unwrap();
    let arguments = arguments_of(pid(&ui));
    let address = arguments.split_whitespace().find_map(|word| word.strip_prefix("http://")).unwrap();
    assert!(address.starts_with("127.0.0.1:"), "{arguments}");
    let (mut stranger, mut answer) = (TcpStream::connect(address).unwrap(), [0; 12]);
    stranger.write_all(format!("GET /session HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes()).unwrap();
    stranger.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"HTTP/1.1 401");

    // The UI exits with status 0 on this signal, as it does when the person quits.
    world.kill(pid(&ui), Signal::TERM);
    let status = world.status_when(&first, |it| it["terminal"] == "detached" && it["processes"][1].is_null());
    assert_eq!([&status["run"], &status["connection"]], ["running", "connected"]);

    // A new UI shows what was asked while there was none, but not what an interrupt withdrew.
    world.model().on("Never mind.", Script::new().shell("touch withdrawn"));
    world.model().on("Ask me.", Script::new().ask("Which colour?", &["Teal", "Red"]).say("Noted."));
    world.json(&["send", &first, "Never mind."]);
    world.wait(&first, "blocked");
    world.json(&["interrupt", &first]);
    world.json(&["send", &first, "Ask me."]);
    world.wait(&first, "blocked");
    let terminal = world.terminal(&["attach", &first]);
    terminal.wait_for("Teal");
    assert!(!terminal.screen().contains("Allow once"));
    terminal.press("\r");
    terminal.wait_for("Noted.");
    world.wait(&first, "idle");

    terminal.press("\x18n");
    terminal.wait_until(|screen| !screen.contains("Noted.") && screen.contains("Ask anything"));
    enter(&terminal, "Other words.");
    let second = world.running_besides(&first);
    terminal.wait_for("Other reply.");
    world.is_refused(&["send", &first, "Too late."], "moved");

    terminal.press("\x03");
    assert_eq!(world.wait(&second, "ended")["end"], json!({"reason": "exited", "code": 0}));
    world.is_left_empty();
}

#[test]
#[ignore = "needs OpenCode"]
fn a_session_keeps_its_agent_its_subagents_waits_and_no_tool_past_its_end() {
    let world = World::builder(&OpenCode, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    let id = text(&world.json(&["opencode", "--detach", "--agent", "plan"])["id"]);
    for prompt in ["Plan once.", "Plan again."] {
        world.json(&["send", &id, prompt]);
        let request = world.model().wait_for(prompt).unwrap();
        assert!(request.new_input().iter().any(|part| part.text.to_lowercase().contains("plan mode")), "{prompt}");
        world.wait(&id, "idle");
    }
    world.json(&["terminate", &id]);

    let id = text(&world.json(&["opencode", "--detach"])["id"]);
    let task = json!({"description": "Look", "prompt": "Child work.", "subagent_type": "general"});
    world.model().on("Delegate.", Script::new().call("task", task));
    world.model().on("Child work.", Script::new().shell("touch by-child"));
    world.json(&["send", &id, "Delegate."]);
    assert_eq!(world.wait(&id, "blocked")["waits"][0]["prompt"], "touch by-child");
    // The server goes on listing the request of an aborted turn.
    world.json(&["interrupt", &id]);
    assert_eq!(world.wait(&id, "idle")["waits"], json!([]));

    world.model().on("Sleep.", Script::new().shell("touch asleep; sleep 600"));
    world.json(&["send", &id, "Sleep."]);
    world.wait(&id, "blocked");
    world.json(&["answer", &id, "--allow"]);
    wait_until("the tool runs", || world.workspace().join("asleep").exists());
    assert_eq!(world.json(&["status", &id])["phase"], "executing");
    world.json(&["terminate", &id]);
    world.is_left_empty();
    assert!(!world.workspace().join("by-child").exists());
}

#[tokio::test]
#[ignore = "needs OpenCode"]
async fn a_launch_retry_reuses_the_server_and_no_export_holds_its_password() {
    let world = World::builder(&OpenCode, pinned_clis()).build().unwrap();
    let service = Service::new(world.machine()).unwrap().with_helper(BINARY);
    let launch = Launch::new(OpenCode.provider(), world.workspace()).environment(world.variables());
    let launch = launch.request_id(RequestId::new("once"));
    let (first, racing) = tokio::join!(service.start(launch.clone()), service.start(launch.clone()));
    let ids = [first, racing, service.start(launch).await].map(|started| started.unwrap().session.id.to_string());
    let [status] = list(world.json(&["wall"])).try_into().unwrap();
    let id = text(&status["session"]["id"]);
    assert_eq!(ids, [id.as_str(); 3]);
    let ours = world.processes().unwrap().into_iter();
    assert_eq!(ours.filter(|&pid| arguments_of(pid).contains("__longhouse-supervise")).count(), 1);

    let leak = "printenv OPENCODE_SERVER_PASSWORD >password; env | grep ^OPENCODE_SERVER";
    world.model().on("Look around.", Script::new().shell(leak).say("Done."));
    world.json(&["send", &id, "Look around."]);
    world.wait(&id, "idle");
    let password = std::fs::read_to_string(world.workspace().join("password")).unwrap();
    let holds_it = |more: &[&str]| {
        world.json(&[&["export", &id, "--format", "json"], more].concat()).to_string().contains(password.trim())
    };
    assert_eq!([holds_it(&["--unmasked"]), holds_it(&[])], [true, false]);
    world.json(&["terminate", &id]);
}

#[test]
#[ignore = "needs OpenCode"]
fn a_launch_that_cannot_work_says_why_and_leaves_nothing() {
    let signed_out = json!({"enabled_providers": []}).to_string();
    let world =
        World::builder(&OpenCode, pinned_clis()).variable("OPENCODE_CONFIG_CONTENT", signed_out).build().unwrap();
    world.is_refused(&["opencode", "--detach", "--hostname", "127.0.0.1"], "unsupported");
    world.is_refused(&["opencode", "--detach", "--session", "ses_absent"], "provider_state_missing");
    let finished = world.attempt(&["opencode", "--detach"]);
    assert!(finished.status.code() == Some(1) && finished.stderr.contains("opencode auth login"), "{finished:#?}");
    world.is_left_empty();
}
