//! Forgetting removes all of a session, or nothing.

use longhouse_control::Until;
use longhouse_core::control::Command;

use crate::world::{World, gone, kill, refusal};

crate::trials![
    one_running_session_keeps_all_from_being_forgotten,
    a_lost_run_is_forgotten_once_its_processes_are_gone,
    a_run_that_moved_on_keeps_its_folder,
];

async fn one_running_session_keeps_all_from_being_forgotten(world: &World) {
    let ended = world.started(&[]).await;
    let running = world.started(&[]).await;
    world.act(&ended, Command::Terminate).await.unwrap();
    let files = [&ended, &running].map(|session| [world.journal_path(session), world.run_folder(session)]).concat();

    let error = world.forget(&[&ended, &running]).unwrap_err();
    assert_eq!(error.to_string(), format!("session {} is running; end it first", running.session.id));
    assert_eq!(refusal::<()>(Err(error)), "run_active");
    assert!(files.iter().all(|file| file.exists()));

    world.act(&running, Command::Terminate).await.unwrap();
    world.forget(&[&ended, &running, &ended]).unwrap();
    assert!(files.iter().all(|file| !file.exists()));
    assert_eq!(world.control.list().await, []);
    assert_eq!(world.forget(&[&ended]), Ok(()), "a session that is not on record is passed over");
}

async fn a_lost_run_is_forgotten_once_its_processes_are_gone(world: &World) {
    let session = world.started(&["--server"]).await;
    let server = world.server().await;
    kill(&session.supervisor).await;
    assert_eq!(refusal(world.forget(&[&session])), "run_active");

    kill(&server).await;
    for process in &session.processes {
        gone(process).await;
    }
    world.forget(&[&session]).unwrap();
    assert!(!world.run_folder(&session).exists() && !world.journal_path(&session).exists());
}

async fn a_run_that_moved_on_keeps_its_folder(world: &World) {
    let old = world.started(&[]).await;
    world.send(&old, "move next").await.unwrap();
    world.wait(&old, Until::Ended).await;
    world.forget(&[&old]).unwrap();

    let left = world.control.list().await;
    assert_eq!(left.iter().map(|status| status.session.native_id.as_str()).collect::<Vec<_>>(), ["next"]);
    world.wait(&left[0], Until::Idle).await;
    world.send(&left[0], "still here").await.unwrap();
}
