//! What the harness found.

use std::fs;
use std::process::Stdio;

use super::mishaps::read_only;
use crate::transcript::Transcript;
use crate::world::{World, wait_until};

#[test]
#[ignore = "needs setpriv"]
fn a_read_only_archive_or_backup_answers_and_says_why_it_takes_nothing_in() {
    let world = World::new();
    Transcript::new("old").prompt("kept").save(&world);
    world.run(&["backup", "copy"]);
    Transcript::new("new").prompt("added").save(&world);
    let check = || {
        let (listing, warns) = read_only(&world, &["sessions"]);
        assert!(listing.code == Some(0) && listing.stdout.contains("kept") && warns, "{listing:?}");
        assert_eq!(read_only(&world, &["verify"]).0.code, Some(0));
        assert_eq!(read_only(&world, &["rebuild"]).0.code, Some(1));
    };
    check();
    fs::remove_dir_all(world.data_folder()).unwrap();
    fs::rename(world.path("copy"), world.data_folder()).unwrap();
    check();
}

#[test]
#[ignore = "needs setpriv"]
fn a_read_only_log_that_has_only_its_header_is_no_obstacle() {
    let world = World::new();
    Transcript::new("old").prompt("kept").save(&world);
    world.run(&["sync"]);
    let [log, index] = ["archive.db-wal", "archive.db-shm"].map(|name| world.data_folder().join(name));
    let writer = world.database();
    writer.execute("UPDATE machines SET name = 'another'", []).unwrap();
    let (log_bytes, index_bytes) = (fs::read(&log).unwrap(), fs::read(&index).unwrap());
    drop(writer);
    world.write(log, &log_bytes[..32]);
    world.write(index, index_bytes);

    assert!(read_only(&world, &["sessions"]).0.stdout.contains("kept"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_new_archive_waits_for_a_rival_that_is_clearing_up_after_a_kill() {
    let world = World::new();
    world.write(world.data_folder().join("archive.db"), "");
    let rival = world.database();
    rival.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut sync = world.command(&["sync"]).stdout(Stdio::null()).spawn().unwrap();
    let status = format!("/proc/{}/status", sync.id());
    let pauses = || {
        let status = fs::read_to_string(&status).ok()?;
        status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse().ok())
    };
    wait_until("it waits, or has given up", || pauses() > Some(50) || sync.try_wait().unwrap().is_some());
    drop(rival);
    assert!(sync.wait().unwrap().success());
}

#[test]
fn a_row_that_has_vanished_leads_to_salvage() {
    let world = World::new();
    Transcript::new("old").prompt("kept").save(&world);
    world.run(&["sync"]);
    world.database().execute_batch("PRAGMA foreign_keys = OFF; DELETE FROM machines").unwrap();
    let ran = world.attempt(&["--no-sync", "search", "kept"]);
    assert!(ran.code == Some(1) && ran.stderr.contains("has gone") && ran.stderr.contains("salvage"), "{ran:?}");
}
