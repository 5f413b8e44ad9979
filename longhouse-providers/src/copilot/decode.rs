//! Says what each event means.
//!
//! A rewind takes lines out of the file, so the archive's generations show what it undid, and all lines are live.

use longhouse_core::{EventKind, Framing, LinkBasis, NativeId, Output, Parent, Record, Relation, Renderer, Unreadable};
use serde::{Deserialize, Serialize};

use super::source::WORKSPACE;
use super::tokens::Meter;
use super::tools::{self, RunningCalls};
use super::wire::{Attachment, Data, Line, Place, Workspace};
use crate::common::uuid::is_uuid;
use crate::common::wire::{Str, time, try_parse};

pub(super) type Out<'a> = Output<'a, ()>;

/// Events that change a setting, or repeat what others say. A name that ends in `.` or `_` is a prefix.
const BOOKKEEPING: &[&str] = &[
    "assistant.fusion_",
    "assistant.intent",
    "assistant.turn_",
    "external_tool.",
    "hook.",
    "human_response.recorded",
    "mcp.",
    "model.",
    "permission.",
    "session.auto_",
    "session.autopilot_",
    "session.binary_asset",
    "session.canvas.",
    "session.compaction_start",
    "session.completion_receipt",
    "session.fusion_",
    "session.mode_",
    "session.model_deselected",
    "session.permission_recovery",
    "session.permissions_changed",
    "session.plan_changed",
    "session.remote_steerable_changed",
    "session.request_body_compression_disabled",
    "session.schedule_",
    "session.session_limits_changed",
    "session.task_complete",
    "session.usage_checkpoint",
    "session.workspace_file_changed",
    "skill.context_",
    "skill.invoked_ref",
    "subagent.",
    "tool_search.",
];

const GENERATED_TITLE: u8 = 1;
const NAME: u8 = 2;

pub(super) struct Events;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    calls: RunningCalls,
    meter: Meter,
    /// The digest of an `assistant.reasoning`, until the next message, which can repeat it.
    reasoning: Option<String>,
}

impl Renderer for Events {
    const VERSION: u32 = 1;
    type State = State;
    type Link = ();

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match record.part.framing {
            Framing::Whole if record.part.name == WORKSPACE => workspace(record.bytes, out),
            // The calls that wrote the plan show it.
            Framing::Whole => {}
            _ => line(record, state, out)?,
        }
        Ok(())
    }
}

/// The CLI writes this file again at each turn, and a half-written one loses nothing.
fn workspace(yaml: &[u8], out: &mut Out<'_>) {
    let Ok(workspace) = serde_saphyr::from_str::<Workspace>(&String::from_utf8_lossy(yaml)) else { return };
    let facts = out.facts();
    facts.offer_title(GENERATED_TITLE, &workspace.summary.unwrap_or_default());
    facts.offer_title(NAME, &workspace.name.unwrap_or_default());
    facts.cwd = workspace.cwd.filter(|cwd| !cwd.is_empty());
}

fn line(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let line: Line = record.json()?;
    let kind = &*line.kind;
    let is_listed = |name: &&str| if name.ends_with(['.', '_']) { kind.starts_with(name) } else { kind == *name };
    if BOOKKEEPING.iter().any(is_listed) || try_parse(line.ephemeral) == Some(true) {
        return Ok(());
    }
    let data: Data = line.data.map(|data| serde_json::from_str(data.get())).transpose()?.unwrap_or_default();
    let at = time(try_parse::<Str>(line.timestamp).as_deref());
    let is_nested = line.agent_id.is_some() || data.parent_tool_call_id.is_some();
    // Event ids are unique, and a fork keeps them.
    let id = line.id.map_or_else(|| blake3::hash(record.bytes).to_string(), String::from);
    match kind {
        "session.start" => {
            out.happened_at(at);
            let place: Place = try_parse(data.context).unwrap_or_default();
            let facts = out.facts();
            facts.opened_at = at;
            facts.cwd = place.cwd;
            facts.branch = place.branch;
            state.meter.select_model(data.selected_model);
        }
        "session.resume" => {
            note_branch(try_parse::<Place>(data.context).and_then(|place| place.branch), out);
            state.meter.select_model(data.selected_model);
        }
        "session.context_changed" => note_branch(try_parse(data.branch), out),
        "session.model_change" if is_nested => {}
        "session.model_change" => state.meter.select_model(data.new_model),
        "session.usage_record" => state.meter.request(&id, data.usage, is_nested, at, out),
        "session.shutdown" => state.meter.shutdown(&id, data.model_metrics, at, out),
        _ => {
            out.happened_at(at);
            match kind {
                "assistant.message" => state.meter.message(&id, &data, is_nested, at, out),
                "session.compaction_complete" => state.meter.compaction(&id, data.compaction_tokens_used, at, out),
                "tool.execution_complete" => state.meter.metered_tool(&id, data.tool_usage, at, out),
                _ => {}
            }
            activity(kind, data, &record.part.session, state, out);
        }
    }
    if is_nested {
        for event in out.events() {
            event.nested = true;
            // A subagent talks with the model that called it, and not with the person.
            if matches!(event.kind, EventKind::Prompt | EventKind::Reply) {
                event.kind = EventKind::Context;
            }
        }
    }
    Ok(())
}

