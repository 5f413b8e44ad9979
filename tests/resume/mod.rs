//! `restore`, `resume` and the picker.

pub(crate) mod carrying;
mod keeping;
mod launching;
mod picker;
mod real_clis;
mod recorded;
mod restoring;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::world::World;

/// Writes a Claude Code session of one turn, and returns its file's path from the home.
fn write_session(world: &World, id: &str, folder: &str, hour: u8, prompt: &str, reply: &str) -> String {
    let record = |role: &str, parent: Option<&str>, text: &str| {
        json!({
            "type": role, "uuid": format!("{id}-{role}"), "parentUuid": parent, "sessionId": id, "cwd": folder,
            "timestamp": format!("2026-03-14T{hour:02}:00:00Z"),
            "message": {"role": role, "content": [{"type": "text", "text": text}]},
        })
    };
    let path = format!(".claude/projects/p/{id}.jsonl");
    let lines = [record("user", None, prompt), record("assistant", Some(&format!("{id}-user")), reply)];
    world.write(&path, lines.map(|line| format!("{line}\n")).concat());
    path
}

/// Installs a shell script in place of a provider's CLI.
pub(crate) fn stand_in(world: &World, name: &str, script: &str) {
    // It is written by a child: a descriptor of ours could be inherited, and make the file busy.
    let path = world.path("bin").join(name);
    fs::create_dir_all(world.path("bin")).unwrap();
    let mut writer = world.program("/bin/sh");
    writer.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#, path.as_str(), script]);
    assert!(writer.status().unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The binary, with the stand-ins alone on its `PATH`.
pub(crate) fn with_stand_ins(world: &World, args: &[&str]) -> Command {
    let mut command = world.command(args);
    command.env("PATH", world.path("bin"));
    command
}
