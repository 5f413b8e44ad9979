//! Prints a session's events as its provider writes them.
//!
//! ```sh
//! cargo run --example follow         # a sample transcript, written a line at a time
//! cargo run --example follow -- ID   # a session of yours, by its native id, until Ctrl-C
//! ```

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;
use std::{env, thread};

use camino::Utf8Path;
use longhouse_archive::{Archive, Follower};
use longhouse_core::Environment;

type Outcome = Result<(), Box<dyn Error>>;

const SAMPLE_HOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/claude/plain/home");
const SAMPLE_PROJECT: &str = ".claude/projects/-home-dev-shop";
const SAMPLE_ID: &str = "63520b69-fbf1-4687-bdce-dfdf9ab2dd21";

fn main() -> Outcome {
    match env::args().nth(1) {
        Some(id) => follow_yours(&id),
        None => follow_the_sample(),
    }
}

fn print_new_events(archive: &mut Archive, follower: &mut Follower) -> Outcome {
    archive.sync()?;
    for event in follower.poll(archive)? {
        println!("{:?}: {:?}", event.kind, event.text);
    }
    Ok(())
}

fn follow_yours(id: &str) -> Outcome {
    let environment = Environment::from_variables(env::vars()).ok_or("HOME is not set")?;
    let folder = environment.folder("XDG_CACHE_HOME", ".cache").join("longhouse-follow-example");
    eprintln!("importing into {folder}; delete it when you are done");
    let mut archive = Archive::open(&folder, longhouse_providers::registry(&environment))?;
    archive.sync()?;
    let mut follower = Follower::new(archive.session(id)?);
    loop {
        print_new_events(&mut archive, &mut follower)?;
        thread::sleep(Duration::from_millis(250));
    }
}

/// Plays the provider too, in a temporary home.
fn follow_the_sample() -> Outcome {
    let temporary = tempfile::tempdir()?;
    let home = <&Utf8Path>::try_from(temporary.path())?;
    let path = format!("{SAMPLE_PROJECT}/{SAMPLE_ID}.jsonl");
    fs::create_dir_all(home.join(SAMPLE_PROJECT))?;
    let mut transcript = File::create(home.join(&path))?;

    let mut archive = Archive::open(&home.join("archive"), longhouse_providers::registry(&Environment::new(home)))?;
    let mut follower = None;
    for line in fs::read_to_string(Utf8Path::new(SAMPLE_HOME).join(&path))?.lines() {
        writeln!(transcript, "{line}")?;
        if follower.is_none() {
            // The first lines are bookkeeping, and make no session yet.
            archive.sync()?;
            follower = archive.session(SAMPLE_ID).ok().map(Follower::new);
        }
        if let Some(follower) = &mut follower {
            print_new_events(&mut archive, follower)?;
        }
    }
    Ok(())
}
