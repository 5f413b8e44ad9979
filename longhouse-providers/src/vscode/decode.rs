//! What a request means, and the order of a chat's requests.

use std::collections::HashSet;

use jiff::Timestamp;
use longhouse_core::{
    Entry, Event, EventKind, Evidence, GapReason, KeptError, Output, Record, Renderer, Role, Tier, Unreadable, Usage,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tools;
use crate::common::json::{list, text};
use crate::common::wire::time_from_millis;

/// Parts of a response that show progress, offer buttons, or repeat another part.
#[rustfmt::skip]
const UNSHOWN: &[&str] = &[
    "codeblockUri", "command", "confirmation", "elicitationSerialized", "extensions", "hook", "mcpServersStarting",
    "multiDiffData", "notebookEditGroup", "prepareToolInvocation", "progressMessage", "progressTask",
    "progressTaskSerialized", "questionCarousel", "textEditGroup", "treeData", "undoStop", "workspaceEdit",
];

pub(super) type Out<'a> = Output<'a, Place>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoredRow {
    Chat { title: Option<String>, created: Option<i64>, folder: Option<String> },
    Request { index: usize, undone: bool, request: Value },
    BadLines { first: usize, count: usize },
}

/// Where a request stands in its chat.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    at: Option<Timestamp>,
    index: usize,
    key: String,
    undone: bool,
}

pub(super) struct Requests;

impl Renderer for Requests {
    const VERSION: u32 = 1;
    type State = ();
    type Link = Place;

    fn decode(&self, record: &Record<'_>, _: &mut (), out: &mut Out<'_>) -> Result<(), Unreadable> {
        if record.part.role == Role::Sidecar {
            return Ok(());
        }
        match record.json()? {
            StoredRow::Chat { title, created, folder } => {
                out.happened_at(time_from_millis(created));
                let facts = out.facts();
                facts.cwd = folder.or(facts.cwd.take());
                facts.offer_title(0, &title.unwrap_or_default());
            }
            StoredRow::Request { index, undone, request } => {
                let at = time_from_millis(request["timestamp"].as_i64());
                out.facts().is_session = true;
                out.link(Place { at, index, key: record.key.unwrap_or_default().to_owned(), undone });
                turn(&request, at, out);
            }
            StoredRow::BadLines { first, count } => {
                out.gap(
                    GapReason::Malformed,
                    format!("{count} of its changes cannot be applied; the first is number {first}"),
                );
            }
        }
        Ok(())
    }

    /// Each request comes once, in its last version. Of several copies of a chat, the one that goes furthest is live.
    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut copies = Vec::new();
        for part in evidence.parts(evidence.session())?.iter().filter(|part| part.role == Role::Transcript) {
            copies.push(evidence.entries(part)?);
        }
        copies.sort_by_key(|entries| entries.iter().filter_map(|entry| entry.link.as_ref()?.at).max());
        let mut seen = HashSet::new();
        let mut chosen: Vec<Entry<Place>> = Vec::new();
        for (rank, entries) in copies.into_iter().rev().enumerate() {
            for mut entry in entries.into_iter().rev() {
                if rank > 0 || entry.link.as_ref().is_some_and(|place| place.undone) {
                    entry.set_live(false);
                }
                if entry.link.as_ref().map_or(!entry.superseded, |place| seen.insert(place.key.clone())) {
                    chosen.push(entry);
                }
            }
        }
        chosen.sort_by(|one, other| one.link.cmp(&other.link));
        Ok(chosen.into_iter().flat_map(|entry| entry.events).collect())
    }
}

