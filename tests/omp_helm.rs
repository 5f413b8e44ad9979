//! What is particular to omp under Helm. The behaviour that all providers share is tested by
//! `longhouse qualify`.

use std::fs;

use longhouse_control::{McpServer, Until};
use longhouse_core::control::{Background, Command, JobKind, Phase, WaitKind};
use longhouse_providers::omp::OmpProfile;
use longhouse_qualify::Permissions;
use longhouse_qualify::model::{Script, Speaker};
use serde_json::json;

use crate::rig::{LONGHOUSE, Rig, eventually, refusal, said};

#[test]
fn an_old_cli_another_mode_or_an_early_exit_is_named() {
    let rig = Rig::stand_in(&OmpProfile, "#!/bin/sh\necho omp/17.9.0");
    let error = |launch| rig.start(launch).unwrap_err().to_string();
    assert!(error(rig.launch()).contains("is version 17.9.0; update it to"));
    assert!(error(rig.launch().args(["--mode=json"])).contains("cannot be controlled with --mode"));
    fs::write(rig.world.program(), "#!/bin/sh\n[ $1 = --version ] && exec echo 18.2.3\necho No models >&2; exit 1")
        .unwrap();
    assert!(error(rig.launch()).ends_with("exited with status 1 before it was ready. It said:\nNo models"));
    rig.no_process_is_left();
}

#[test]
#[ignore = "needs omp"]
fn jobs_are_served_while_they_run_and_keep_their_final_status() {
    let rig = Rig::real(&OmpProfile);
    let gate = |file: &str| format!("until [ -e {file} ]; do sleep 0.1; done");
    let task = json!({"context": "A shop.", "tasks": [{"name": "Tally", "task": "Tally the basil."}]});
    let shell = json!({"command": format!("{}; exit 3", gate("shell")), "async": true});
    rig.on("work on the side", Script::new().call("bash", shell.clone()).call("task", task).say("Both run."));
    rig.on("Tally the basil.", Script::new().shell(gate("child")).call("yield", json!({"data": {"packets": 40}})));
    let session = rig.session(&[]);
    assert_eq!(session.first.background, Background::None);

    session.turn("work on the side");
    let both = session.status_when("progress", |it| it.background.items().iter().any(|job| job.progress.is_some()));
    let [command, child] = both.background.items() else { panic!("{both:?}") };
    assert_eq!(both.phase, Phase::Idle, "the child's tool is not its parent's");
    assert_eq!((command.kind, &command.progress), (JobKind::Shell, &None));
    assert_eq!(shell["command"], *command.description);
    assert_eq!((child.kind, child.id.as_str()), (JobKind::Subagent, "Tally"));
    assert!(child.progress.as_ref().unwrap().starts_with("bash: until [ -e child ]"), "{child:?}");

    fs::write(rig.file("shell"), "").unwrap();
    session.status_when("one job to be left", |status| matches!(status.background.items(), [job] if job.id == "Tally"));
    fs::write(rig.file("child"), "").unwrap();
    let done = session.status_when("no job to be left", |status| status.background == Background::None);
    let finals: Vec<_> = done.finished_jobs.iter().map(|job| (job.id.as_str(), job.status.as_str())).collect();
    assert_eq!(finals, [(command.id.as_str(), "failed"), ("Tally", "completed")]);
    assert!(
        rig.world
            .model()
            .requests()
            .iter()
            .all(|request| said(request, Speaker::User).iter().all(|it| it.trim() != "/jobs"))
    );

    rig.on("one more", Script::new().call("bash", json!({"command": "touch begun; sleep 600", "async": true})));
    session.wait(Until::Idle);
    session.turn("one more");
    eventually("the job to run", || rig.file("begun").exists().then_some(()));
    session.deliver(Command::Terminate);
    rig.no_process_is_left();
}

#[test]
#[ignore = "needs omp"]
fn an_approval_is_shown_and_an_interrupt_ends_it() {
    let rig = Rig::real_with(&OmpProfile, |world| world.permissions(Permissions::Asked));
    rig.on("make a file", Script::new().shell("touch made"));
    let session = rig.session(&[]);
    session.send("make a file");
    let wait = session.pause();
    assert!(wait.kind == WaitKind::Permission && wait.prompt.contains("touch made") && !wait.answerable, "{wait:?}");
    assert_eq!(refusal(session.act(Command::Allow { wait: wait.id.clone() })), "unsupported");
    session.deliver(Command::Interrupt);
    assert_eq!(session.wait(Until::Idle).waits, []);
    assert!(!rig.file("made").exists());
}

#[test]
#[ignore = "needs omp"]
fn a_launch_has_its_own_mcp_server_and_a_skill_token_stays_text() {
    let rig = Rig::real(&OmpProfile);
    let skill = rig.world.home().join(".omp/agent/skills/tide/SKILL.md");
    fs::create_dir_all(skill.parent().unwrap()).unwrap();
    fs::write(skill, "---\nname: tide\ndescription: Tides.\n---\nConsult the almanac.").unwrap();
    let server = McpServer::new("ours", "/bin/sh").args(["-c", r#"exec "$0" "$WORD""#, LONGHOUSE]).env("WORD", "mcp");
    let session = rig.join(rig.start(rig.launch().mcp_server(server)).unwrap());

    assert_eq!(session.turn("about /skill:tide now").guards, ["skill_quoted"]);
    assert!(!rig.heard("about `/skill:tide` now").mentions("Consult the almanac."));
    eventually("the server's tools", || {
        session.turn("list tools");
        rig.world.model().requests().pop().unwrap().body.to_string().contains("mcp__ours_search_sessions").then_some(())
    });
}

#[test]
#[ignore = "needs omp"]
fn a_turn_is_completed_failed_or_interrupted() {
    crate::claude_helm::turns::each_turn_has_its_outcome(
        &OmpProfile,
        400,
        longhouse_core::control::FailureCause::BadRequest,
    );
}
