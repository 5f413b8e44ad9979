//! What can befall a command.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use fastrand::Rng;

use super::History;
use crate::durability::bytes_written;
use crate::seeded::{Pick, any_size};
use crate::world::{BINARY, Ran, World, files_under, wait_until};

pub(super) struct Mishap {
    pub(super) name: &'static str,
    /// Returns whether the fault struck: a kill can come too late, and a small disk be enough.
    pub(super) play: fn(&mut Rng, &mut History<'_>) -> bool,
}

pub(super) const MISHAPS: &[Mishap] = &[
    Mishap { name: "kill", play: kill },
    Mishap { name: "full disk", play: full_disk },
    Mishap { name: "read-only folder", play: read_only_folder },
    Mishap { name: "clock jump", play: clock_jump },
    Mishap { name: "rivals", play: rivals },
];

const WRITERS: &[&[&str]] = &[&["sync"], &["sync"], &["sync", "--full"], &["rebuild"], &["forget", "--scrub"]];
const READERS: &[&[&str]] = &[&["sessions"], &["search", "the"], &["usage"], &["recall", "the word"], &["verify"]];

fn any_command(rng: &mut Rng) -> &'static [&'static str] {
    let commands = if rng.u8(..3) == 0 { READERS } else { WRITERS };
    commands[rng.usize(..commands.len())]
}

fn start(world: &World, args: &[&str]) -> Child {
    world.command(args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn kill_midway(rng: &mut Rng, mut victim: Child) -> bool {
    let written = any_size(rng, 20) as u64;
    wait_until("it has come far enough", || {
        bytes_written(victim.id()) > written || victim.try_wait().unwrap().is_some()
    });
    victim.kill().unwrap();
    victim.wait().unwrap().code().is_none()
}

/// It works, or says that it cannot write and what to do. Returns whether it could not.
#[track_caller]
fn copes(mut command: Command) -> (Ran, bool) {
    let ran = Ran::from(command.output().unwrap());
    let was_stopped = ran.stderr.contains("cannot write to the archive");
    assert!(
        ran.code == Some(0) || ran.code == Some(1) && was_stopped && ran.stderr.contains("hint"),
        "{command:?}: {ran:?}"
    );
    (ran, was_stopped)
}

fn kill(rng: &mut Rng, history: &mut History<'_>) -> bool {
    let victim = start(history.world, WRITERS.pick(rng));
    kill_midway(rng, victim)
}

fn full_disk(rng: &mut Rng, history: &mut History<'_>) -> bool {
    let blocks = any_size(rng, 13) + 1;
    let mut command = history.world.program("/bin/sh");
    command
        .args(["-c", &format!(r#"trap "" XFSZ; ulimit -f {blocks}; exec "$0" "$@""#), BINARY])
        .args(any_command(rng));
    copes(command).1
}

fn read_only_folder(rng: &mut Rng, history: &mut History<'_>) -> bool {
    history.world.run(&["verify"]);
    // A kill leaves a log behind, which must be read too.
    if rng.bool() {
        kill(rng, history);
    }
    let [(_, was_stopped), (read, _)] = [WRITERS, READERS].map(|commands| read_only(history.world, commands.pick(rng)));
    assert_eq!(read.code, Some(0), "{}", read.stderr);
    was_stopped
}

/// Runs a command that may not write to the archive's folder.
pub(super) fn read_only(world: &World, args: &[&str]) -> (Ran, bool) {
    let folder = world.data_folder();
    let allow = |write: u32| {
        let set = |path, mode| fs::set_permissions(path, Permissions::from_mode(mode | write)).unwrap();
        files_under(&folder).into_keys().for_each(|file| set(folder.join(file), 0o400));
        set(folder.clone(), 0o500);
    };
    // Root obeys permissions only without this capability.
    let is_root = rustix::process::geteuid().is_root();
    let mut command = world.program("/usr/bin/setpriv");
    command.args(["--bounding-set=-dac_override", "--inh-caps=-dac_override"].iter().filter(|_| is_root));
    command.arg(BINARY).args(args);
    allow(0);
    let (before, coped) = (files_under(&folder), copes(command));
    assert!(files_under(&folder) == before);
    allow(0o200);
    coped
}

fn clock_jump(rng: &mut Rng, history: &mut History<'_>) -> bool {
    let mut command = history.world.program("/usr/bin/faketime");
    let jump = ["-50y", "-1y", "-1h", "-2", "+2", "+1d", "+20y", "+300y"].pick(rng);
    command.env("NO_FAKE_STAT", "1").args(["-m", "--exclude-monotonic", "-f", jump, BINARY]).args(any_command(rng));
    assert!(!copes(command).1);
    true
}

fn rivals(rng: &mut Rng, history: &mut History<'_>) -> bool {
    let world = history.world;
    let victim = rng.bool().then(|| start(world, WRITERS.pick(rng)));
    let mut rivals: Vec<_> =
        (0..rng.u8(2..5)).map(|_| any_command(rng)).map(|args| (args, start(world, args))).collect();
    history.change(rng);
    let running = rivals.iter_mut().filter_map(|(_, rival)| rival.try_wait().unwrap().is_none().then_some(())).count();
    victim.map(|victim| kill_midway(rng, victim));
    for (args, rival) in rivals {
        let ran = Ran::from(rival.wait_with_output().unwrap());
        assert_eq!(ran.code, Some(0), "{args:?}: {}", ran.stderr);
    }
    running > 1
}
