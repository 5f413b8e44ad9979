//! Commands to a healthy session.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use longhouse_control::{Error, Liveness, Until, with_journals};
use longhouse_core::control::{Command, End, MAX_TEXT_BYTES, Mode, Phase, Receipt, RunState};
use longhouse_core::{ErrorCode, MemoryStore, Provider, Registry, RequestId, SessionId};
use serde_json::json;

use crate::stand_in::NoRecords;
use crate::world::{World, gone, refusal, state};

crate::trials![
    a_session_is_sent_to_interrupted_and_terminated,
    a_refusal_reaches_nothing_and_frees_its_request_id,
    one_request_id_runs_once_even_at_the_same_time,
    the_first_answer_wins,
    a_wait_ends_with_its_run,
    a_command_to_a_session_that_moved_names_the_new_one,
    the_journal_gives_an_archive_the_mode,
    state_is_private,
];

async fn a_session_is_sent_to_interrupted_and_terminated(world: &World) {
    let session = world.started(&[]).await;
    assert_eq!(world.send(&session, "hold").await.unwrap().state, Receipt::Delivered);
    let waited = world.control.wait(&session.session.id, &[Until::Idle], Some(Duration::ZERO)).await;
    assert!(matches!(waited, Err(Error::TimedOut(_))));
    world.act(&session, Command::Interrupt).await.unwrap();
    world.wait(&session, Until::Idle).await;
    assert_eq!(world.heard(&session), ["hold", "stop"]);

    assert_eq!(world.act(&session, Command::Terminate).await.unwrap().state, Receipt::Delivered);
    assert_eq!(session.processes[0].liveness(), Liveness::Gone);
    let ended = world.status(&session).await;
    assert_eq!((ended.run, ended.phase, ended.end), (RunState::Ended, Phase::Unknown, Some(End::Terminated)));
    assert_eq!(refusal(world.control.wait(&session.session.id, &[Until::Idle], None).await), "ended");
    gone(&session.supervisor).await;
}

async fn a_refusal_reaches_nothing_and_frees_its_request_id(world: &World) {
    let session = world.started(&[]).await;
    for stranger in ["0123", "../runs"] {
        assert_eq!(refusal(world.control.act(&SessionId::new(stranger), Command::Interrupt, None).await), "not_owned");
    }
    for (command, code) in [
        (Command::Interrupt, "no_active_turn"),
        (Command::Steer("left".into()), "unsupported"),
        (Command::Send(" ".into()), "empty_text"),
        (Command::Send("x".repeat(MAX_TEXT_BYTES + 1)), "text_too_long"),
        (Command::Send("risky".into()), "unsafe_input"),
    ] {
        assert_eq!(refusal(world.control.act(&session.session.id, command, Some(RequestId::new("hold"))).await), code);
    }
    world.send(&session, "hold").await.unwrap();
    assert_eq!(refusal(world.send(&session, "second").await), "busy");
    assert_eq!(json!(world.status(&session).await)["actions"]["send"]["code"], "busy");
    assert_eq!(world.heard(&session), ["hold"]);
}

async fn one_request_id_runs_once_even_at_the_same_time(world: &World) {
    let session = world.started(&[]).await;
    let (first, second) = tokio::join!(world.send(&session, "once"), world.send(&session, "once"));
    let first = first.unwrap();
    assert_eq!((first.state, &first), (Receipt::Delivered, &second.unwrap()));
    let other = world.control.act(&session.session.id, Command::Send("other".into()), Some(first.request_id.clone()));
    assert_eq!(refusal(other.await), "request_conflict");

    let terminate = || world.control.act(&session.session.id, Command::Terminate, Some(RequestId::new("end")));
    terminate().await.unwrap();
    assert_eq!(world.send(&session, "once").await.unwrap(), first);
    world.resume(&session).await.unwrap();
    assert_eq!(world.send(&session, "once").await.unwrap(), first);
    terminate().await.unwrap();
    assert_eq!(world.status(&session).await.run, RunState::Running, "a retried terminate spares the next run");
    assert_eq!(world.heard(&session), ["once"]);
}

async fn the_first_answer_wins(world: &World) {
    let session = world.started(&[]).await;
    world.send(&session, "ask").await.unwrap();
    let wait = world.wait(&session, Until::Blocked).await.waits.remove(0);
    assert_eq!(wait.prompt, "rm -r build");
    assert_eq!(refusal(world.send(&session, "yes").await), "blocked");
    world.act(&session, Command::Deny { wait: wait.id.clone(), reason: None }).await.unwrap();
    assert_eq!(refusal(world.act(&session, Command::Allow { wait: wait.id }).await), "not_pending");
    assert_eq!(world.wait(&session, Until::Idle).await.waits, []);
    assert_eq!(world.heard(&session), ["ask", "denied"]);
    assert_eq!(world.journal(&session, "settled")[0]["outcome"], "rejected");
}

async fn a_wait_ends_with_its_run(world: &World) {
    let session = world.started(&[]).await;
    world.send(&session, "ask").await.unwrap();
    world.wait(&session, Until::Blocked).await;
    world.act(&session, Command::Terminate).await.unwrap();
    assert_eq!(world.status(&session).await.waits, []);
    assert_eq!(world.journal(&session, "settled")[0]["outcome"], json!({"expired": "execution_ended"}));
}

async fn a_command_to_a_session_that_moved_names_the_new_one(world: &World) {
    let old = world.started(&[]).await;
    world.send(&old, "move next").await.unwrap();
    world.wait(&old, Until::Ended).await;
    let new = world.control.list().await.remove(0);
    assert_eq!((new.session.native_id.as_str(), &new.processes), ("next", &old.processes));
    for command in [Command::Send("late".into()), Command::Terminate] {
        let error = world.act(&old, command).await.unwrap_err();
        assert!(
            error.code() == Some(&ErrorCode::Moved) && error.to_string().contains(new.session.id.as_str()),
            "{error}"
        );
    }
    world.wait(&new, Until::Idle).await;
    world.send(&new, "here").await.unwrap();
    assert_eq!(world.heard(&new), ["here"]);
    assert_ne!(world.resume(&old).await.unwrap().processes, new.processes);
}

async fn the_journal_gives_an_archive_the_mode(world: &World) {
    let session = world.started(&[]).await;
    let mut registry = Registry::default();
    registry.add(Provider::new(session.session.provider.clone(), NoRecords));
    let registry = with_journals(&registry, &state(&world.home));
    let provider = registry.get(&session.session.provider).unwrap();
    let source = provider.source().unwrap();
    let mut kept = MemoryStore::default();
    for found in source.discover().sources {
        source.read(&found.path, None, &mut kept).unwrap();
    }
    let summary = kept.render(provider).remove(0).summary;
    assert_eq!((summary.native_id, summary.managed_as), (session.session.native_id, Some(Mode::Helm)));
    assert_eq!(summary.cwd.unwrap(), world.home.as_str());
}

async fn state_is_private(world: &World) {
    let session = world.started(&[]).await;
    world.send(&session, "hello").await.unwrap();
    let mut unseen = vec![state(&world.home)];
    let mut names = Vec::new();
    while let Some(path) = unseen.pop() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
        unseen.extend(path.read_dir_utf8().into_iter().flatten().map(|entry| entry.unwrap().into_path()));
        names.extend(path.file_name().map(str::to_owned));
    }
    assert!(names.iter().any(|name| name == "control.sock"));
}
