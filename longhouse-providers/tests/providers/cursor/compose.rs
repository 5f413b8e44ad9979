//! Small Cursor homes, written by the tests.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{
    Environment, Event, EventKind, GapReason, MemoryStore, Provider, SourceError, Transcript, testing,
};
use serde_json::{Value, json};
use tempfile::TempDir;

/// 2026-11-02 09:00:30 UTC.
pub(super) const CREATED: u64 = 1_793_610_030_000;
pub(super) const SECRET: &str = "5ec2e75ec2e75ec2e7";
pub(super) const STORE: &str = ".cursor/chats/0a1b/chat/store.db";
pub(super) const META: &str = ".cursor/chats/0a1b/chat/meta.json";
pub(super) const TRANSCRIPT: &str = ".cursor/projects/shop/agent-transcripts/chat/chat.jsonl";

pub(super) type Id = [u8; 32];

pub(super) struct Home(TempDir);

impl Home {
    pub(super) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(super) fn root(&self) -> &Utf8Path {
        self.0.path().try_into().unwrap()
    }

    /// A path in the home, whose folder now exists.
    pub(super) fn path(&self, relative: &str) -> Utf8PathBuf {
        let path = self.root().join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub(super) fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(relative), content).unwrap();
        self
    }

    pub(super) fn transcript(&self, relative: &str, lines: &[Value]) -> &Self {
        self.write(relative, jsonl(lines))
    }

    pub(super) fn store(&self, relative: &str, store: &Store) -> &Self {
        let db = rusqlite::Connection::open(self.path(relative)).unwrap();
        db.execute_batch(
            "PRAGMA synchronous = OFF;
             CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB);
             CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT);",
        )
        .unwrap();
        // Backwards, since row order must not matter.
        for (id, data) in store.blobs.iter().rev() {
            db.execute("INSERT OR IGNORE INTO blobs VALUES (?1, ?2)", (hex::encode(id), data)).unwrap();
        }
        db.execute("INSERT OR REPLACE INTO meta VALUES ('0', ?1)", [hex::encode(store.meta.to_string())]).unwrap();
        self
    }

    pub(super) fn sql(&self, relative: &str, statements: &str) -> &Self {
        rusqlite::Connection::open(self.path(relative)).unwrap().execute_batch(statements).unwrap();
        self
    }

    pub(super) fn provider(&self) -> Provider {
        longhouse_providers::cursor::provider(&Environment::new(self.root()))
    }

    pub(super) fn sessions(&self) -> Vec<Transcript> {
        testing::read_all(&self.provider())
    }

    pub(super) fn session(&self) -> Transcript {
        let [session] = self.sessions().try_into().unwrap();
        session
    }

    pub(super) fn read(&self, relative: &str, kept: &mut MemoryStore) -> Result<(), SourceError> {
        self.provider().source().unwrap().read(&self.path(relative), None, kept).map(drop)
    }

    /// The sessions in a stray file, if it is taken for Cursor's.
    pub(super) fn parse(&self, relative: &str) -> Option<Vec<Transcript>> {
        let (provider, mut kept) = (self.provider(), MemoryStore::default());
        provider.source().unwrap().read_loose(&self.path(relative), &mut kept).unwrap().then(|| kept.render(&provider))
    }
}

pub(super) struct Store {
    pub(super) blobs: Vec<(Id, Vec<u8>)>,
    pub(super) meta: Value,
}

impl Store {
    pub(super) fn new() -> Self {
        let meta = json!({
            "agentId": "chat", "latestRootBlobId": "", "name": "New Agent", "createdAt": CREATED,
            "lastUsedModel": "composer", "blobEncryptionKey": SECRET,
        });
        Self { blobs: Vec::new(), meta }
    }

    /// A store with one root, which lists these messages.
    pub(super) fn of(messages: &[Value]) -> Self {
        let mut store = Self::new();
        let list = store.list(messages);
        store.root(list);
        store
    }

    /// The reader never checks a digest, so any will do.
    pub(super) fn put(&mut self, data: impl Into<Vec<u8>>) -> Id {
        let data = data.into();
        let id = *blake3::hash(&data).as_bytes();
        self.blobs.push((id, data));
        id
    }

    /// Stores messages, and returns the fields that list them.
    pub(super) fn list(&mut self, messages: &[Value]) -> Vec<u8> {
        messages.iter().flat_map(|message| field(1, self.put(message.to_string()))).collect()
    }

    pub(super) fn root(&mut self, fields: Vec<u8>) -> &mut Self {
        self.meta["latestRootBlobId"] = hex::encode(self.put(fields)).into();
        self
    }

    /// Stores a turn, and returns the root's field for it.
    pub(super) fn turn(&mut self, request: &str, sent: &[Vec<u8>], steps: &[Vec<u8>]) -> Vec<u8> {
        let mut turn = field(1, self.put(sent.concat()));
        turn.extend(steps.iter().flat_map(|step| field(2, self.put(step.clone()))));
        turn.extend(field(3, request));
        field(8, self.put(field(1, turn)))
    }
}

fn varint(n: u64) -> Vec<u8> {
    if n < 0x80 { vec![n as u8] } else { [vec![n as u8 | 0x80], varint(n >> 7)].concat() }
}

pub(super) fn field(number: u64, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(number << 3 | 2), &varint(bytes.as_ref().len() as u64), bytes.as_ref()].concat()
}

pub(super) fn number(number: u64, value: u64) -> Vec<u8> {
    [varint(number << 3), varint(value)].concat()
}

pub(super) fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

pub(super) fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": [{"type": "text", "text": text}]})
}

pub(super) fn user(prompt: &str) -> Value {
    said("user", &format!("<user_query>\n{prompt}\n</user_query>"))
}

pub(super) fn reply(text: &str) -> Value {
    said("assistant", text)
}

pub(super) fn call(id: &str, tool: &str, args: Value) -> Value {
    json!({"role": "assistant", "content": [{"type": "tool-call", "toolCallId": id, "toolName": tool, "args": args}]})
}

pub(super) fn result(id: &str, tool: &str, result: Value, outcome: &str) -> Value {
    json!({
        "role": "tool",
        "content": [{"type": "tool-result", "toolCallId": id, "toolName": tool, "result": result}],
        "providerOptions": {"cursor": {"highLevelToolCallResult": {"output": {outcome: {}}, "isError": false}}},
    })
}

/// A store's text message, as a transcript has it.
pub(super) fn line(message: Value) -> Value {
    json!({"role": message["role"], "message": {"content": message["content"]}})
}

/// Each event as `Kind: text`, in brackets if it is abandoned. A gap shows its reason.
pub(super) fn shown(events: &[Event]) -> Vec<String> {
    let show = |event: &Event| {
        let text = event.reason.map_or_else(|| event.text.clone(), |reason| format!("{reason:?}"));
        if event.live { format!("{:?}: {text}", event.kind) } else { format!("({:?}: {text})", event.kind) }
    };
    events.iter().map(show).collect()
}

pub(super) fn gaps(session: &Transcript) -> Vec<GapReason> {
    session.events.iter().filter(|event| event.kind == EventKind::Gap).filter_map(|gap| gap.reason).collect()
}
