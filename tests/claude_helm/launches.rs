//! Launches that fail, sessions that move, and sessions that are not ours.

use std::fs;

use longhouse_control::{Driver, McpServer, Until};
use longhouse_core::control::{Command, End, Phase, RunState};
use longhouse_providers::claude::ClaudeDriver;
use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use serde_json::json;

use crate::rig::{LONGHOUSE, Rig, block_on, eventually, refusal};

#[test]
fn a_missing_old_or_broken_cli_is_named_and_leaves_no_process() {
    let rig = Rig::stand_in(&ClaudeProfile, "#!/bin/sh\necho '2.1.212 (Claude Code)'");
    let error = |launch| rig.start(launch).unwrap_err().to_string();
    assert!(error(rig.launch()).contains("is version 2.1.212; update it to 2.1.213"));
    assert!(error(rig.launch().args(["-p", "hello"])).contains("cannot be controlled with -p"));
    fs::write(rig.world.program(), "#!/bin/sh\nexit 9").unwrap();
    assert!(error(rig.launch()).contains("gave no version (status 9)"));
    let nowhere = rig.launch().environment([("HOME", rig.world.home()), ("PATH", rig.world.home())]);
    assert!(error(nowhere).starts_with("`claude` is not on the PATH"));
    rig.no_process_is_left();
}

