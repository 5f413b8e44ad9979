//! Says what each record means.

use longhouse_core::{
    Event, EventKind, Evidence, KeptError, LinkBasis, NativeId, Output, Parent, Record, Relation, Renderer, Role,
    Unreadable,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::source::{agent_id, top_session};
use super::system;
use super::tokens::{self, Meter, Telemetry};
use super::wire::{AgentMeta, CallOutcome, ForkedFrom, Line};
use crate::common::tree::{Node, mark_live};
use crate::common::wire::{Str, time, try_parse};
use crate::gemini::parts::{self, Part, UserText, add_text};
use crate::gemini::tools::{self, ToolResult};

pub(super) type Out<'a> = Output<'a, Node>;

pub(super) struct Chats;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    pub(super) meter: Meter,
    /// The id and arguments of each call of this turn whose result will need them.
    calls: Vec<(Option<String>, String)>,
    /// Whether the next user's record is what a slash command expanded to.
    pub(super) expects_expansion: bool,
}

impl Renderer for Chats {
    const VERSION: u32 = 1;
    type State = State;
    type Link = Node;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        match record.part.role {
            Role::Sidecar => agent_meta(record, out),
            Role::Index => {
                let line: Line = record.json()?;
                if let Some(telemetry) = Telemetry::of(line.system_payload) {
                    out.facts().model = telemetry.model.clone();
                    tokens::report_request(&line, &telemetry, out);
                }
            }
            _ => line(record, state, out)?,
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut events = Vec::new();
        for part in evidence.parts(evidence.session())?.iter().filter(|part| part.role == Role::Transcript) {
            let mut entries = evidence.entries(part)?;
            mark_live(&mut entries);
            events.extend(entries.into_iter().flat_map(|entry| entry.events));
        }
        Ok(events)
    }
}

/// The CLI writes this file again as the subagent runs, and a half-written one loses nothing.
fn agent_meta(record: &Record<'_>, out: &mut Out<'_>) {
    let Ok(meta) = record.json::<AgentMeta>() else { return };
    let facts = out.facts();
    facts.offer_title(system::GENERATED_TITLE, &meta.description.unwrap_or_default());
    if let (Some(top), Some(parent)) = (top_session(&record.part.session), meta.parent_agent_id) {
        facts.parent = Some(Parent::new(agent_id(top, &parent), Relation::Subagent, LinkBasis::Recorded));
    }
}

fn line(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let line: Line = record.json()?;
    // Later records name this one as their parent, so it is linked even if its content is unreadable.
    link(&line, false, out);
    let content = parts::parse(line.message.as_ref().and_then(|message| message.parts))?;
    let top = top_session(&record.part.session);
    note_session(&line, top, out);
    if &*line.kind == "system" {
        system::decode(&line, state, out);
        let is_note = out.events().is_empty() && line.subtype.as_deref() != Some("rewind");
        link(&line, is_note, out);
        return Ok(());
    }
    out.happened_at(line.time());
    out.facts().is_session = true;
    match &*line.kind {
        "user" => user(&line, &content, state, out),
        "assistant" => {
            if top.is_none() {
                state.meter.reply(&line, out);
            }
            assistant(&content, state, out);
        }
        "tool_result" => results(&line, &content, state, out),
        kind => out.unknown("record", kind),
    }
    Ok(())
}

impl Line<'_> {
    pub(super) fn time(&self) -> Option<jiff::Timestamp> {
        time(try_parse::<Str>(self.timestamp).as_deref())
    }
}

fn link(line: &Line<'_>, is_note: bool, out: &mut Out<'_>) {
    if let Some(id) = line.uuid.as_deref() {
        out.link(Node { id: id.to_owned(), parent: line.parent_uuid.as_deref().map(str::to_owned), is_note });
    }
}

fn note_session(line: &Line<'_>, top: Option<&str>, out: &mut Out<'_>) {
    let facts = out.facts();
    if facts.cwd.is_none() {
        facts.cwd = try_parse(line.cwd);
    }
    facts.branch = try_parse(line.git_branch).or(facts.branch.take());
    if let Some(source) = try_parse::<ForkedFrom>(line.forked_from) {
        facts.parent = Some(Parent::new(NativeId::new(source.session_id), Relation::Fork, LinkBasis::Recorded));
    } else if facts.opened_at.is_none() {
        facts.opened_at = line.time();
    }
    if let Some(top) = top {
        facts.parent = Some(Parent::new(NativeId::new(top), Relation::Subagent, LinkBasis::Location));
    }
}

fn user(line: &Line<'_>, content: &[Part<'_>], state: &mut State, out: &mut Out<'_>) {
    let mut text = UserText::of(content);
    let is_expansion = std::mem::take(&mut state.expects_expansion);
    let is_typed = matches!(line.subtype.as_deref(), None | Some("mid_turn_user_message" | "realtime_message"))
        && matches!(try_parse(line.provenance), None | Some("real_user"))
        && matches!(try_parse(line.external_input_kind), None | Some("message"));
    if !is_typed || is_expansion {
        return text.emit(EventKind::Context, out);
    }
    if line.subtype.is_none() {
        state.calls.clear();
    }
    let payload: Value = try_parse(line.system_payload).unwrap_or_default();
    if let Some(displayed) = payload["displayText"].as_str().filter(|displayed| !displayed.trim().is_empty()) {
        text.typed = displayed.to_owned();
    }
    // Over ACP a slash command is recorded as a prompt.
    let is_command = line.agent_id.is_none() && parts::is_slash_command(&text.typed);
    text.emit(if is_command { EventKind::Command } else { EventKind::Prompt }, out);
}

fn assistant(content: &[Part<'_>], state: &mut State, out: &mut Out<'_>) {
    add_text(EventKind::Reasoning, parts::reasoning(content), out);
    add_text(EventKind::Reply, parts::text(content), out);
    for call in content.iter().filter_map(|part| part.function_call.as_ref()) {
        let (id, arguments) = (call.id.as_deref(), tools::json(call.args));
        tools::call(&call.name, id, arguments, out);
        if tools::result_needs_arguments(&call.name) {
            state.calls.push((id.map(str::to_owned), arguments.to_owned()));
        }
    }
}

fn results(line: &Line<'_>, content: &[Part<'_>], state: &mut State, out: &mut Out<'_>) {
    let outcome: CallOutcome = try_parse(line.tool_call_result).unwrap_or_default();
    for response in content.iter().filter_map(|part| part.function_response.as_ref()) {
        let id = response.id.as_deref();
        let held = state.calls.iter().position(|(call, _)| call.as_deref() == id);
        let arguments = held.map(|position| state.calls.remove(position).1);
        let result = ToolResult {
            tool: &response.name,
            id,
            arguments: arguments.as_deref().unwrap_or("{}"),
            text: &response.text(),
            display: outcome.result_display,
            failed: response.is_error() || matches!(try_parse(outcome.status), Some("error" | "cancelled")),
        };
        result.emit(out);
    }
    add_text(EventKind::Context, parts::text(content), out);
}
