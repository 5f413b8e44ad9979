//! The wall, control, repairs, health and notifications.

mod clock;
mod doctor;
mod health;
mod json_errors;
mod launchers;
pub(crate) mod notifications;
mod owner;
mod preparation;
pub(crate) mod recorded;
mod repair;
mod shadow;
mod stopped_writer;
mod stops;
mod waits;

use longhouse_agent::{Machine, Service};
use longhouse_control::ProcessIdentity;
use longhouse_core::Environment;
use serde_json::json;

use crate::world::{Ran, World};

/// The service layer that a host would route to. It has caught up.
fn service(world: &World) -> Service {
    world.run(&["sync"]);
    let user = Environment::new(world.home());
    let machine = Machine::new(user.clone(), longhouse_providers::registry(&user)).unwrap();
    Service::new(machine).unwrap()
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

fn this_process() -> ProcessIdentity {
    ProcessIdentity::of(std::process::id()).unwrap()
}

/// Enters this process in Claude Code's registry, as one that runs `session`.
fn register(world: &World, session: &str, status: &str, started: u64) {
    let entry = json!({ "sessionId": session, "status": status, "procStart": started.to_string() });
    world.write(".claude/sessions/draft", entry.to_string());
    let path = world.path(format!(".claude/sessions/{}.json", std::process::id()));
    std::fs::rename(world.path(".claude/sessions/draft"), path).unwrap();
}

#[track_caller]
fn assert_refused(ran: &Ran, code: &str) {
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(3), ""), "{}", ran.stderr);
    assert!(ran.stderr.contains(&format!("[{code}]")), "{}", ran.stderr);
}