fn note_branch(branch: Option<String>, out: &mut Out<'_>) {
    if branch.is_some() {
        out.facts().branch = branch;
    }
}

fn activity(kind: &str, data: Data<'_>, session: &NativeId, state: &mut State, out: &mut Out<'_>) {
    match kind {
        "user.message" => user(data, out),
        "assistant.message" => {
            out.facts().is_session = true;
            let shown = state.reasoning.take();
            let is_new = |text: &Str| shown.as_ref().is_none_or(|shown| *shown != digest(text));
            add_text(EventKind::Reasoning, data.reasoning_text.filter(is_new), out);
            add_text(EventKind::Reply, data.content, out);
            data.tool_requests.iter().flatten().for_each(|request| tools::call(request, out));
        }
        "assistant.reasoning" => {
            state.reasoning = data.content.as_deref().map(digest);
            add_text(EventKind::Reasoning, data.content, out);
        }
        "tool.execution_start" => state.calls.start(&data),
        "tool.execution_complete" => tools::result(data, &mut state.calls, out),
        "tool.user_requested" => tools::typed_command(&data, out),
        "system.message" => out.boilerplate(data.content.unwrap_or_default()),
        "system.notification" | "skill.invoked" => add_text(EventKind::Context, data.content, out),
        "session.handoff" => add_text(EventKind::Context, data.summary, out),
        "session.compaction_complete" if try_parse(data.success) == Some(false) => {
            let cause = try_parse(data.error).unwrap_or_else(|| "The conversation was not compacted.".to_owned());
            out.event(EventKind::Notice, cause);
        }
        "session.compaction_complete" => {
            out.event(EventKind::Compaction, data.summary_content.unwrap_or_default());
        }
        "session.truncation" => {
            out.event(EventKind::Notice, "The oldest messages were dropped from the model's context.");
        }
        "session.context_cleared" => {
            out.event(EventKind::Notice, "The model's context was cleared.");
        }
        "session.info" | "session.warning" => {
            if try_parse(data.info_type) == Some("fork")
                && let Some(parent) = data.message.as_deref().and_then(|message| forked_from(message, session))
            {
                out.facts().parent = Some(Parent::new(parent, Relation::Fork, LinkBasis::Recorded));
            }
            add_text(EventKind::Notice, data.message, out);
        }
        "session.error" => out.event(EventKind::Notice, data.message.unwrap_or_default()).is_error = true,
        "abort" => {
            out.event(EventKind::Notice, "The turn was interrupted.");
        }
        _ => out.unknown("event", kind),
    }
}

/// `content` is what was typed. The CLI's additions are in `transformedContent`, which is not shown.
fn user(data: Data<'_>, out: &mut Out<'_>) {
    out.facts().is_session = true;
    let is_injected = try_parse::<Str>(data.source).is_some_and(|source| &*source != "user")
        || try_parse(data.is_autopilot_continuation) == Some(true);
    let attachments: Vec<Attachment> = try_parse(data.attachments).unwrap_or_default();
    let mut text = String::from(data.content.unwrap_or_default());
    if text.trim().is_empty() {
        if attachments.is_empty() {
            return;
        }
        text = "[attachment]".to_owned();
    }
    let event = out.event(if is_injected { EventKind::Context } else { EventKind::Prompt }, text);
    for path in attachments.into_iter().filter(|file| file.kind != "directory").filter_map(|file| file.path) {
        event.reads(path);
    }
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

/// A fork's only link is the sentence `Forked from "name" (id) as "name" (id).`, after the copied events.
/// Those can hold the sentence of an earlier fork, so the last one counts.
fn forked_from(message: &str, session: &NativeId) -> Option<NativeId> {
    let words = message.strip_prefix("Forked from")?.rsplit(|c: char| !c.is_ascii_hexdigit() && c != '-');
    words.filter(|word| is_uuid(word)).find(|id| *id != session.as_str()).map(NativeId::new)
}

/// Adds an event, unless its text is blank.
fn add_text(kind: EventKind, text: Option<Str<'_>>, out: &mut Out<'_>) {
    if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
        out.event(kind, text);
    }
}
