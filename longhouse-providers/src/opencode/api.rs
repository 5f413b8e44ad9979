//! Turns driven through `/api/session`, which are whole messages in `session_message`.

use longhouse_core::{EventKind, Unreadable};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::decode::{Out, State, attach, changed_files, outcome, say};
use super::thread::Link;
use super::tool;
use super::wire::{self, Attachment, Stored, or_default};
use crate::common::wire::{Str, time_from_millis};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Turn<'a> {
    #[serde(borrow)]
    text: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    files: Vec<Attachment<'a>>,
    content: Vec<wire::Part<'a>>,
    #[serde(deserialize_with = "or_default")]
    snapshot: Snapshot<'a>,
    #[serde(rename = "callID", deserialize_with = "or_default")]
    call_id: Option<Str<'a>>,
    command: Str<'a>,
    output: Str<'a>,
    summary: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Snapshot<'a> {
    #[serde(borrow)]
    files: Vec<Str<'a>>,
}

pub(super) fn turn(
    row: &Stored<'_>,
    json: &str,
    state: &mut State,
    link: &mut Link,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    let turn: Turn = serde_json::from_str(json)?;
    out.happened_at(time_from_millis(row.columns.time_created));
    match &*row.columns.kind {
        "user" => {
            say(EventKind::Prompt, &turn.text, out);
            turn.files.iter().for_each(|file| attach(file, out));
        }
        "assistant" => {
            turn.content.iter().try_for_each(|item| content(item, link, out))?;
            changed_files(turn.snapshot.files, out);
            outcome(row, &serde_json::from_str(json)?, state, out)?;
        }
        "shell" => {
            say(EventKind::Command, &turn.command, out);
            out.tool_result(turn.call_id.as_deref(), turn.output, false).tool = Some("bash".into());
        }
        "compaction" => {
            let summary: Str = serde_json::from_str(turn.summary.map_or(r#""""#, RawValue::get))?;
            out.event(EventKind::Compaction, summary);
        }
        "synthetic" => say(EventKind::Context, &turn.text, out),
        "system" => out.boilerplate(turn.text),
        "agent-switched" | "model-switched" => {}
        kind => out.unknown("message", kind),
    }
    Ok(())
}

fn content(item: &wire::Part<'_>, link: &mut Link, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let text = item.text.as_deref().unwrap_or_default();
    match &*item.kind {
        "text" => say(EventKind::Reply, text, out),
        "reasoning" => say(EventKind::Reasoning, text, out),
        "tool" => tool::decode(item, false, link, out)?,
        kind => out.unknown("content", kind),
    }
    Ok(())
}
