//! Turns kept rows into the document that OpenCode 2's `session export` prints and `session import` reads.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::document::{ExportRow, Object};
use super::rows::Table;

/// Each column of `session_v2`, with its place in the document.
const SESSION_FIELDS: &[(&str, &[&str])] = &[
    ("id", &["id"]),
    ("project_id", &["projectID"]),
    ("parent_id", &["parentID"]),
    ("directory", &["location", "directory"]),
    ("title", &["title"]),
    ("agent", &["agent"]),
    ("model", &["model"]),
    ("metadata", &["metadata"]),
    ("permission", &["permissions"]),
    ("idle_outcome", &["outcome"]),
    ("cost", &["cost"]),
    ("tokens_input", &["tokens", "input"]),
    ("tokens_output", &["tokens", "output"]),
    ("tokens_reasoning", &["tokens", "reasoning"]),
    ("tokens_cache_read", &["tokens", "cache", "read"]),
    ("tokens_cache_write", &["tokens", "cache", "write"]),
    ("time_created", &["time", "created"]),
    ("time_updated", &["time", "updated"]),
    ("time_idle", &["time", "idle"]),
    ("time_archived", &["time", "archived"]),
];

#[derive(Serialize)]
pub(super) struct DocumentV2 {
    info: Value,
    messages: Vec<Object>,
    /// When its newest message was begun.
    #[serde(skip)]
    pub(super) newest: Option<i64>,
    /// Prompts that never left the inbox, and steps that never ended. The importer takes neither.
    #[serde(skip)]
    pub(super) unfinished_rows: usize,
    #[serde(skip)]
    pub(super) damaged_rows: usize,
}

impl DocumentV2 {
    /// `None` if no row of `session_v2` is among `rows`.
    pub(super) fn of<'a>(rows: impl Iterator<Item = &'a RawValue>) -> Option<Self> {
        let parsed: Vec<Option<ExportRow>> = rows.map(|row| serde_json::from_str(row.get()).ok()).collect();
        let table = |table| parsed.iter().flatten().filter(move |row| row.table == table);
        let session = table(Table::SessionV2).next()?;
        let mut turns: Vec<&ExportRow> = table(Table::SessionMessage).collect();
        turns.sort_by_key(|turn| turn.number("seq"));
        // The importer drops the mark of an undo, which would bring the undone turns back.
        let revert: Value = serde_json::from_str(session.text("revert")).unwrap_or_default();
        if let Some(first_undone) = turns.iter().position(|turn| revert["messageID"] == turn.text("id")) {
            turns.truncate(first_undone);
        }

        let messages: Vec<Object> = turns.iter().filter_map(|turn| message(turn)).collect();
        let exported =
            session.data.as_ref().and_then(|info| serde_json::from_str(&serde_json::to_string(info).ok()?).ok());
        Some(Self {
            info: exported.unwrap_or_else(|| session.to_object(SESSION_FIELDS)),
            newest: turns.iter().filter_map(|turn| turn.number("time_created")).max(),
            unfinished_rows: table(Table::SessionInbox).count()
                + messages.iter().filter(|message| is_unfinished(message)).count(),
            damaged_rows: parsed.iter().filter(|row| row.is_none()).count() + turns.len() - messages.len(),
            messages,
        })
    }
}

fn message(turn: &ExportRow) -> Option<Object> {
    let mut message = turn.object(&[("id", turn.text("id")), ("type", turn.text("type"))])?;
    if !turn.parts.is_empty() {
        let content: Vec<&Object> = turn.parts.iter().map(|part| part.data.as_ref()).collect::<Option<_>>()?;
        message.insert("content".into(), to_raw_value(&content).ok()?);
    }
    Some(message)
}

fn is_unfinished(message: &Object) -> bool {
    let field =
        |name: &str| message.get(name).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or(json!({}));
    field("status") == "running" || (field("type") == "assistant" && field("time")["completed"].is_null())
}
