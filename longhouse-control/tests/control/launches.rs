//! Starting and resuming.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use longhouse_control::{LaunchOptions, RunStatus, Until};
use longhouse_core::control::{Command, Phase};
use longhouse_core::{NativeId, RequestId};

use crate::stand_in::ROLE;
use crate::world::{World, eventually, refusal, state};

crate::trials![
    of_racing_resumes_one_wins,
    a_resume_never_becomes_a_new_conversation,
    a_retried_launch_gets_the_first_run,
    a_launch_that_fails_says_why_and_leaves_no_process,
    a_missing_or_old_program_is_named,
    a_hook_from_outside_the_run_is_not_heard,
];

async fn ended_session(world: &World) -> RunStatus {
    let session = world.started(&[]).await;
    world.send(&session, "quit").await.unwrap();
    world.wait(&session, Until::Ended).await
}

/// Every process of a run has the world's home in its environment.
async fn no_process_is_left(world: &World) {
    let marker = format!("HOME={}\0", world.home);
    let ours = |process: fs::DirEntry| {
        fs::read_to_string(process.path().join("environ")).is_ok_and(|all| all.contains(&marker))
    };
    eventually("no process is left", || !fs::read_dir("/proc").unwrap().flatten().any(ours)).await;
}

async fn of_racing_resumes_one_wins(world: &World) {
    let session = ended_session(world).await;
    let resumes = tokio::join!(world.resume(&session), world.resume(&session), world.resume(&session));
    let (won, lost): (Vec<_>, Vec<_>) = <[_; 3]>::from(resumes).into_iter().partition(Result::is_ok);
    assert_eq!(lost.into_iter().map(refusal).collect::<Vec<_>>(), ["run_active"; 2]);
    let winner = won[0].as_ref().unwrap();
    assert_eq!((&winner.session, winner.run_id == session.run_id), (&session.session, false));
    assert_eq!(world.journal(&session, "started").len(), 2);
}

async fn a_resume_never_becomes_a_new_conversation(world: &World) {
    let unknown = world.launch().resuming(NativeId::new("unknown"));
    assert_eq!(refusal(world.start(unknown).await), "provider_state_missing");
    let session = ended_session(world).await;
    let forgetful = world.launch().resuming(session.session.native_id.clone()).args(["--forgetful"]);
    assert!(world.start(forgetful).await.unwrap_err().to_string().contains("instead of"));
    assert_eq!(world.control.list().await.len(), 1);

    let contract = world.control.contract(&session.session.id).unwrap().unwrap();
    fs::remove_file(contract.native_state.as_ref().unwrap()).unwrap();
    assert_eq!(refusal(world.resume(&session).await), "provider_state_missing");
    no_process_is_left(world).await;
}

async fn a_retried_launch_gets_the_first_run(world: &World) {
    let launch = || world.start(world.launch().request_id(RequestId::new("launch")));
    let (first, second) = tokio::join!(launch(), launch());
    let first = first.unwrap();
    assert_eq!(first.processes, second.unwrap().processes);
    world.act(&first, Command::Terminate).await.unwrap();
    assert_eq!(launch().await.unwrap(), world.status(&first).await);
}

async fn a_launch_that_fails_says_why_and_leaves_no_process(world: &World) {
    let crashed = world.start(world.launch().args(["--crash"])).await.unwrap_err();
    assert_eq!(crashed.to_string(), "stand-in exited with status 7 before it was ready. It said:\nno such account");
    let stuck = world.start(world.launch().args(["--silent"]).start_timeout(Duration::from_millis(300))).await;
    assert!(stuck.unwrap_err().to_string().starts_with("stand-in was not ready after 300ms"));
    let nowhere = LaunchOptions::new(longhouse_core::ProviderId::new(ROLE), world.home.join("absent"));
    assert_eq!(refusal(world.start(nowhere).await), "workspace_missing");
    let homeless = world.start(world.launch().environment([("A", "b")])).await.unwrap_err();
    assert_eq!(homeless.to_string(), "the supervisor is gone: HOME is not set");
    no_process_is_left(world).await;
}

async fn a_missing_or_old_program_is_named(world: &World) {
    let launch = || world.start(world.launch().args(["--versioned"]));
    let install = |version: &str| {
        fs::write(world.home.join("agent"), format!("#!/bin/sh\necho asked >>asked\necho agent v{version}\n")).unwrap();
        fs::set_permissions(world.home.join("agent"), fs::Permissions::from_mode(0o755)).unwrap();
    };
    assert!(launch().await.unwrap_err().to_string().starts_with("`agent` is not on the PATH"));
    install("1.1.9");
    assert!(launch().await.unwrap_err().to_string().ends_with("is version 1.1.9; update it to 1.2.0 or later"));
    no_process_is_left(world).await;
    install("1.10.0");
    launch().await.unwrap();
    launch().await.unwrap();
    assert_eq!(fs::read_to_string(world.home.join("asked")).unwrap().lines().count(), 2, "a pass is remembered");
}

async fn a_hook_from_outside_the_run_is_not_heard(world: &World) {
    let session = world.started(&[]).await;
    fs::write(world.home.join("payload"), "heard").unwrap();
    for run in [session.run_id.as_str(), "absent"] {
        let mut hook = std::process::Command::new(std::env::current_exe().unwrap());
        hook.args(["__longhouse-hook", ROLE]).env("LONGHOUSE_RUN", state(&world.home).join("runs").join(run));
        let output = hook.stdin(Stdio::from(fs::File::open(world.home.join("payload")).unwrap())).output().unwrap();
        assert_eq!((output.status.success(), &output.stdout[..]), (true, &b"{}\n"[..]));
    }
    assert_eq!(world.status(&session).await.phase, Phase::Idle);
}
