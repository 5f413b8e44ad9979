//! A rewrite in the middle of a file that also grows.

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::transcript::Transcript;
use crate::world::World;

/// A session with the word "radish" in the middle of this many megabytes. They are blank lines, which cost little to import.
fn imported(world: &World, megabytes: usize) -> Transcript {
    let padding = (" ".repeat(999) + "\n").repeat(megabytes * 500);
    let mut session = Transcript::new("long").prompt("first").prompt("radish");
    session.lines.iter_mut().for_each(|line| *line += &padding);
    session.clone().save(world);
    assert_eq!(world.found("radish"), ["long"]);
    session
}

fn rewrite_and_grow(world: &World, session: &Transcript, modified: SystemTime) {
    world.write(session.path(), session.clone().prompt("appended").text().replace("radish", "turnip"));
    File::options().append(true).open(world.path(session.path())).unwrap().set_modified(modified).unwrap();
}

#[test]
fn in_a_small_file_it_is_found_at_once() {
    let world = World::new();
    rewrite_and_grow(&world, &imported(&world, 3), SystemTime::now());
    assert_eq!(world.texts("long", "prompt"), ["first", "turnip", "appended"]);
}

#[test]
fn in_a_large_file_it_is_found_once_that_is_quiet() {
    let world = World::new();
    let session = imported(&world, 18);
    rewrite_and_grow(&world, &session, SystemTime::now() + Duration::from_secs(5));
    // A stamp from the last tick of the clock is not trusted, and would have the whole file read again.
    std::thread::sleep(Duration::from_millis(50));
    assert!(world.json(&["sync"])["new_bytes"].as_u64().unwrap() < 1000, "an append costs only its own size");

    while world.found("turnip").is_empty() {
        let age = world.path(session.path()).metadata().unwrap().modified().unwrap().elapsed().unwrap_or_default();
        assert!(age < Duration::from_secs(120), "the rewrite was never found");
        std::thread::sleep(Duration::from_millis(500));
    }
    assert_eq!(world.json(&["sync"])["sources_read"], 0, "it is compared only once");
}
