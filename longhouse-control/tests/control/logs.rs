//! What a supervisor logs.

use std::fs;

use longhouse_control::{LaunchOptions, Until};
use longhouse_core::control::Command;

use crate::world::{World, gone};

crate::trials![the_log_has_each_step_and_no_text, more_is_logged_on_request];

/// The log of a session that is sent a prompt, refuses an interrupt and is terminated.
async fn log_of(world: &World, launch: LaunchOptions) -> String {
    let session = world.start(launch).await.unwrap();
    world.act(&session, Command::Send("a secret prompt".into())).await.unwrap();
    world.wait(&session, Until::Idle).await;
    world.act(&session, Command::Interrupt).await.unwrap_err();
    world.act(&session, Command::Terminate).await.unwrap();
    gone(&session.supervisor).await;
    fs::read_to_string(world.run_folder(&session).join("log")).unwrap()
}

async fn the_log_has_each_step_and_no_text(world: &World) {
    let log = log_of(world, world.launch()).await;
    let mut rest = log.as_str();
    for step in [
        "INFO supervisor started provider=stand-in",
        "session bound",
        "session ready",
        "action=Send",
        "outcome=Delivered",
        "action=Interrupt",
        "outcome=Refused(no_active_turn)",
        "run ended end=Terminated",
    ] {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("{step} is missing or out of order in:\n{log}")).1;
    }
    assert!(!log.contains("secret") && !log.contains("DEBUG"), "{log}");
}

async fn more_is_logged_on_request(world: &World) {
    let launch = world.launch().environment([("HOME", world.home.as_str()), ("LONGHOUSE_LOG", "debug")]);
    let log = log_of(world, launch).await;
    assert!(log.contains("DEBUG phase changed") && !log.contains("secret"), "{log}");
}
