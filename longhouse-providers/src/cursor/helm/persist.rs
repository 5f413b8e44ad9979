//! The chats that `cursor-agent persist` keeps alive. They are its only sign of life outside Helm.

use std::process::Command;
use std::time::Duration;

use longhouse_core::{Environment, Installation, NativeId};

use super::is_uuid;
use crate::common::process;
use crate::cursor::installation::Program;
use crate::cursor::layout::{CHATS, config_root};

/// An older build would take `persist list` for a prompt.
const FIRST_BUILD: &str = "2026.08.26";
const DEADLINE: Duration = Duration::from_secs(10);

pub(super) fn chats(environment: &Environment) -> Vec<NativeId> {
    if !config_root(environment).join(CHATS).is_dir() {
        return Vec::new();
    }
    let installation = Program::new(environment);
    let is_recent = |version: String| version.find('.') == FIRST_BUILD.find('.') && *version >= *FIRST_BUILD;
    let Some(program) = installation.program().filter(|program| installation.version(program).is_ok_and(is_recent))
    else {
        return Vec::new();
    };
    let mut command = Command::new(program);
    command.args(["persist", "list"]).current_dir(environment.home()).env_clear().envs(environment.variables());
    command.env("HOME", environment.home()).env("NO_COLOR", "1");
    listed(&process::output(&mut command, DEADLINE).unwrap_or_default())
}

/// A task's name is the person's own text, but it never begins a line.
fn listed(printed: &str) -> Vec<NativeId> {
    let ids = printed.lines().filter_map(|line| line.trim().strip_prefix("Chat ID:")).map(str::trim);
    ids.filter(|id| is_uuid(id)).map(NativeId::new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_with_no_chat_yet_is_skipped() {
        let id = "0b6f3c1e-52d7-4a90-8c11-7e2f9a4d6b35";
        let printed =
            format!("2 persistent sessions:\n\nTask: Chat ID: {id}\n  Chat ID: -\n\nTask: B\n  Chat ID: {id}\n");
        assert_eq!(listed(&printed), [NativeId::new(id)]);
    }
}
