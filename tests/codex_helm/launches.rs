//! The person's arguments, launches that fail, and sessions that are not ours.

use std::fs;
use std::process::Stdio;

use longhouse_control::{Driver, McpServer, Size, Until};
use longhouse_core::control::Command;
use longhouse_providers::codex::CodexDriver;
use longhouse_providers::codex::CodexProfile;
use longhouse_qualify::model::{Script, Speaker};
use serde_json::json;

use crate::rig::{LONGHOUSE, Rig, refusal, said};

#[test]
fn an_old_cli_or_an_option_that_would_be_ignored_is_refused() {
    let rig = Rig::stand_in(&CodexProfile, "#!/bin/sh\necho 'codex-cli 0.130.0'");
    let error = |args: &[&str]| rig.start(rig.launch().args(args.iter().copied())).unwrap_err().to_string();
    assert!(error(&[]).contains("is version 0.130.0; update it to"));
    assert!(error(&["exec", "hello"]).contains("cannot be controlled with exec"));
    assert!(error(&["--oss"]).contains("--oss can be passed to Codex only for a new session in a terminal"));
    assert!(error(&["resume", "--last"]).contains("needs the thread's id"));
    assert!(error(&["-p", "absent"]).contains("absent.config.toml"));
    rig.no_process_is_left();
}

#[test]
#[ignore = "needs Codex"]
fn a_launch_that_cannot_work_says_why_and_leaves_no_process() {
    let rig = Rig::real(&CodexProfile);
    for (args, cause) in [
        (["-c", "model_provider=openai"], "not signed in; run `codex login`"),
        (["-c", "model_provider=nobody"], "nobody"),
        (["-s", "leaky"], "leaky"),
    ] {
        let error = rig.start(rig.launch().args(args)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        rig.no_process_is_left();
    }
    let failed = rig.start(rig.launch().in_terminal(Size::DEFAULT).args(["--no-such-flag"]));
    assert!(failed.unwrap_err().to_string().contains("--no-such-flag"));
    rig.no_process_is_left();
}

#[test]
#[ignore = "needs Codex"]
fn options_and_the_launchs_mcp_server_reach_the_thread_however_it_is_opened() {
    let rig = Rig::real(&CodexProfile);
    let (config, annex) = (rig.world.home().join(".codex/config.toml"), rig.world.home().join("annex"));
    let profile = "developer_instructions = \"Mind the gulls.\"\nmodel_verbosity = \"high\"";
    fs::write(config.with_file_name("coast.config.toml"), profile).unwrap();
    fs::create_dir(&annex).unwrap();
    let before = fs::read_to_string(&config).unwrap();
    let options = ["-m", "gpt-6-sol", "-s", "workspace-write", "-p", "coast", "-c", "model_verbosity=medium"];
    let server = McpServer::new("ours", "/bin/sh").args(["-c", r#"echo "$WORD" >word; exec "$0" mcp"#, LONGHOUSE]);
    let launch = |prompt: &str| {
        rig.on(prompt, Script::new().mcp("ours", "search_sessions", json!({"project": "egret"})).say("Found."));
        let launch = rig.launch().mcp_server(server.clone().env("WORD", prompt));
        launch.args(options).args(["--add-dir", annex.as_str(), prompt])
    };
    let check = |status, prompt: &str, is_instructed: bool| {
        let (session, request) = (rig.join(status), rig.heard(prompt));
        assert_eq!(
            (&request.body["model"], &request.body["text"]["verbosity"]),
            (&json!("gpt-6-sol"), &json!("medium"))
        );
        assert_eq!(request.mentions("Mind the gulls."), is_instructed, "{prompt}");
        for text in ["workspace-write", annex.as_str()] {
            assert!(request.mentions(text), "{prompt}: the model was not told {text:?}");
        }
        session.wait(Until::Idle);
        let result = rig.world.model().requests().into_iter().rfind(|request| !request.own).unwrap();
        assert!(said(&result, Speaker::Tool).concat().contains("sessions"), "{:?}", result.new_input());
        assert_eq!(fs::read_to_string(rig.file("word")).unwrap().trim(), prompt);
        session.deliver(Command::Terminate);
        rig.no_process_is_left();
        session.first.session.native_id
    };

    check(rig.start(launch("with no UI")).unwrap(), "with no UI", true);
    assert_eq!(fs::read_to_string(&config).unwrap(), before);
    let (status, _person) = rig.start_in_terminal(launch("by the UI"));
    check(status.unwrap(), "by the UI", true);

    let plain = rig.session(&[]);
    plain.turn("remember the heron");
    plain.deliver(Command::Terminate);
    let native_id = plain.first.session.native_id;
    let (status, person) = rig.start_in_terminal(launch("on a resume").resuming(native_id.clone()));
    person.sees("remember the heron");
    check(status.unwrap(), "on a resume", false);
    assert!(rig.heard("on a resume").mentions("remember the heron"));

    // A thread keeps the instructions that it began with under the bare CLI too.
    let mut bare = rig.world.cli();
    bare.args(["exec", "-p", "coast", "resume", native_id.as_str(), "without Longhouse"]);
    assert!(rig.world.run(bare).unwrap().status.success());
    let request = rig.heard("without Longhouse");
    assert_eq!(request.body["text"]["verbosity"], "high");
    assert!(!request.mentions("Mind the gulls."));
}

#[test]
#[ignore = "needs Codex"]
#[cfg(target_os = "linux")]
fn a_shadow_session_is_sighted_and_not_taken_over_while_it_runs() {
    let rig = Rig::real(&CodexProfile);
    let hold = rig.world.model().hold();
    rig.on("on my own", Script::new().hold(&hold).say("Alone."));
    let mut shadow = rig.world.one_shot("on my own").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    hold.wait_until_reached().unwrap();
    let sightings = || CodexDriver.live_sessions(&rig.world.environment());
    let [seen] = &sightings()[..] else { panic!("{:?}", sightings()) };
    assert!(rig.world.processes().unwrap().contains(&seen.process.as_ref().unwrap().pid.cast_signed()));
    let resume = || rig.start(rig.launch().args(["resume", seen.native_id.as_str()]));
    assert_eq!(refusal(resume()), "run_active");

    hold.release();
    shadow.wait().unwrap();
    assert_eq!(sightings(), []);
    rig.join(resume().unwrap()).turn("now with you");
    assert!(rig.heard("now with you").mentions("on my own"));
}
