//! A chat's `store.db`: its two tables as rows of evidence, and what each row says alone.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use camino::Utf8Path;
use longhouse_core::{KeptError, Part, Record, RecordSink, Row, SourceError, Unreadable};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::graph::{self, Blob, Body, Graph};
use super::metadata::StoreMetadata;
use super::{Out, State, blob};
use crate::common::sqlite;

const META: &str = "meta/";
const BLOBS: &str = "blobs/";
/// The key in the `meta` table that describes the chat.
const METADATA_KEY: &str = "0";
/// The field of that value that holds the key to its blobs.
const KEY_FIELD: &str = "blobEncryptionKey";
const META_ROWS: &str = "SELECT CAST(key AS TEXT), CAST(value AS BLOB) FROM meta";

type Table = Vec<(String, Option<Vec<u8>>)>;

/// The `meta` and `blobs` tables at one moment.
pub(super) struct Store {
    meta: Table,
    blobs: Table,
}

impl Store {
    pub(super) fn read(path: &Utf8Path) -> Result<Self, SourceError> {
        let store = sqlite::read(path, |db| {
            if !sqlite::has_columns(db, "meta", &["key", "value"])?
                || !sqlite::has_columns(db, "blobs", &["id", "data"])?
            {
                return Ok(None);
            }
            let meta = table(db, META_ROWS)?;
            let blobs = table(db, "SELECT CAST(id AS TEXT), CAST(data AS BLOB) FROM blobs")?;
            Ok(Some(Self { meta, blobs }))
        })?;
        store.ok_or_else(|| {
            SourceError::Invalid(
                "has no meta(key, value) and blobs(id, data) tables: it is empty, or from a newer Cursor".into(),
            )
        })
    }

    /// The chat id in the metadata of the store at `path`. No blob is read.
    #[cfg(feature = "control")]
    pub(super) fn chat_at(path: &Utf8Path) -> Option<String> {
        let meta = sqlite::read(path, |db| table(db, META_ROWS)).ok()?;
        Self { meta, blobs: Table::new() }.chat()
    }

    /// The chat id in the store's metadata.
    pub(super) fn chat(&self) -> Option<String> {
        self.metadata()?.agent_id.filter(|id| !id.is_empty())
    }

    /// Offers the metadata and then the blobs, with the messages in the order of the conversation.
    /// Decoding relies on that order for the first prompt and for the turn that a message is in.
    pub(super) fn offer(&self, part: &Part, sink: &mut dyn RecordSink) -> Result<(), SourceError> {
        // An unused store can share its id with a real one in another workspace, and must not replace it.
        if self.blobs.is_empty() && self.metadata().is_some_and(|metadata| !metadata.names_a_root()) {
            return Ok(());
        }
        let row = |table, (key, value): &(String, Option<Vec<u8>>)| {
            Row::new(format!("{table}{key}"), &Cell::new(value.as_deref()))
        };
        let meta = self.meta.iter().map(|entry| row(META, entry));
        let blobs = self.blob_order().into_iter().map(|index| row(BLOBS, &self.blobs[index]));
        sink.rows(part, &meta.chain(blobs).collect::<Vec<_>>())
    }

    fn metadata(&self) -> Option<StoreMetadata> {
        let (_, value) = self.meta.iter().find(|(key, _)| key == METADATA_KEY)?;
        StoreMetadata::parse(value.as_deref()?)
    }

    /// The index of every blob: the thread's messages in order, then its root, then the rest.
    fn blob_order(&self) -> Vec<usize> {
        let blobs = self.blobs.iter().enumerate().filter_map(|(index, (id, data))| {
            let bytes = data.as_deref().unwrap_or_default();
            let body = if bytes.starts_with(b"{") { Body::Message } else { Body::of_binary(bytes) };
            Some(Blob { index, id: graph::blob_id(id)?, body })
        });
        let graph = Graph::new(blobs.collect());
        let root = self.metadata().and_then(|metadata| graph.root(&metadata.root()?)).or_else(|| graph.fallback_root());
        let thread = graph.thread(root);
        let order = thread.iter().filter_map(graph::Item::index).chain(root.map(|root| root.index));
        let mut seen = vec![false; self.blobs.len()];
        let mut indexes = Vec::with_capacity(self.blobs.len());
        for index in order.chain(0..self.blobs.len()) {
            if !seen[index] {
                seen[index] = true;
                indexes.push(index);
            }
        }
        indexes
    }
}

