//! A stopped process that holds the archive's lock.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use longhouse_control::ProcessIdentity;

use crate::transcript::Transcript;
use crate::world::{World, wait_until};

#[test]
fn a_stopped_writer_is_named_and_not_waited_for() {
    let world = World::new();
    Transcript::new("leak").prompt("Fix it").save(&world);
    let mut sync = world.command(&["sync"]).stdout(Stdio::null()).spawn().unwrap();
    assert!(sync.wait().unwrap().success());
    let path = world.data_folder().join("archive.lock");
    assert_eq!(fs::read_to_string(&path).unwrap(), sync.id().to_string(), "a writer leaves its id");

    let lock = File::open(&path).unwrap();
    lock.lock().unwrap();
    // In a group of its own, so that nothing sent to the test's group wakes it.
    let mut holder =
        world.program("/bin/sh").args(["-c", "kill -STOP $$"]).process_group(0).stdin(lock).spawn().unwrap();
    wait_until("the holder has stopped", || ProcessIdentity::of(holder.id()).unwrap().is_stopped());
    fs::write(&path, holder.id().to_string()).unwrap();
    Transcript::new("later").prompt("Go on").save(&world);

    let named = format!("process {} holds the archive's lock, and is stopped", holder.id());
    for (args, status) in [(&["sync"][..], 1), (&["rename", "leak", "Pool"], 1), (&["sessions"], 0)] {
        let ran = world.attempt(args);
        assert!(ran.code == Some(status) && ran.stderr.contains(&named), "{ran:?}");
    }
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert_eq!(world.sessions().len(), 2);
}
