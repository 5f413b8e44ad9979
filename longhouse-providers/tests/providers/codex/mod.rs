//! Codex, on its recorded fixtures and on small files composed for what they do not show.

mod billing;
mod conversation;
mod files;
mod lineage;
mod tokens;
mod tools;

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, EventKind, Provider, Transcript, testing};
use longhouse_providers::codex::provider;
use serde_json::{Value, json};

/// A home folder to write rollouts in.
struct Home(tempfile::TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Utf8Path {
        self.0.path().try_into().unwrap()
    }

    fn provider(&self) -> Provider {
        provider(&Environment::new(self.path()))
    }

    fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.path().join(".codex").join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    fn sessions(&self) -> Vec<Transcript> {
        testing::read_all(&self.provider())
    }

    fn session(&self, number: u32) -> Transcript {
        self.sessions().into_iter().find(|session| session.summary.native_id.as_str() == id(number)).unwrap()
    }
}

/// A version 7 UUID. A higher number is a later one.
fn id(number: u32) -> String {
    format!("{number:08x}-0000-7000-8000-000000000000")
}

fn time(second: u32) -> String {
    format!("2026-03-01T10:00:{second:02}.000Z")
}

fn rollout_path(thread: u32) -> String {
    format!("sessions/2026/03/01/rollout-2026-03-01T10-00-00-{}.jsonl", id(thread))
}

fn line(kind: &str, payload: Value) -> Value {
    json!({"timestamp": time(0), "type": kind, "payload": payload})
}

fn header(thread: u32, mut fields: Value) -> Value {
    fields["id"] = id(thread).into();
    fields.as_object_mut().unwrap().entry("timestamp").or_insert(time(0).into());
    line("session_meta", fields)
}

fn item(payload: Value) -> Value {
    line("response_item", payload)
}

fn report(payload: Value) -> Value {
    line("event_msg", payload)
}

fn user(text: &str) -> Value {
    item(json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}))
}

fn reply(text: &str) -> Value {
    item(json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}))
}

fn turn(number: u32) -> Value {
    report(json!({"type": "task_started", "turn_id": id(number)}))
}

fn token_count(total: u64, last: u64) -> Value {
    let counts = |output| json!({"input_tokens": 0, "output_tokens": output});
    report(
        json!({"type": "token_count", "info": {"total_token_usage": counts(total), "last_token_usage": counts(last)}}),
    )
}

fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// The session whose file has a plain header and then `body`.
fn read(body: impl AsRef<[u8]>) -> Transcript {
    let home = Home::new();
    home.write(&rollout_path(1), [jsonl(&[header(1, json!({}))]).as_bytes(), body.as_ref()].concat());
    home.session(1)
}

fn shown(session: &Transcript) -> Vec<(EventKind, &str)> {
    session.events.iter().map(|event| (event.kind, event.text.as_str())).collect()
}

/// Each event's text, after `^` if it is from the parent and `-` if it is abandoned.
fn thread(session: &Transcript) -> Vec<String> {
    let mark = |from_parent, live| {
        if from_parent {
            "^"
        } else if live {
            ""
        } else {
            "-"
        }
    };
    session.events.iter().map(|event| format!("{}{}", mark(event.from_parent, event.live), event.text)).collect()
}

fn output_tokens(session: &Transcript) -> u64 {
    session.summary.usage.unwrap_or_default().output
}
