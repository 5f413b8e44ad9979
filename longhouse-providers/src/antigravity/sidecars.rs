//! The records that describe a conversation and are not among its steps.

use longhouse_core::{EventKind, NativeId, Record, Tie, Unreadable};
use serde::Deserialize;

use super::database::{Blob, GENERATIONS, TRAJECTORY};
use super::payload;
use super::step::{Out, State, add_text};
use crate::common::uri::file_path;
use crate::common::wire::{Raw, Str, time_from_millis, try_parse};

#[derive(Deserialize)]
pub(super) struct SummaryRow<'a> {
    #[serde(borrow)]
    title: Raw<'a>,
    workspace_uris: Raw<'a>,
    parent_conversation_id: Raw<'a>,
}

#[derive(Deserialize)]
pub(super) struct HistoryLine<'a> {
    #[serde(borrow, default)]
    display: Str<'a>,
    #[serde(rename = "type")]
    kind: Raw<'a>,
    timestamp: Raw<'a>,
    workspace: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubagentNote {
    conversation_id: NativeId,
}

#[derive(Deserialize)]
struct DataRow {
    data: Option<Blob>,
}

pub(super) fn summary(row: SummaryRow<'_>, out: &mut Out<'_>) {
    let facts = out.facts();
    facts.offer_title(1, &try_parse::<Str>(row.title).unwrap_or_default());
    let uris = try_parse::<Str>(row.workspace_uris).and_then(|json| serde_json::from_str::<Vec<String>>(&json).ok());
    if let Some(folder) = uris.iter().flatten().find_map(file_path) {
        facts.cwd = Some(folder);
    }
    if let Some(parent) = try_parse::<String>(row.parent_conversation_id).filter(|id| !id.is_empty()) {
        facts.ties = [Tie::ChildOf(NativeId::new(parent))].into();
    }
}

/// The log has every prompt, but slash commands are only here.
pub(super) fn history(line: HistoryLine<'_>, out: &mut Out<'_>) {
    if let Some(folder) = try_parse::<String>(line.workspace).filter(|folder| !folder.is_empty()) {
        out.facts().cwd = Some(folder);
    }
    out.happened_at(time_from_millis(try_parse(line.timestamp)));
    if try_parse::<Str>(line.kind).as_deref() == Some("slash_command") {
        add_text(EventKind::Command, &line.display, out);
    }
}

pub(super) fn metadata(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let (Some(key), Some(data)) = (record.key, record.json::<DataRow>()?.data) else { return Ok(()) };
    if key.starts_with(GENERATIONS) {
        state.meter.generation(&record.part.session, key, &data.hex, out);
    } else if key.starts_with(TRAJECTORY)
        && let Some(folder) = payload::workspace_uri(&data.hex).and_then(file_path)
    {
        out.facts().cwd = Some(folder);
    }
    Ok(())
}

/// A parent's note of a subagent that it started.
pub(super) fn subagent_note(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let note: SubagentNote = record.json()?;
    out.facts().ties.insert(Tie::Child(note.conversation_id));
    Ok(())
}