/// The bytes of a new database that holds these kept rows.
pub(super) fn rebuild(rows: &BTreeMap<String, Box<RawValue>>) -> Result<Vec<u8>, KeptError> {
    let mut db = Connection::open_in_memory()?;
    db.execute_batch(
        "CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB);
         CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);
         PRAGMA user_version = 1",
    )?;
    let transaction = db.transaction()?;
    for (key, row) in rows {
        let cell: Cell = serde_json::from_str(row.get())?;
        let is_null = cell.text.is_none() && cell.base64.is_none();
        let value = cell.into_bytes().filter(|_| !is_null);
        if let Some(key) = key.strip_prefix(META) {
            transaction.execute("INSERT INTO meta VALUES (?, CAST(? AS TEXT))", (key, value))?;
        } else if let Some(id) = key.strip_prefix(BLOBS) {
            transaction.execute("INSERT INTO blobs VALUES (?, ?)", (id, value))?;
        }
    }
    transaction.commit()?;
    Ok(db.serialize(rusqlite::MAIN_DB)?.to_vec())
}

fn table(db: &Connection, query: &str) -> rusqlite::Result<Table> {
    let entry = |row: &rusqlite::Row<'_>| {
        let key = String::from_utf8_lossy(row.get_ref(0)?.as_bytes().unwrap_or_default()).into_owned();
        Ok((key, row.get(1)?))
    };
    db.prepare(query)?.query_map([], entry)?.collect()
}

/// The exact bytes of a value: text where they are UTF-8, else base64. `NULL` is neither.
#[derive(Default, Serialize, Deserialize)]
struct Cell<'a> {
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    text: Option<Cow<'a, str>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    base64: Option<Cow<'a, str>>,
}

impl<'a> Cell<'a> {
    fn new(value: Option<&'a [u8]>) -> Self {
        let Some(bytes) = value else { return Self::default() };
        match str::from_utf8(bytes) {
            Ok(text) => Self { text: Some(text.into()), base64: None },
            Err(_) => Self { text: None, base64: Some(BASE64.encode(bytes).into()) },
        }
    }

    fn into_bytes(self) -> Option<Vec<u8>> {
        match self.base64 {
            Some(encoded) => BASE64.decode(&*encoded).ok(),
            None => Some(self.text.unwrap_or_default().into_owned().into_bytes()),
        }
    }
}

pub(super) fn decode(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    // No error quotes the row, because the metadata holds a secret.
    let bytes = record.json().ok().and_then(Cell::into_bytes);
    let bytes = bytes.ok_or_else(|| Unreadable::malformed("a row of the store is damaged"))?;
    let key = record.key.unwrap_or_default();
    if key.strip_prefix(META) == Some(METADATA_KEY) {
        let metadata =
            StoreMetadata::parse(&bytes).ok_or_else(|| Unreadable::malformed("the store's metadata cannot be read"))?;
        metadata.decode(state, out);
    } else if let Some(id) = key.strip_prefix(BLOBS).and_then(graph::blob_id) {
        let link = blob::decode(id, bytes, record.part, state, out);
        out.link(link);
    }
    Ok(())
}

/// A row of `meta` without the store's key. `None` if the row does not hold it.
pub(super) fn without_key(row: &Record<'_>) -> Option<Row> {
    let key = row.key.filter(|key| key.starts_with(META))?;
    let value = row.json().ok().and_then(Cell::into_bytes)?;
    let text = String::from_utf8_lossy(&value);
    if !text.contains(KEY_FIELD) && !text.to_ascii_lowercase().contains(&hex::encode(KEY_FIELD)) {
        return None;
    }
    let decoded = hex::decode(value.trim_ascii()).ok();
    let fields = serde_json::from_slice::<BTreeMap<String, Box<RawValue>>>(decoded.as_deref().unwrap_or(&value));
    // Where the key cannot be told from the rest, as in a damaged value, all of it is left out.
    let rest = fields.ok().and_then(|mut fields| {
        fields.remove(KEY_FIELD);
        let json = serde_json::to_string(&fields).ok().filter(|json| !json.contains(KEY_FIELD))?;
        Some(if decoded.is_some() { hex::encode(json) } else { json })
    });
    Some(Row::new(key, &Cell::new(rest.as_deref().map(str::as_bytes))))
}
