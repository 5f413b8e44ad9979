//! Checking a resume: it agrees with the resume itself, whoever started the session.

use std::fs;

use longhouse_agent::service::ResumeCheck;
use longhouse_agent::{Machine, Service};
use serde_json::json;

use super::block_on;
use super::recorded::Recorded;
use crate::providers::install;
use crate::transcript::Transcript;
use crate::world::{World, files_under};

/// With `~/bin` as the `PATH`.
fn check(world: &World, id: &str) -> ResumeCheck {
    let environment = world.environment().with("PATH", world.path("bin"));
    let machine = Machine::new(environment.clone(), longhouse::registry(&environment)).unwrap();
    block_on(Service::new(machine).unwrap().check_resume(id)).unwrap()
}

fn recorded(world: &World) -> Recorded<'_> {
    let session = Recorded::new(world);
    install(world, "bin/claude", "exit 1");
    session
}

#[test]
fn it_gives_the_command_and_changes_nothing() {
    let world = World::new();
    let session = recorded(&world);
    let records = || files_under(&world.data_folder().join("control"));
    let before = records();

    let checked = check(&world, &session.id);

    assert_eq!(checked.command, Some(format!("cd {} && longhouse resume {}", world.path("shop"), session.id)));
    assert_eq!((checked.available, checked.restores, checked.reason, records()), (true, false, None, before));
}

#[test]
fn a_run_that_is_unknown_may_be_continued_and_stays_unknown() {
    let world = World::new();
    let session = recorded(&world);
    session.amend(|record| record["supervisor"] = json!(super::this_process()));

    assert!(check(&world, &session.id).available);
    assert_eq!(world.json(&["status", &session.id])["run"], "unknown");
}

/// Each fault is added to those before it, so each refusal is seen to outrank the earlier ones.
#[test]
fn the_first_refusal_that_applies_is_given() {
    let world = World::new();
    let session = recorded(&world);
    let after = |fault: &dyn Fn()| {
        fault();
        let checked = check(&world, &session.id);
        assert!(!checked.available && checked.argv.is_none() && checked.message.is_some());
        checked.reason.unwrap().to_string()
    };
    assert_eq!(after(&|| fs::remove_file(world.path("bin/claude")).unwrap()), "provider_incompatible");
    assert_eq!(after(&|| fs::remove_dir_all(world.path("shop")).unwrap()), "workspace_missing");
    assert_eq!(after(&|| world.write(session.record_path(), "{")), "contract_invalid");
    let run_by_hand = || super::register(&world, &session.transcript.id, "idle", super::this_process().started);
    assert_eq!(after(&run_by_hand), "run_active");
}

#[test]
fn a_shadow_session_that_its_provider_deleted_can_go_on_and_is_not_yet_restored() {
    let world = World::new();
    install(&world, "bin/claude", "exit 1");
    let id = "7f3a0000-0000-4000-8000-000000000002";
    let file = world.path(Transcript::new(id).in_folder(world.home().as_str()).prompt("Another").save(&world).path());
    world.run(&["sync"]);
    fs::remove_file(&file).unwrap();
    world.run(&["sync"]);

    let checked = check(&world, id);

    assert_eq!((checked.available, checked.restores, checked.needs_terminal), (true, true, false));
    assert!(files_under(&world.path(".claude")).is_empty());
}

#[test]
fn a_provider_may_have_no_helm_resume() {
    let world = World::new().with_fixture("antigravity/plain");
    assert!(check(&world, world.sessions()[0]["id"].as_str().unwrap()).needs_terminal);
}
