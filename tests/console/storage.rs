//! Turns in an excluded folder, with a damaged archive and on a full disk.

use std::fs;

use serde_json::json;

use super::faults::{Bench, HELD};
use super::report;
use crate::host::served::{Served, token};
use crate::world::{World, files_under, list, text};

#[test]
fn nothing_that_is_said_in_an_excluded_folder_stays() {
    let bench = Bench::new();
    bench.0.configure("exclude = ['~']");
    let prompt = "init; echo wombat >&2; done_ wombat";
    let first = report(bench.first(prompt), "completed");
    assert_eq!(first["reply"], "wombat");
    let failing = ["run", "init; echo wombat >&2; exit 1", "--session", &text(&first["session"]["id"])];
    assert!(text(&report(bench.start(&failing), "failed")["cause"]).contains("wombat"));

    for (path, bytes) in files_under(&bench.0.data_folder()) {
        assert!(!path.starts_with("control/journals") && !String::from_utf8_lossy(&bytes).contains("wombat"), "{path}");
    }
    assert_eq!(report(bench.first(prompt), "completed")["reply"], json!(null));
    assert_eq!(bench.heard().len(), 2, "the request id is still taken");
}

#[test]
fn excluding_a_folder_later_discards_the_output_of_its_turns_alone() {
    let bench = Bench::new();
    report(bench.first("init; done_ wombat"), "completed");
    let is_kept = || {
        bench.0.run(&["sync"]);
        let files = files_under(&bench.0.data_folder().join("control"));
        files.values().any(|bytes| String::from_utf8_lossy(bytes).contains("wombat"))
    };
    bench.0.configure("exclude = ['~/elsewhere']");
    assert!(is_kept());
    // As after a week.
    let turns = bench.0.data_folder().join("control/turns");
    let output = files_under(&turns).into_keys().find(|path| path.ends_with("output")).unwrap();
    fs::remove_file(turns.join(output)).unwrap();
    bench.0.configure("exclude = ['~']");
    assert!(!is_kept());
}

/// Overwrites the archive from this byte on.
fn damage(world: &World, from: usize) {
    world.database().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let path = world.data_folder().join("archive.db");
    let mut bytes = fs::read(&path).unwrap();
    bytes[from..].fill(0xa5);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_turn_is_seen_and_stopped_with_a_damaged_archive() {
    for (from, stop) in [(0, "interrupt"), (16384, "terminate")] {
        let bench = Bench::new();
        let (mut caller, status) = bench.held(HELD);
        let id = text(&status["session"]["id"]);
        damage(&bench.0, from);

        let wall = bench.0.run(&["wall"]);
        assert!(wall.stdout.contains(&id[..8]) && wall.stderr.contains("damaged"), "{wall:?}");
        assert_eq!(bench.0.json(&[stop, &id[..8]])["state"], "delivered");
        caller.wait().unwrap();
        assert_eq!(bench.0.json(&["wall"]), json!([]));
    }
}

#[test]
fn a_host_shows_and_stops_a_turn_with_a_damaged_archive() {
    let bench = Bench::new();
    let (mut caller, status) = bench.held(HELD);
    let served = Served::start(&bench.0);
    let owner = served.caller(&token(&bench.0, "owner"));
    damage(&bench.0, 16384);

    let [row] = list(owner.get("/api/wall").json()).try_into().unwrap();
    assert!(row["session"]["id"] == status["session"]["id"] && text(&row["note"]).contains("damaged"), "{row}");
    let receipt = owner.post(&format!("/api/sessions/{}/terminate", text(&row["session"]["id"])), "{}");
    assert_eq!(receipt.json()["state"], "delivered");
    caller.wait().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs user namespaces"]
fn a_turn_is_stopped_on_a_full_disk() {
    for (stop, has_inodes) in [("interrupt", true), ("terminate", false)] {
        let bench = Bench::new();
        let disk = crate::storage::full_disk::SmallDisk::at(&bench.0.data_folder());
        let json = |args: &[&str]| disk.json(bench.command(), args);
        let mut caller = super::start(disk.enter(&bench.command()), &["run", HELD, "--provider", "claude"]);
        crate::world::wait_until("the turn runs", || !list(json(&["sessions"])).is_empty());
        let [status] = list(json(&["wall"])).try_into().unwrap();
        disk.fill();
        if !has_inodes {
            disk.use_up_inodes();
        }

        assert_eq!(json(&[stop, &text(&status["session"]["id"])])["state"], "delivered");
        let process: longhouse_control::ProcessIdentity =
            serde_json::from_value(status["processes"][0].clone()).unwrap();
        assert_eq!(process.liveness(), longhouse_control::Liveness::Gone);
        caller.wait().unwrap();
    }
}
