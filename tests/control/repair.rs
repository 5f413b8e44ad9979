//! `repair interactions`. The rules themselves are tested with the ledger.

use serde_json::{Value, json};

use super::recorded::{LONG_AGO, Recorded};
use crate::world::{World, files_under};

const EXIT: &str = "2026-03-01T12:00:00Z";

fn repair(world: &World, flags: &[&str]) -> Value {
    world.json(&[&["repair", "interactions"], flags].concat())
}

fn nothing() -> Value {
    json!({ "dry_run": false, "interactions": [], "runs": [], "skipped": [] })
}

#[test]
fn a_preview_lists_what_applying_does_and_a_second_application_does_nothing() {
    let world = World::new();
    let session = Recorded::new(&world);
    session.ask("w1", "make", None);
    session.note_at(EXIT, json!({ "type": "ended", "end": { "reason": "exited", "code": 2 } }));
    let (listed, records) = (world.sessions(), || files_under(&world.data_folder().join("control")));
    let before = (records(), files_under(&world.path(".claude")));
    let mut expected = json!({
        "dry_run": true,
        "interactions": [{ "session_id": session.id, "interaction_id": "w1", "reason": "execution_ended" }],
        "runs": [{ "session_id": session.id, "run_id": "r1", "ended_at": EXIT }],
        "skipped": [],
    });

    assert_eq!(repair(&world, &[]), expected);
    assert_eq!(records(), before.0);
    expected["dry_run"] = false.into();
    assert_eq!(repair(&world, &["--apply"]), expected);
    assert_eq!(repair(&world, &["--apply"]), nothing());

    assert_eq!(world.json(&["status", &session.id])["end"], json!({ "reason": "exited", "code": 2 }));
    assert_eq!((world.sessions(), files_under(&world.path(".claude"))), (listed, before.1));
}

#[test]
fn a_run_whose_processes_are_verified_gone_is_closed_as_lost() {
    let world = World::new();
    let session = Recorded::new(&world);
    session.ask("w1", "make", None);

    let report = repair(&world, &["--apply", &session.id]);

    assert_eq!(
        json!([report["runs"][0]["run_id"], report["interactions"][0]["reason"]]),
        json!(["r1", "execution_ended"])
    );
    assert_eq!(repair(&world, &["--apply"]), nothing());
}

#[test]
fn a_lost_supervisor_ends_nothing_and_only_a_deadline_expires() {
    let world = World::new();
    let session = Recorded::new(&world).alive(false);
    session.ask("patient", "make", None);
    session.ask("late", "make", Some(EXIT));

    let report = repair(&world, &["--apply"]);

    assert_eq!(
        report["interactions"],
        json!([{ "session_id": session.id, "interaction_id": "late", "reason": "deadline" }])
    );
    let status = world.json(&["status", &session.id]);
    assert_eq!(json!([report["runs"], status["run"], status["waits"][0]["id"]]), json!([[], "running", "patient"]));
}

#[test]
fn a_live_supervisors_journal_is_left_to_it() {
    let world = World::new();
    let session = Recorded::new(&world).alive(true);
    session.ask("late", "make", Some(EXIT));
    let before = std::fs::read(session.journal_path()).unwrap();

    assert_eq!(
        repair(&world, &["--apply"])["skipped"],
        json!([{ "session_id": session.id, "reason": "owner_active" }])
    );
    assert_eq!(std::fs::read(session.journal_path()).unwrap(), before);
}

#[test]
fn an_exit_that_no_run_or_several_could_own_changes_nothing() {
    for (at, reason) in [("2026-03-01T09:00:00Z", "unmatched"), (EXIT, "ambiguous")] {
        let world = World::new();
        let session = Recorded::new(&world).alive(false);
        session.note_at(
            LONG_AGO,
            json!({ "type": "started", "run": "r0", "provider": "claude", "native_id": "n", "cwd": "/" }),
        );
        session.note_at(at, json!({ "type": "ended", "run": null, "end": { "reason": "lost" } }));
        let mut expected = nothing();
        expected["skipped"] = json!([{ "session_id": session.id, "reason": reason }]);
        assert_eq!(repair(&world, &["--apply"]), expected);
    }
}
