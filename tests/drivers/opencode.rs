//! OpenCode's driver, on the real CLI.

use std::io::{Read, Write};
use std::net::TcpStream;

use longhouse_agent::Service;
use longhouse_control::LaunchOptions;
use longhouse_core::RequestId;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, Profile, World, pinned_clis};
use rustix::process::Signal;
use serde_json::json;

use super::{Person, enter, pid};
use crate::live_opencode::opencode_2;
use crate::world::{BINARY, list, text, wait_until};

fn arguments_of(pid: i32) -> String {
    let mut ps = std::process::Command::new("ps");
    String::from_utf8(ps.args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "needs OpenCode"]
fn the_ui_can_be_lost_followed_and_quit() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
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
    let world = World::builder(OpenCodeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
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
async fn a_launch_retry_reuses_the_server() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).build().unwrap();
    let service = Service::new(world.machine()).unwrap().with_helper(BINARY);
    let launch = LaunchOptions::new(OpenCodeProfile.provider(), world.workspace()).environment(world.variables());
    let launch = launch.request_id(RequestId::new("once"));
    let (first, racing) = tokio::join!(service.start(launch.clone()), service.start(launch.clone()));
    let ids = [first, racing, service.start(launch).await].map(|started| started.unwrap().session.id.to_string());
    let [status] = list(world.json(&["wall"])).try_into().unwrap();
    let id = text(&status["session"]["id"]);
    assert_eq!(ids, [id.as_str(); 3]);
    let ours = world.processes().unwrap().into_iter();
    assert_eq!(ours.filter(|&pid| arguments_of(pid).contains("__longhouse-supervise")).count(), 1);

    world.json(&["terminate", &id]);
}

#[test]
#[ignore = "needs OpenCode"]
fn the_agents_shell_does_not_get_the_servers_password() {
    let world =
        World::builder(OpenCodeProfile, pinned_clis()).variable("OPENCODE_SERVER_PASSWORD", "theirs").build().unwrap();
    let look = "env >own; cat /proc/$PPID/environ >servers";
    world.model().on("Look around.", Script::new().shell(look).say("Done."));
    let saved = |name: &str| std::fs::read_to_string(world.workspace().join(name)).unwrap();

    let id = text(&world.json(&["opencode", "--detach"])["id"]);
    world.json(&["send", &id, "Look around."]);
    world.wait(&id, "idle");
    let own = saved("own");
    assert!(own.contains("OPENCODE_PID=") && !own.contains("PASSWORD") && !own.contains("fetch_retries"), "{own}");
    if cfg!(target_os = "linux") {
        assert!(saved("servers").contains(&format!("OPENCODE_SERVER_PASSWORD={}\0", "x".repeat(36))));
    }
    world.json(&["terminate", &id]);

    std::fs::remove_file(world.workspace().join("own")).unwrap();
    world.json(&["run", "Look around.", "--provider", "opencode"]);
    assert!(!saved("own").contains("PASSWORD"));
}

#[test]
#[ignore = "needs OpenCode"]
fn a_request_shows_all_that_it_grants_and_a_question_takes_several_answers() {
    let rules = json!({"edit": "ask", "task": "ask", "external_directory": "ask"}).to_string();
    let builder = World::builder(OpenCodeProfile, pinned_clis()).permissions(Permissions::Asked);
    let world = builder.variable("OPENCODE_PERMISSION", rules).build().unwrap();
    let plan = world.workspace().join("plan.py");
    std::fs::write(&plan, "    sow(1)\n").unwrap();
    let options =
        ["Dill", "Sage", "Mint"].map(|label| json!({"label": label, "description": format!("{label} seeds")}));
    let question = json!({"question": "Which herbs?", "header": "Order", "multiple": true, "options": options});
    let script = Script::new()
        .call("edit", json!({"filePath": plan, "oldString": "    sow(1)", "newString": "    sow(2)"}))
        .call("bash", json!({"command": "pwd", "workdir": "/usr", "description": "Leave a mark"}))
        .call("task", json!({"description": "Look", "prompt": "Empty the shelves.", "subagent_type": "general"}))
        .call("question", json!({"questions": [question]}));
    world.model().on("Do it all.", script.say("Done."));
    let id = text(&world.json(&["opencode", "--detach"])["id"]);
    world.json(&["send", &id, "Do it all."]);
    let answer = |words: &[&str]| {
        let wait = world.wait(&id, "blocked")["waits"][0].take();
        world.json(&[&["answer", &id], words].concat());
        wait
    };
    let go_on = ["--deny", "--reason", "Not now."];

    let edit = answer(&go_on);
    assert_eq!(edit["edits"][0]["diff"], "@@ -1,1 +1,1 @@\n-    sow(1)\n+    sow(2)", "{edit:#}");
    let outside = answer(&["--allow"]);
    assert_eq!([&outside["prompt"], &outside["grants"][0]], ["pwd", "access to /usr/*"], "{outside:#}");
    let command = answer(&go_on);
    assert_eq!([&command["prompt"], &command["folder"], &command["reason"]], ["pwd", "/usr", "Leave a mark"]);
    let task = answer(&go_on);
    assert!(text(&task["prompt"]).contains("Empty the shelves."), "{task:#}");
    let asked = answer(&["Dill", "Mint"]);
    assert_eq!(asked["questions"][0]["descriptions"][1], "Sage seeds", "{asked:#}");

    world.wait(&id, "idle");
    let events = list(world.json(&["show", &id])["events"].take());
    assert_eq!(events.iter().filter(|event| event["denied"] == true).count(), 3, "{events:#?}");
    assert!(events.iter().any(|event| text(&event["text"]).contains("=\"Dill, Mint\"")), "{events:#?}");
    let prompts = events.iter().filter(|event| event["kind"] == "prompt").map(|event| text(&event["text"]));
    assert_eq!(prompts.collect::<Vec<_>>(), ["Do it all.", "Not now.", "Not now.", "Not now."]);
    world.json(&["terminate", &id]);
}

