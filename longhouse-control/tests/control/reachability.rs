//! A supervisor that is stopped is named at once, and one whose files are gone stays within reach.

use std::fs;
use std::time::{Duration, Instant};

use longhouse_control::{Control, Error, Liveness, ProcessIdentity, RunStatus, Until};
use longhouse_core::control::{Binding, Command, Connection, FailureCause, Receipt, TurnOutcome};
use longhouse_core::{Environment, ErrorCode, MachineId};
use rustix::process::{Pid, Signal, kill_process};

use crate::stand_in::registry;
use crate::world::{TIMEOUT, World, eventually, gone, kill, refusal, state};

crate::trials![
    a_stopped_supervisor_is_named_at_once_and_holds_up_nothing,
    a_session_outlives_its_data_folder_under_both_of_its_ids,
    a_restored_backup_does_not_make_a_session_forget_its_requests,
    a_turn_that_its_process_does_not_survive_has_failed,
];

async fn signal(process: &ProcessIdentity, signal: Signal) {
    kill_process(Pid::from_raw(process.pid.try_into().unwrap()).unwrap(), signal).unwrap();
    eventually("the signal has its effect", || process.is_stopped() == (signal == Signal::STOP)).await;
}

async fn reachable(control: &Control, session: &RunStatus) -> RunStatus {
    let started = Instant::now();
    loop {
        match control.status(&session.session.id).await {
            Ok(Some(status)) if status.connection == Connection::Connected => return status,
            other => assert!(started.elapsed() < TIMEOUT, "{other:?}"),
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

async fn a_stopped_supervisor_is_named_at_once_and_holds_up_nothing(world: &World) {
    let session = world.started(&[]).await;
    let named = format!("process {}, is stopped", session.supervisor.pid);
    signal(&session.supervisor, Signal::STOP).await;

    let began = Instant::now();
    assert!(world.status(&session).await.note.unwrap().contains(&named));
    let refused = world.send(&session, "hello").await.unwrap_err();
    assert!(refused.code() == Some(&ErrorCode::ProcessStopped) && refused.to_string().contains(&named), "{refused}");
    let waited = world.control.wait(&session.session.id, &[Until::Idle], Some(Duration::from_millis(100))).await;
    assert!(matches!(&waited, Err(Error::TimedOut(why)) if why.contains(&named)), "{waited:?}");
    assert!(began.elapsed() < Duration::from_secs(7), "a supervisor that is only slow gets eight seconds");

    signal(&session.supervisor, Signal::CONT).await;
    world.send(&session, "next").await.unwrap();
    assert_eq!(world.heard(&session), ["next"], "the refused send was not left in the socket");

    signal(&session.supervisor, Signal::STOP).await;
    assert_eq!(world.act(&session, Command::Terminate).await.unwrap().state, Receipt::Delivered);
    assert_eq!([&session.supervisor, &session.processes[0]].map(ProcessIdentity::liveness), [Liveness::Gone; 2]);
}

async fn a_session_outlives_its_data_folder_under_both_of_its_ids(world: &World) {
    let session = world.started(&[]).await;
    world.send(&session, "before").await.unwrap();
    world.wait(&session, Until::Idle).await;
    let folder = state(&world.home);
    fs::remove_dir_all(&folder).unwrap();

    // A new data folder has a new machine id.
    let machine = MachineId::new("anew");
    let control = Control::new(&folder, machine.clone(), &registry(&Environment::new(&world.home))).unwrap();
    let id = reachable(&control, &session).await.session.id;
    assert_eq!(id, Binding::new(&machine, session.session.provider.clone(), session.session.native_id.clone()).id);
    assert_eq!(control.list().await.iter().map(|status| &status.session.id).collect::<Vec<_>>(), [&id]);
    assert_eq!(refusal(world.resume(&session).await), "run_active");
    control.act(&id, Command::Send("after".into()), None).await.unwrap();
    assert_eq!(world.journal(&session, "claimed").len(), 2, "the journal is whole");
    control.act(&id, Command::Terminate, None).await.unwrap();
    gone(&session.supervisor).await;

    longhouse_control::forget_runs(&folder, &machine, &[id]).unwrap();
    assert_eq!((control.list().await.len(), world.journal_path(&session).exists()), (0, false));
}

async fn a_restored_backup_does_not_make_a_session_forget_its_requests(world: &World) {
    let session = world.started(&[]).await;
    let folder = state(&world.home);
    let backup = world.home.join("backup");
    let copy = std::process::Command::new("cp").arg("-R").args([&folder, &backup]).status().unwrap();
    assert!(copy.success() || cfg!(target_os = "macos"), "only there is a socket not copied");
    world.send(&session, "once").await.unwrap();
    world.wait(&session, Until::Idle).await;
    fs::rename(&folder, world.home.join("replaced")).unwrap();
    fs::rename(&backup, &folder).unwrap();

    reachable(&world.control, &session).await;
    assert_eq!(world.send(&session, "once").await.unwrap().state, Receipt::Delivered);
    world.send(&session, "next").await.unwrap();
    assert_eq!(world.heard(&session), ["once", "next"]);
}

async fn a_turn_that_its_process_does_not_survive_has_failed(world: &World) {
    for kills_supervisor in [false, true] {
        let session = world.started(&[]).await;
        world.send(&session, "hold").await.unwrap();
        assert_eq!(world.status(&session).await.last_turn, None);
        kill(if kills_supervisor { &session.supervisor } else { &session.processes[0] }).await;
        let turn = world.wait(&session, Until::Ended).await.last_turn.unwrap();
        assert_eq!((turn.outcome, turn.cause), (TurnOutcome::Failed, Some(FailureCause::ProcessEnded)));
        assert_eq!(world.resume(&session).await.unwrap().last_turn, Some(turn), "a resume is no turn");
    }
}
