//! Preparing a resume: its refusals, in their order.

use std::fs;

use serde_json::json;

use super::recorded::Recorded;
use super::{block_on, service};
use crate::transcript::Transcript;
use crate::world::{World, files_under, text};

fn reason(world: &World, id: &str) -> String {
    let prepared = block_on(service(world).check_resume(id)).unwrap();
    assert!(!prepared.available && prepared.argv.is_none() && prepared.message.is_some());
    prepared.reason.unwrap().to_string()
}

#[test]
fn it_gives_the_command_and_changes_nothing() {
    let world = World::new();
    let session = Recorded::new(&world);
    let records = || files_under(&world.data_folder().join("control"));
    let before = records();

    let prepared = block_on(service(&world).check_resume(&session.id)).unwrap();

    assert_eq!(prepared.command, Some(format!("cd {} && longhouse resume {}", world.path("shop"), session.id)));
    assert_eq!((prepared.available, prepared.reason, records()), (true, None, before));
}

#[test]
fn a_run_that_is_unknown_may_be_continued_and_stays_unknown() {
    let world = World::new();
    let session = Recorded::new(&world);
    session.amend(|record| record["supervisor"] = json!(super::this_process()));

    assert!(block_on(service(&world).check_resume(&session.id)).unwrap().available);
    assert_eq!(world.json(&["status", &session.id])["run"], "unknown");
}

/// Each fault is added to those before it, so each refusal is seen to outrank the earlier ones.
#[test]
fn the_first_refusal_that_applies_is_given() {
    let world = World::new();
    let session = Recorded::new(&world);
    let after = |fault: &dyn Fn()| {
        fault();
        reason(&world, &session.id)
    };
    let other = "7f3a0000-0000-4000-8000-000000000002";
    let other_file = world.path(Transcript::new(other).prompt("Another").save(&world).path());

    let misbind = || session.amend(|record| record["contract"]["session"]["native_id"] = other.into());
    assert_eq!(after(&misbind), "identity_mismatch");
    assert_eq!(after(&|| fs::remove_dir_all(world.path("shop")).unwrap()), "workspace_missing");
    assert_eq!(after(&|| fs::remove_file(&other_file).unwrap()), "provider_state_missing");
    assert_eq!(after(&|| fs::remove_file(world.path("bin/claude")).unwrap()), "provider_incompatible");
    assert_eq!(after(&|| world.write(session.record_path(), "{")), "contract_invalid");
    assert_eq!(after(&|| fs::remove_file(session.record_path()).unwrap()), "contract_missing");
    let run_by_hand = || super::register(&world, &session.transcript.id, "idle", super::this_process().started);
    assert_eq!(after(&run_by_hand), "run_active");
    let as_console = || world.database().execute_batch("UPDATE sessions SET mode = 'console'").unwrap();
    assert_eq!(after(&as_console), "not_helm");
}

#[test]
fn a_shadow_session_is_not_helm_and_a_provider_may_have_no_helm_resume() {
    let world = World::new().with_fixture("antigravity/plain");
    let id = text(&world.sessions()[0]["id"]);
    assert_eq!(reason(&world, &id), "not_helm");
    world.database().execute("UPDATE sessions SET mode = 'helm'", []).unwrap();
    assert_eq!(reason(&world, &id), "unsupported");
}
