//! Rows of `session_message`, each a whole message: all of OpenCode 2's, and those of 1.x's `/api` routes.

use camino::Utf8Path;
use longhouse_core::{EventKind, Unreadable};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::decode::{Out, State, add_text, attach, report_error, report_outcome};
use super::thread::Link;
use super::wire::{self, Attachment, StoredRow};
use super::{snapshot, tool};
use crate::common::wire::{Str, or_default, time_from_millis};

/// OpenCode 2 puts this before the task that a subagent was given.
const SUBAGENT_PREAMBLE: &str = "You are a subagent spawned by another session.\n";

/// Starts the message that repeats a `shell` row for the model.
const SHELL_REPORT: &str = "The following shell command was executed by the user:";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Turn<'a> {
    #[serde(borrow)]
    text: Str<'a>,
    #[serde(deserialize_with = "or_default")]
    files: Vec<Attachment<'a>>,
    content: Vec<wire::PartData<'a>>,
    #[serde(deserialize_with = "or_default")]
    snapshot: Snapshot<'a>,
    #[serde(rename = "callID", alias = "shellID", deserialize_with = "or_default")]
    call_id: Option<Str<'a>>,
    command: Str<'a>,
    output: Option<&'a RawValue>,
    exit: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    status: Str<'a>,
    summary: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    outcome: Str<'a>,
    error: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    location: Location<'a>,
}

#[derive(Default, Deserialize)]
struct Snapshot<'a> {
    #[serde(borrow)]
    files: Vec<Str<'a>>,
}

#[derive(Default, Deserialize)]
struct Location<'a> {
    #[serde(borrow)]
    directory: Str<'a>,
}

pub(super) fn decode(
    row: &StoredRow<'_>,
    json: &str,
    state: &mut State,
    link: &mut Link,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    let mut turn: Turn = serde_json::from_str(json)?;
    out.happened_at(time_from_millis(row.columns.time_created));
    match &*row.columns.kind {
        "user" => {
            add_text(EventKind::Prompt, turn.text.strip_prefix(SUBAGENT_PREAMBLE).unwrap_or(&turn.text), out);
            turn.files.iter().for_each(|file| attach(file, out));
        }
        "assistant" => {
            if !row.parts.is_empty() {
                let items = row.parts.iter().map(|part| serde_json::from_str(part.data.map_or("", RawValue::get)));
                turn.content = items.collect::<Result<_, _>>()?;
            }
            turn.content.iter().try_for_each(|item| content(item, link, out))?;
            for path in &turn.snapshot.files {
                snapshot::changed_file(from_session_folder(path, &state.subfolder), out);
            }
            report_outcome(row, &serde_json::from_str(json)?, state, out)?;
        }
        "shell" => shell(&turn, out)?,
        "compaction" => {
            if !matches!(&*turn.status, "running" | "failed") {
                let summary: Str = serde_json::from_str(turn.summary.map_or(r#""""#, RawValue::get))?;
                out.event(EventKind::Compaction, summary);
            }
            report_outcome(row, &serde_json::from_str(json)?, state, out)?;
        }
        "idle" => end_of_turn(&turn, out)?,
        "synthetic" if turn.text.starts_with(SHELL_REPORT) => {}
        "synthetic" | "skill" => add_text(EventKind::Context, &turn.text, out),
        "system" => out.boilerplate(turn.text),
        "location-switched" => add_text(EventKind::Notice, &format!("Moved to {}", &*turn.location.directory), out),
        "agent-switched" | "model-switched" => {}
        kind => out.unknown("message", kind),
    }
    Ok(())
}

fn content(item: &wire::PartData<'_>, link: &mut Link, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let text = item.text.as_deref().unwrap_or_default();
    match &*item.kind {
        "text" => add_text(EventKind::Reply, text, out),
        "reasoning" => add_text(EventKind::Reasoning, text, out),
        "tool" => tool::decode(item, false, link, out)?,
        kind => out.unknown("content", kind),
    }
    Ok(())
}

/// A snapshot's paths start at the repository's root, and the session may be in a subfolder.
fn from_session_folder(path: &str, subfolder: &str) -> String {
    let path = Utf8Path::new(path);
    if path.is_relative() {
        for (depth, folder) in Utf8Path::new(subfolder).ancestors().enumerate() {
            if let Ok(inside) = path.strip_prefix(folder) {
                return "../".repeat(depth) + inside.as_str();
            }
        }
    }
    path.to_string()
}

/// A command that the person ran. Its output is a string in 1.x, and an object in OpenCode 2.
fn shell(turn: &Turn<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    #[derive(Deserialize)]
    struct Captured {
        output: String,
    }
    let output = match turn.output.map_or(r#""""#, RawValue::get) {
        object if object.starts_with('{') => serde_json::from_str::<Captured>(object)?.output,
        string => serde_json::from_str(string)?,
    };
    add_text(EventKind::Command, &turn.command, out);
    if &*turn.status != "running" {
        let was_stopped = matches!(&*turn.status, "timeout" | "killed");
        let result = out.tool_result(turn.call_id.as_deref(), output, was_stopped).runs(&*turn.command);
        result.tool = Some(if turn.status.is_empty() { "bash" } else { "shell" }.into());
        if let Some(code) = wire::number(turn.exit) {
            result.exited(code as i64);
        }
    }
    Ok(())
}

/// Decodes an `idle` row. Its error mostly repeats that of the last step, and `arrange` then drops it.
/// It is decoded because a turn that fails before its first step has no other record of why.
fn end_of_turn(turn: &Turn<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let notice = match (&*turn.outcome, turn.error) {
        ("interrupted", _) => out.event(EventKind::Notice, "Interrupted"),
        (_, Some(error)) => report_error(error, out)?,
        _ => return Ok(()),
    };
    notice.searchable = false;
    Ok(())
}
