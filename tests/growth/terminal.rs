//! What a terminal UI prints does not stay in its supervisor.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::world::World;

/// Prints 12 MB of an OSC, a DCS and an APC string, and notes its supervisor's peak memory before and after.
const STAND_IN: &str = r#"#!/bin/sh
[ "$1" != --version ] || exec echo "2.1.300 (Claude Code)"
print() { printf "$1"; head -c "$2" /dev/zero | tr '\0' x; }
print '\033]0;' 500000
grep VmHWM /proc/$PPID/status >"$HOME/peaks"
for start in '\033]0;' '\033Pq' '\033_G'; do print "$start" 12000000; done
grep VmHWM /proc/$PPID/status >>"$HOME/peaks"
"#;

#[test]
fn an_endless_title_or_other_string_is_not_held() {
    let world = World::new();
    world.write("bin/claude", STAND_IN);
    fs::set_permissions(world.path("bin/claude"), Permissions::from_mode(0o755)).unwrap();
    // It never opens a session, so the launch ends when it does.
    let path = format!("{}:/usr/bin:/bin", world.path("bin"));
    world.command(&["claude", "--detach"]).env("PATH", path).output().unwrap();

    let peaks = fs::read_to_string(world.path("peaks")).unwrap();
    let kilobytes: Vec<u64> = peaks.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert!(kilobytes[1] - kilobytes[0] < 6_000, "{peaks}");
}