fn turn(request: &Value, at: Option<Timestamp>, out: &mut Out<'_>) {
    out.happened_at(at);
    let asked = request["message"]["text"].as_str().unwrap_or(text(&request["message"]));
    // VS Code starts a request by itself when a command in the background ends.
    add_text(if request["isSystemInitiated"] == true { EventKind::Context } else { EventKind::Prompt }, asked, out);

    let parts = list(&request["response"]);
    let result = &request["result"];
    let rounds = list(&result["metadata"]["toolCallRounds"]);
    for round in rounds {
        out.happened_at(time_from_millis(round["timestamp"].as_i64()).or(at));
        add_text(EventKind::Reasoning, &joined(&round["thinking"]["text"]), out);
        add_text(EventKind::Reply, text(&round["response"]), out);
        for call in list(&round["toolCalls"]) {
            tools::recorded_call(call, &result["metadata"]["toolCallResults"], parts, out);
        }
    }
    // The rounds hold what the model was sent and wrote. What they lack is taken from what the chat view showed.
    match rounds.last() {
        None => shown(parts, out),
        Some(last) if !list(&last["toolCalls"]).is_empty() => {
            let after_tools = parts.rsplit(|part| part["kind"] == tools::INVOCATION).next().unwrap_or_default();
            shown(after_tools, out);
        }
        Some(_) => {}
    }
    tools::other_edits(parts, out);

    out.happened_at(time_from_millis(request["modelState"]["completedAt"].as_i64()).or(at));
    if let Some(message) = result["errorDetails"]["message"].as_str() {
        out.event(EventKind::Notice, message).is_error = true;
    } else if request["isCanceled"] == true || request["modelState"]["value"] == 2 {
        out.event(EventKind::Notice, "Interrupted");
    }
    tokens(request, out);
}

fn shown(parts: &[Value], out: &mut Out<'_>) {
    let mut reply = String::new();
    for part in parts {
        match text(&part["kind"]) {
            "" => reply += part.as_str().unwrap_or(text(&part["value"])),
            "markdownContent" | "markdownVuln" => reply += text(&part["content"]["value"]),
            "inlineReference" => reply += &format!("`{}`", reference(part)),
            kind if UNSHOWN.contains(&kind) => {}
            kind => {
                add_reply(&std::mem::take(&mut reply), out);
                match kind {
                    "thinking" => add_text(EventKind::Reasoning, &joined(&part["value"]), out),
                    "warning" => add_text(EventKind::Notice, text(&part["content"]["value"]), out),
                    tools::INVOCATION => tools::shown_call(part, out),
                    _ => out.unknown("response part", kind),
                }
            }
        }
    }
    add_reply(&reply, out);
}

/// An edit is shown between two fences, which are all that is left of it in the text.
fn add_reply(reply: &str, out: &mut Out<'_>) {
    if reply.contains(|letter: char| letter != '`' && !letter.is_whitespace()) {
        add_text(EventKind::Reply, reply, out);
    }
}

/// The name of the symbol or the file that stands within a reply.
fn reference(part: &Value) -> &str {
    let target = &part["inlineReference"];
    let path = target["path"].as_str().unwrap_or(text(&target["uri"]["path"]));
    part["name"].as_str().or(target["name"].as_str()).unwrap_or(path.rsplit('/').next().unwrap_or_default())
}

/// Reasoning is a text, or a list of pieces.
fn joined(thinking: &Value) -> String {
    list(thinking).iter().map(text).chain(thinking.as_str()).collect()
}

fn add_text(kind: EventKind, text: &str, out: &mut Out<'_>) {
    if !text.trim().is_empty() {
        out.event(kind, text.trim());
    }
}

/// The output is that of all rounds. The input is only the last round's, with no share for the cache.
fn tokens(request: &Value, out: &mut Out<'_>) {
    let metadata = &request["result"]["metadata"];
    let chosen = request["modelId"].as_str().and_then(|id| id.rsplit('/').next()).filter(|model| *model != "auto");
    let model = metadata["resolvedModel"].as_str().or(chosen);
    let input = metadata["promptTokens"].as_u64();
    let output = request["completionTokens"].as_u64().or(metadata["outputTokens"].as_u64());
    match request["requestId"].as_str() {
        Some(id) if input.is_some() || output.is_some() => {
            out.response(id, model, Usage::new(input.unwrap_or(0), output.unwrap_or(0), 0)).tier = Tier::Estimated;
        }
        _ if model.is_some() => out.facts().model = model.map(str::to_owned),
        _ => {}
    }
}
