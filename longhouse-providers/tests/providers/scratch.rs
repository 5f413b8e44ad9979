//! A throwaway home for composed files, and short views of what a reader found in it.

#![allow(dead_code, reason = "a build can leave out the providers that use these")]

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{EditAction, Environment, EventKind, Provider, Relation, Transcript, testing};
use serde_json::Value;
use tempfile::TempDir;

use crate::fixtures::own_root;

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        self.0.path().try_into().unwrap()
    }

    pub(crate) fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub(crate) fn put_lines(&self, name: &str, records: &[Value]) -> Utf8PathBuf {
        self.put(name, lines(records))
    }

    pub(crate) fn environment(&self) -> Environment {
        Environment::new(self.path())
    }

    pub(crate) fn read(&self, provider: fn(&Environment) -> Provider) -> Vec<Transcript> {
        testing::read_all(&provider(&self.environment()))
    }
}

pub(crate) fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The sessions of a home that holds these files, on which the provider must also conform.
pub(crate) fn read_conforming(provider: fn(&Environment) -> Provider, files: &[(&str, String)]) -> Vec<Transcript> {
    let home = Scratch::new();
    for (name, content) in files {
        home.put(name, content);
    }
    testing::conformance(home.path(), provider);
    home.read(provider)
}

/// The sessions of a recorded case, such as `gemini/tools`.
pub(crate) fn recorded(case: &str, provider: fn(&Environment) -> Provider) -> Vec<Transcript> {
    testing::read_all(&provider(&Environment::new(own_root().join(case).join("home"))))
}

/// The session of a recorded case that was begun first.
pub(crate) fn first_recorded(case: &str, provider: fn(&Environment) -> Provider) -> Transcript {
    let sessions = recorded(case, provider);
    sessions.into_iter().filter(|one| one.summary.relation.is_none()).min_by_key(|one| one.summary.started_at).unwrap()
}

/// Each event as its kind and text. An abandoned one is in brackets, and a failure has a `!`.
pub(crate) fn shown(session: &Transcript) -> Vec<String> {
    let line = |event: &longhouse_core::Event| {
        let text = format!("{:?}{}: {}", event.kind, if event.is_error { "!" } else { "" }, event.text);
        if event.live { text } else { format!("({text})") }
    };
    session.events.iter().map(line).collect()
}

/// The command and exit code of each shell call.
pub(crate) fn commands(session: &Transcript) -> Vec<(&str, Option<i64>)> {
    let calls = session.events.iter().filter(|event| event.kind == EventKind::ToolCall);
    calls.filter_map(|call| Some((call.command.as_deref()?, call.exit_code))).collect()
}

/// Each edit's file name and action, and the lines that it added and removed.
pub(crate) fn edits(session: &Transcript) -> Vec<(&str, EditAction, Option<usize>, Option<usize>)> {
    let edits = session.events.iter().filter_map(|event| event.edit.as_deref());
    edits.map(|edit| (edit.path.rsplit('/').next().unwrap(), edit.action, edit.added, edit.removed)).collect()
}

/// Checks the commands and edits of the turn "Put pears up to 5.", which several recorders script alike.
pub(crate) fn assert_pears_were_put_up(session: &Transcript) {
    assert_eq!(commands(session), [("cat prices.txt", Some(0)), ("echo sold out >&2; exit 3", Some(3))]);
    let changed = ("prices.txt", EditAction::Modified, Some(1), Some(1));
    assert_eq!(edits(session), [changed, ("notes.txt", EditAction::Created, Some(1), Some(0))]);
}

/// Checks a case `tools` of Copilot CLI, Gemini CLI or Qwen Code: a read, a failed command and two edits.
pub(crate) fn assert_typed_tools(sessions: &[Transcript]) {
    let events = || {
        sessions
            .iter()
            .filter(|session| session.summary.relation != Some(Relation::Fork))
            .flat_map(|session| &session.events)
    };
    let failed = events().find(|event| event.kind == EventKind::ToolResult && event.exit_code == Some(3)).unwrap();
    assert_eq!((failed.command.as_deref(), failed.text.as_str()), (Some("echo sold out >&2; exit 3"), "sold out"));
    assert!(failed.is_error);

    let edits = events().filter_map(|event| event.edit.as_deref());
    let mut edits: Vec<_> =
        edits.map(|edit| format!("{} {:?} +{:?} -{:?}", edit.path, edit.action, edit.added, edit.removed)).collect();
    edits.sort();
    let expected =
        ["/home/dev/shop/notes.txt Created +Some(1) -Some(0)", "/home/dev/shop/prices.txt Modified +Some(1) -Some(1)"];
    assert_eq!(edits, expected);
    let mut reads = events().flat_map(|event| &event.files).filter(|file| !file.changed);
    assert_eq!(reads.next().unwrap().path, "/home/dev/shop/prices.txt");
    assert!(events().any(|event| event.kind == EventKind::Reasoning && event.text.ends_with("Read the list first.")));
}