#[test]
#[ignore = "needs Claude Code"]
fn a_cli_that_needs_a_person_fails_a_detached_launch_with_the_way_out() {
    let rig = Rig::real(&ClaudeProfile);
    let fails = |launch, advice: &str| {
        let error = rig.start(launch).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
        rig.no_process_is_left();
    };
    let changed = |name: &str, value: Option<&str>| {
        let mut variables = rig.world.variables().clone();
        variables.remove(name);
        variables.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        rig.launch().environment(variables)
    };
    fails(changed("ANTHROPIC_API_KEY", None), "not signed in; run `claude auth login`");
    fails(changed("ANTHROPIC_API_KEY", Some("a-key-that-nobody-has-approved")), "API key");
    fails(rig.launch().args(["--no-such-flag"]), "unknown option '--no-such-flag'");
    fails(rig.launch().args(["--settings", r#"{"disableAllHooks":true}"#]), "disableAllHooks");

    let stranger = rig.world.home().join("stranger");
    fs::create_dir(&stranger).unwrap();
    let untrusted =
        longhouse_control::LaunchOptions::new(ClaudeDriver.provider(), stranger).environment(rig.world.variables());
    fails(untrusted, "does not trust this folder");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_send_never_answers_the_dialog_that_follows_the_start() {
    let rig = Rig::real(&ClaudeProfile);
    let [state, settings] = [".claude.json", ".claude/settings.json"].map(|name| rig.world.home().join(name));
    fs::write(&state, fs::read_to_string(&state).unwrap().replace("hasSeenAutoDefaultNudge", "unused")).unwrap();
    let before = fs::read_to_string(&settings).unwrap();
    let session = rig.session(&[]);
    assert_eq!(refusal(session.act(Command::Send("yes".into()))), "blocked");
    assert!(session.status().note.unwrap().contains("attach to answer"));
    session.attach().chooses("\x1b", "auto mode as my default");
    session.wait(Until::Idle);
    session.turn("now");
    assert_eq!(fs::read_to_string(settings).unwrap(), before);
}

#[test]
#[ignore = "needs Claude Code"]
fn control_follows_clear_and_resume() {
    let rig = Rig::real(&ClaudeProfile);
    let old = rig.session(&[]);
    old.turn("remember the heron");
    let person = old.attach();
    let moved_from = |session: &crate::rig::Session<'_>| {
        let Some(End::Moved { to }) = session.wait(Until::Ended).end else { panic!("it did not move") };
        let error = session.act(Command::Send("too late".into())).unwrap_err();
        assert!(
            error.code() == Some(&longhouse::ErrorCode::Moved) && error.to_string().contains(to.as_str()),
            "{error}"
        );
        let next = rig.join(block_on(rig.control.status(&to)).unwrap().unwrap());
        assert_eq!(next.wait(Until::Idle).processes, old.first.processes);
        next
    };

    person.enters("/clear");
    let new = moved_from(&old);
    new.turn("after clear");
    assert!(!rig.heard("after clear").mentions("heron"));

    person.enters(&format!("/resume {}", old.first.session.native_id));
    let again = moved_from(&new);
    assert_eq!(again.first.session, old.first.session);
    again.turn("after resume");
    assert!(rig.heard("after resume").mentions("heron"));
    assert_eq!(rig.world.model().times_heard("too late"), 0);

    person.enters("/exit");
    assert_eq!(again.wait(Until::Ended).end, Some(End::Exited { code: 0 }));
    let resumed = rig.join(rig.start(rig.launch().resuming(new.first.session.native_id.clone())).unwrap());
    resumed.turn("in a new process");
    assert!(rig.heard("in a new process").mentions("after clear"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_launch_adds_hooks_and_an_mcp_server_and_keeps_the_users_own() {
    let rig = Rig::real(&ClaudeProfile);
    let settings = rig.world.home().join(".claude/settings.json");
    let hook = |command| json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}).to_string();
    fs::write(&settings, hook("touch from-file")).unwrap();
    let server = McpServer::new("ours", "/bin/sh").args(["-c", r#"echo "$WORD" >word; exec "$0" mcp"#, LONGHOUSE]);
    let launch = rig.launch().mcp_server(server.env("WORD", "egret"));
    let session = rig.join(rig.start(launch.args(["--settings", &hook("touch from-flag"), "first prompt"])).unwrap());
    rig.heard("first prompt");
    session.wait(Until::Idle);
    eventually("the server's tools", || {
        session.turn("list tools");
        let requests = rig.world.model().requests();
        requests.iter().any(|request| request.body.to_string().contains("mcp__ours__search_sessions")).then_some(())
    });
    assert_eq!(fs::read_to_string(rig.file("word")).unwrap(), "egret\n");
    assert!(rig.file("from-file").exists() && rig.file("from-flag").exists());

    session.deliver(Command::Terminate);
    rig.no_process_is_left();
    assert_eq!(fs::read_to_string(settings).unwrap(), hook("touch from-file"));
    assert!(!fs::read_to_string(rig.world.home().join(".claude.json")).unwrap().contains("egret"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_shadow_session_is_sighted_and_not_taken_over_until_its_process_is_gone() {
    let rig = Rig::real(&ClaudeProfile);
    let hold = rig.world.model().hold();
    rig.on("on my own", Script::new().say("Working.").hold(&hold));
    let mut shadow = rig.world.one_shot("on my own").stdout(std::process::Stdio::null()).spawn().unwrap();
    hold.wait_until_reached().unwrap();
    let environment = rig.world.environment();
    let seen = eventually("a sighting", || ClaudeDriver.live_sessions(&environment).pop());
    assert_eq!((seen.process.unwrap().pid, seen.phase, seen.inferred), (shadow.id(), Phase::Thinking, false));
    let resume = || rig.start(rig.launch().resuming(seen.native_id.clone()));
    assert_eq!(refusal(resume()), "run_active");
    assert_eq!(refusal(rig.start(rig.launch().args(["--resume", seen.native_id.as_str()]))), "run_active");

    let transcript = || fs::read_to_string(ClaudeDriver.native_state(&environment, &seen.native_id)?).ok();
    eventually("its prompt to be written", || transcript().filter(|records| records.contains(r#""type":"user""#)));
    shadow.kill().unwrap();
    shadow.wait().unwrap();
    assert!(rig.world.home().join(format!(".claude/sessions/{}.json", shadow.id())).exists(), "its entry is left");
    assert_eq!(ClaudeDriver.live_sessions(&environment), []);
    assert_eq!(resume().unwrap().run, RunState::Running);
}
