//! `sessions/<pid>.json`, in which each running Claude Code says what it is doing.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_control::{Liveness, ProcessIdentity};
use longhouse_core::NativeId;
use longhouse_core::control::Phase;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry {
    pub(super) session_id: NativeId,
    pub(super) waiting_for: Option<String>,
    /// It follows `/cd`, and not a `cd` in the shell.
    pub(super) cwd: Option<Utf8PathBuf>,
    #[serde(default)]
    pub(super) status: Activity,
    /// When `status` last changed.
    #[serde(default)]
    pub(super) status_updated_at: serde_json::Value,
    proc_start: Option<String>,
    version: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Activity {
    Idle,
    /// Idle, with a background command running.
    Shell,
    /// In a turn, or running a background subagent.
    Busy,
    Waiting,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Entry {
    /// Whether it shows a dialog of the kind that a slash command opens.
    pub(super) fn shows_command_dialog(&self) -> bool {
        self.status == Activity::Waiting && self.waiting_for.as_deref() == Some("dialog open")
    }

    /// Whether it is older than the first release that was seen to take a paste and its Enter in one
    /// write. 2.1.213 loses that Enter.
    pub(super) fn needs_separate_enter(&self) -> bool {
        let numbers = |version: &String| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>();
        self.version.as_ref().map(numbers).is_some_and(|version| version < vec![2, 1, 358])
    }

    pub(super) fn phase(&self) -> Phase {
        match self.status {
            Activity::Idle | Activity::Shell => Phase::Idle,
            Activity::Busy => Phase::Thinking,
            Activity::Waiting => Phase::Blocked,
            Activity::Unknown => Phase::Unknown,
        }
    }
}

/// The entry of the live process with this id. One that a killed process left behind is ignored.
pub(super) fn read(root: &Utf8Path, pid: u32) -> Option<(Entry, ProcessIdentity)> {
    let entry = read_unchecked(root, pid)?;
    let process = ProcessIdentity::of(pid).ok().filter(|process| process.liveness() == Liveness::Alive)?;
    // What `procStart` holds on other systems has not been seen.
    let same = !cfg!(target_os = "linux") || entry.proc_start.as_deref()?.parse() == Ok(process.started);
    same.then_some((entry, process))
}

/// The entry under this id, with no look at the process. It is cheap enough for each keystroke.
pub(super) fn read_unchecked(root: &Utf8Path, pid: u32) -> Option<Entry> {
    serde_json::from_slice(&std::fs::read(root.join(format!("sessions/{pid}.json"))).ok()?).ok()
}

/// Every live entry. The key files beside them are never opened.
pub(super) fn all(root: &Utf8Path) -> impl Iterator<Item = (Entry, ProcessIdentity)> {
    let files = root.join("sessions").read_dir_utf8().into_iter().flatten().flatten();
    files.filter_map(|file| read(root, file.file_name().strip_suffix(".json")?.parse().ok()?))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn an_entry_counts_only_for_the_process_that_wrote_it() {
        let home = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(home.path()).unwrap();
        std::fs::create_dir(root.join("sessions")).unwrap();
        let us = ProcessIdentity::of(std::process::id()).unwrap();
        let phases = |started: u64| {
            let entry = format!(r#"{{"sessionId":"s","status":"shell","procStart":"{started}"}}"#);
            std::fs::write(root.join(format!("sessions/{}.json", us.pid)), entry).unwrap();
            all(root).map(|(entry, _)| entry.phase()).collect::<Vec<_>>()
        };
        assert_eq!((phases(us.started), phases(us.started - 1)), (vec![Phase::Idle], vec![]));
    }
}
