//! Turns kept rows into the document that `opencode export` prints and `opencode import` reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::rows::Table;

/// Values stay raw, since a tool's output can hold half a character, which a `Value` refuses.
pub(super) type Object = BTreeMap<String, Box<RawValue>>;

/// Each column of `session`, with its place in the document.
const SESSION_FIELDS: &[(&str, &[&str])] = &[
    ("id", &["id"]),
    ("project_id", &["projectID"]),
    ("workspace_id", &["workspaceID"]),
    ("parent_id", &["parentID"]),
    ("slug", &["slug"]),
    ("directory", &["directory"]),
    ("title", &["title"]),
    ("version", &["version"]),
    ("agent", &["agent"]),
    ("model", &["model"]),
    ("metadata", &["metadata"]),
    ("permission", &["permission"]),
    ("revert", &["revert"]),
    ("share_url", &["share", "url"]),
    ("summary_additions", &["summary", "additions"]),
    ("summary_deletions", &["summary", "deletions"]),
    ("summary_files", &["summary", "files"]),
    ("summary_diffs", &["summary", "diffs"]),
    ("cost", &["cost"]),
    ("tokens_input", &["tokens", "input"]),
    ("tokens_output", &["tokens", "output"]),
    ("tokens_reasoning", &["tokens", "reasoning"]),
    ("tokens_cache_read", &["tokens", "cache", "read"]),
    ("tokens_cache_write", &["tokens", "cache", "write"]),
    ("time_created", &["time", "created"]),
    ("time_updated", &["time", "updated"]),
    ("time_compacting", &["time", "compacting"]),
    ("time_archived", &["time", "archived"]),
];
/// The columns whose text is JSON.
const JSON_COLUMNS: [&str; 5] = ["model", "metadata", "permission", "revert", "summary_diffs"];

/// A row as [`TableRow`](super::rows::TableRow) wrote it.
#[derive(Deserialize)]
pub(super) struct ExportRow {
    pub(super) table: Table,
    columns: BTreeMap<String, Value>,
    /// Where `exact` stands beside it, this is the same JSON without line breaks or invalid UTF-8.
    pub(super) data: Option<Object>,
    #[serde(default)]
    pub(super) parts: Vec<ExportRow>,
    #[serde(default)]
    removed: bool,
}

impl ExportRow {
    pub(super) fn number(&self, column: &str) -> Option<i64> {
        self.columns.get(column).and_then(Value::as_i64)
    }

    pub(super) fn text(&self, column: &str) -> &str {
        self.columns.get(column).and_then(Value::as_str).unwrap_or_default()
    }

    /// Its data, with the ids that a database holds only as columns.
    pub(super) fn object(&self, ids: &[(&str, &str)]) -> Option<Object> {
        let mut object = self.data.clone()?;
        for (field, id) in ids {
            object.insert((*field).to_owned(), to_raw_value(id).ok()?);
        }
        Some(object)
    }

    /// A session from a file is in the document's form already.
    fn session(&self) -> Option<Box<RawValue>> {
        if let Some(object) = &self.data {
            return to_raw_value(object).ok();
        }
        to_raw_value(&self.to_object(SESSION_FIELDS)).ok()
    }

    /// Builds an object from these columns, each at its path of field names.
    pub(super) fn to_object(&self, fields: &[(&str, &[&str])]) -> Value {
        let mut info = json!({});
        for (column, path) in fields {
            let value = if JSON_COLUMNS.contains(column) {
                serde_json::from_str(self.text(column)).ok()
            } else {
                self.columns.get(*column).cloned()
            };
            let Some(value) = value.filter(|value| !value.is_null()) else { continue };
            let mut target = &mut info;
            for field in *path {
                target = &mut target[field];
            }
            *target = value;
        }
        info
    }
}

#[derive(Serialize)]
pub(super) struct Document {
    info: Box<RawValue>,
    messages: Vec<ExportMessage>,
    /// Turns of the `/api` routes, for which the document has no place.
    #[serde(skip)]
    pub(super) api_rows: usize,
    /// Rows that are not JSON, or whose message is missing.
    #[serde(skip)]
    pub(super) damaged_rows: usize,
}

#[derive(Serialize)]
struct ExportMessage {
    info: Object,
    parts: Vec<Object>,
    #[serde(skip)]
    created: Option<i64>,
}

impl Document {
    /// `None` if the session's own row is not among `rows`, which are in the order of their keys.
    pub(super) fn of<'a>(rows: impl Iterator<Item = &'a RawValue>) -> Option<Self> {
        let parsed: Vec<Option<ExportRow>> = rows.map(|row| serde_json::from_str(row.get()).ok()).collect();
        let mut damaged_rows = parsed.iter().filter(|row| row.is_none()).count();
        let table = |table| parsed.iter().flatten().filter(move |row| row.table == table && !row.removed);
        let session = table(Table::Session).next()?;
        let session_id = ("sessionID", session.text("id"));

        let mut messages = BTreeMap::new();
        for row in table(Table::Message) {
            let created = row.number("time_created");
            match row.object(&[("id", row.text("id")), session_id]) {
                Some(info) => {
                    messages.insert(row.text("id"), ExportMessage { info, parts: Vec::new(), created });
                }
                None => damaged_rows += 1,
            }
        }
        for row in table(Table::Part) {
            let part = row.object(&[("id", row.text("id")), ("messageID", row.text("message_id")), session_id]);
            match part.zip(messages.get_mut(row.text("message_id"))) {
                Some((part, message)) => message.parts.push(part),
                None => damaged_rows += 1,
            }
        }
        let mut messages: Vec<_> = messages.into_values().collect();
        messages.sort_by_key(|message| message.created);
        Some(Self { info: session.session()?, messages, api_rows: table(Table::SessionMessage).count(), damaged_rows })
    }

    /// When its newest message was begun.
    pub(super) fn newest(&self) -> Option<i64> {
        self.messages.last()?.created
    }

    pub(super) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }
}