#[test]
#[ignore = "needs OpenCode"]
fn a_resume_keeps_the_agent_even_before_the_first_prompt() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).build().unwrap();
    let id = text(&world.json(&["opencode", "--detach", "--agent", "plan"])["id"]);
    world.json(&["terminate", &id]);
    world.json(&["resume", &id, "--detach"]);
    world.json(&["send", &id, "Plan it."]);
    let request = world.model().wait_for("Plan it.").unwrap();
    assert!(request.new_input().iter().any(|part| part.text.to_lowercase().contains("plan mode")));
    world.json(&["terminate", &id]);
}

#[test]
#[ignore = "needs OpenCode"]
fn each_turn_is_reported_as_it_ended() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).build().unwrap();
    let hold = world.model().hold();
    world.model().on("Be refused.", Script::new().fail(401));
    world.model().on("Succeed.", Script::new().shell("true").say("All done."));
    world.model().on("Take your time.", Script::new().hold(&hold).say("Late."));
    let id = text(&world.json(&["opencode", "--detach"])["id"]);

    world.json(&["send", &id, "Be refused."]);
    let failed = world.status_when(&id, |status| status["phase"] == "idle")["last_turn"].take();
    assert_eq!([&failed["outcome"], &failed["cause"]], ["failed", "unauthorized"], "{failed:#}");
    assert!(text(&failed["message"]).to_lowercase().contains("script"), "{failed:#}");

    world.json(&["send", &id, "Succeed."]);
    let completed = world.wait(&id, "idle")["last_turn"].take();
    assert_eq!([&completed["outcome"], &completed["reply"]], ["completed", "All done."], "{completed:#}");

    world.json(&["send", &id, "Take your time."]);
    hold.wait_until_reached().unwrap();
    world.json(&["interrupt", &id]);
    assert_eq!(world.wait(&id, "idle")["last_turn"]["outcome"], "interrupted");
    world.json(&["terminate", &id]);
}

#[test]
#[ignore = "needs OpenCode"]
fn a_server_that_would_hand_out_its_password_is_refused() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).variable("OPENCODE_PURE", "1").build().unwrap();
    world.is_refused(&["opencode", "--detach"], "provider_incompatible");
    world.is_left_empty();
}

#[test]
#[ignore = "needs OpenCode 2"]
fn helm_on_opencode_2_is_refused_before_anything_starts() {
    let world = World::builder(OpenCodeProfile, opencode_2()).build().unwrap();
    world.is_refused(&["opencode", "--detach"], "provider_incompatible");
    assert!(!world.home().join(".local/share/opencode/opencode.db").exists());
    world.is_left_empty();
}

#[test]
#[ignore = "needs OpenCode"]
fn a_launch_that_cannot_work_says_why_and_leaves_nothing() {
    let signed_out = json!({"enabled_providers": []}).to_string();
    let world =
        World::builder(OpenCodeProfile, pinned_clis()).variable("OPENCODE_CONFIG_CONTENT", signed_out).build().unwrap();
    world.is_refused(&["opencode", "--detach", "--hostname", "127.0.0.1"], "unsupported");
    world.is_refused(&["opencode", "--detach", "--session", "ses_absent"], "provider_state_missing");
    let finished = world.attempt(&["opencode", "--detach"]);
    assert!(finished.status.code() == Some(1) && finished.stderr.contains("opencode auth login"), "{finished:#?}");
    world.is_left_empty();
}
