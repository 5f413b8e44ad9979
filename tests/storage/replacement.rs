//! An archive that is restored or deleted while `watch` or `serve` has it open.

use std::fs::{self, File};

use crate::host::served::SERVE;
use crate::transcript::Transcript;
use crate::watch::{Watching, wait_for_log};
use crate::world::{World, list, wait_until};

/// Runs `script` in a shell while `command` runs, which must then stop with an error and leave a sound archive.
/// `$D` is the data folder, `backup` has a backup and `plain.db` a plain copy, both from before the session "later".
fn stops_loudly(command: &[&str], script: &str) {
    let world = World::new();
    Transcript::new("early").prompt("narwhal").save(&world);
    world.run(&["backup", "backup"]);
    fs::copy(world.data_folder().join("archive.db"), world.path("plain.db")).unwrap();
    let log = File::create(world.path("watch.log")).unwrap();
    let mut running = Watching(world.command(command).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    wait_for_log(&world, "{");
    Transcript::new("later").prompt("ocelot").save(&world);
    wait_until("it is imported", || !list(world.json(&["search", "--no-sync", "ocelot"])).is_empty());

    let mut shell = world.program("/bin/sh");
    assert!(shell.args(["-ec", script]).env("D", world.data_folder()).status().unwrap().success());
    wait_until(script, || running.0.try_wait().unwrap().is_some());
    assert_eq!(running.0.wait().unwrap().code(), Some(1));
    wait_for_log(&world, "was deleted or replaced while it was open");

    if script.contains("archive.db") {
        assert_eq!(list(world.json(&["sessions", "--no-sync"])).len(), 1, "the old log was applied: {script}");
    }
    world.run(&["verify"]);
    assert_eq!([world.found("narwhal"), world.found("ocelot")], [["early"], ["later"]], "{script}");
}

const RESTORES: [&str; 6] = [
    r#"rm -r "$D""#,
    r#"mv "$D" old && mv backup "$D""#,
    r#"rm "$D"/archive.db* && cp backup/archive.db "$D""#,
    r#"mv backup/archive.db "$D""#,
    r#"cp backup/archive.db "$D""#,
    r#"mv plain.db "$D"/archive.db"#,
];

#[test]
fn watch_stops_loudly_when_its_archive_is_replaced() {
    RESTORES.iter().for_each(|script| stops_loudly(&["watch", "--json"], script));
}

#[test]
fn serve_stops_loudly_when_its_archive_or_its_store_is_replaced() {
    RESTORES.iter().chain(&[r#"rm "$D"/host.db"#]).for_each(|script| stops_loudly(&SERVE, script));
}

#[test]
fn upkeep_is_not_taken_for_a_replacement() {
    let world = World::new();
    Transcript::new("doomed").prompt("wombat").save(&world);
    let mut watching = Watching::start(&world, "");
    for command in [&["backup", "backup"][..], &["rebuild"], &["forget", "doomed", "--yes"]] {
        world.run(command);
    }
    Transcript::new("later").prompt("ocelot").save(&world);
    wait_until("it is imported", || !list(world.json(&["search", "--no-sync", "ocelot"])).is_empty());
    assert_eq!(watching.0.try_wait().unwrap(), None);
}
