//! Claude Code: the recorded fixtures, and small files for what a recording cannot show.

mod files;
mod records;
mod subagents;
mod thread;
mod tokens;
mod tools;
mod typed;

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Event, EventKind, Provider, Transcript, testing};
use longhouse_providers::claude::provider;
use serde_json::{Value, json};
use tempfile::TempDir;

const FOLDER: &str = ".claude/projects/-home-dev-shop";

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> &Utf8Path {
        self.0.path().try_into().unwrap()
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Writes a file in the project's folder.
    fn records(&self, name: &str, records: &[Value]) -> Utf8PathBuf {
        self.write(&format!("{FOLDER}/{name}"), lines(records))
    }

    fn provider(&self) -> Provider {
        provider(&Environment::new(self.path()))
    }

    fn sessions(&self) -> Vec<Transcript> {
        testing::read_all(&self.provider())
    }
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn session_of_bytes(bytes: impl AsRef<[u8]>) -> Transcript {
    let home = Home::new();
    home.write(&format!("{FOLDER}/s.jsonl"), bytes);
    home.sessions().remove(0)
}

fn session(records: &[Value]) -> Transcript {
    session_of_bytes(lines(records))
}

/// A record of session `s`. An empty parent is none.
fn record(kind: &str, uuid: &str, parent: &str) -> Value {
    let parent = (!parent.is_empty()).then_some(parent);
    json!({"type": kind, "uuid": uuid, "parentUuid": parent, "sessionId": "s", "cwd": "/home/dev/shop"})
}

fn with(mut record: Value, fields: Value) -> Value {
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

fn user(uuid: &str, parent: &str, content: impl Into<Value>) -> Value {
    with(record("user", uuid, parent), json!({"message": {"content": content.into()}}))
}

/// A response of its own, with one token of output.
fn assistant(uuid: &str, parent: &str, content: impl Into<Value>) -> Value {
    let message = json!({"id": format!("msg_{uuid}"), "content": content.into(), "usage": {"output_tokens": 1}});
    with(record("assistant", uuid, parent), json!({"message": message}))
}

fn call(id: &str, tool: &str, input: Value) -> Value {
    json!([{"type": "tool_use", "id": id, "name": tool, "input": input}])
}

fn result(id: &str, output: impl Into<Value>) -> Value {
    json!([{"type": "tool_result", "tool_use_id": id, "content": output.into()}])
}

fn failure(id: &str, output: &str) -> Value {
    json!([with(result(id, output)[0].clone(), json!({"is_error": true}))])
}

fn at(minute: u32) -> String {
    format!("2026-05-01T10:{minute:02}:00Z")
}

/// Each event as `Kind: text`, or a gap as its reason. An abandoned one is in brackets.
fn shown(events: &[Event]) -> Vec<String> {
    let line = |event: &Event| {
        let line = match event.kind {
            EventKind::Gap => format!("{:?}", event.reason.unwrap()),
            kind => format!("{kind:?}: {}", event.text),
        };
        if event.live { line } else { format!("({line})") }
    };
    events.iter().map(line).collect()
}
