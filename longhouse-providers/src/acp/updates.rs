//! Turns the `update` of ACP's `session/update` notifications into events.
//!
//! A renderer keeps a [`Decoder`] in its state, gives it each [`Update`], and tells it where a turn ends.
//! Messages come in chunks, and a call can come before its arguments, so `arrange` passes the events of the
//! part through [`join`]. What an agent adds to the protocol is read by its [`Dialect`].

use std::collections::HashMap;

use longhouse_core::{Edit, Event, EventKind, Output};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::common::readable::{self, TodoStatus};
use crate::common::wire::{Raw, Str, or_default, try_parse};
use crate::common::{git_branch, uri};

/// The rank of a title from `session_info_update`.
pub const TITLE_RANK: u8 = 1;

/// A longer message is shown as several, which bounds the state.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Beyond this, the oldest call without a result is forgotten.
const MAX_OPEN_CALLS: usize = 256;

/// Updates that say nothing of the conversation.
const BOOKKEEPING: &[&str] =
    &["available_commands_update", "config_option_update", "current_mode_update", "usage_update"];

/// One `update`, of any kind. A field of the wrong type counts as absent.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Update<'a> {
    /// Its kind, such as `agent_message_chunk`.
    #[serde(borrow)]
    pub session_update: Str<'a>,
    /// One block in a chunk, and a list in a tool call.
    pub content: Raw<'a>,
    /// The message that a chunk belongs to, if the agent says.
    #[serde(default, deserialize_with = "or_default")]
    pub message_id: Option<String>,
    /// The call that it is about.
    #[serde(default, deserialize_with = "or_default")]
    pub tool_call_id: Option<String>,
    /// The tool's own name, which few agents give.
    #[serde(default, deserialize_with = "or_default")]
    pub name: Option<String>,
    /// The title of a call or of the session.
    #[serde(default, deserialize_with = "or_default")]
    pub title: Option<String>,
    /// The kind of tool, such as `read` or `execute`.
    #[serde(default, deserialize_with = "or_default")]
    pub kind: Option<String>,
    /// `pending`, `in_progress`, `completed` or `failed`.
    #[serde(default, deserialize_with = "or_default")]
    pub status: Option<String>,
    /// A call's arguments.
    pub raw_input: Raw<'a>,
    /// What the tool returned, in the agent's own shape.
    pub raw_output: Raw<'a>,
    /// The agent's extensions.
    #[serde(rename = "_meta")]
    pub meta: Raw<'a>,
    #[serde(default, deserialize_with = "or_default")]
    locations: Vec<Location>,
    #[serde(default, deserialize_with = "or_default")]
    entries: Vec<PlanEntry>,
}

#[derive(Debug, Deserialize)]
struct Location {
    path: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct PlanEntry {
    content: String,
    status: String,
}

/// A tool call, as far as its updates have described it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// The name that is shown: the tool's own, or else its kind, or else its first title.
    pub tool: String,
    /// ACP's kind of tool. Only an `execute` call has a command.
    pub kind: String,
    /// The command line that it runs.
    pub command: Option<String>,
    /// The files that it reads.
    pub reads: Vec<String>,
    id: String,
    has_input: bool,
    /// The last content that was sent. The update that ends the call need not repeat it.
    content: Vec<Value>,
}

/// How a call ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// What the tool returned.
    pub text: String,
    /// Whether it failed. A non-zero `exit_code` is a failure in any case.
    pub failed: bool,
    /// Whether it failed because it was refused permission. The protocol does not say.
    pub denied: bool,
    /// The exit code of its command.
    pub exit_code: Option<i64>,
    /// The changes that it made. They are dropped if it failed.
    pub edits: Vec<Edit>,
}

/// Reads what one agent adds to the protocol. Each method corrects what the protocol alone gave.
pub trait Dialect {
    /// Says what a chunk from the user's side is, since an agent can inject text there.
    fn user_chunk(&self, _update: &Update<'_>, text: String) -> (EventKind, String) {
        (EventKind::Prompt, text)
    }

    /// Sees each update of a call.
    fn call(&self, _update: &Update<'_>, _call: &mut Call) {}

    /// Sees the update that ends a call.
    fn outcome(&self, _update: &Update<'_>, _outcome: &mut Outcome) {}
}

/// The protocol with no additions.
#[derive(Clone, Copy, Debug)]
pub struct Standard;

impl Dialect for Standard {}

/// What one update leaves for the next: the message that is being streamed, and the calls that have not ended.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Decoder {
    message: Option<Message>,
    calls: Vec<Call>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Message {
    kind: EventKind,
    id: Option<String>,
    text: String,
    is_split: bool,
}

impl Decoder {
    /// Adds the events of one update. A kind that the protocol does not have becomes a gap.
    pub fn decode<L>(&mut self, update: &Update<'_>, dialect: &impl Dialect, out: &mut Output<'_, L>) {
        match &*update.session_update {
            "user_message_chunk" => {
                let Some(text) = chunk_text(update, out) else { return };
                let (kind, text) = dialect.user_chunk(update, text);
                // These are the whole blocks of a prompt, and not pieces of a stream.
                self.chunk(kind, update, "\n", text, out);
            }
            kind @ ("agent_message_chunk" | "agent_thought_chunk") => {
                let Some(text) = chunk_text(update, out) else { return };
                let kind = if kind == "agent_message_chunk" { EventKind::Reply } else { EventKind::Reasoning };
                self.chunk(kind, update, "", text, out);
            }
            "tool_call" | "tool_call_update" => self.call(update, dialect, out),
            "plan" if !update.entries.is_empty() => {
                self.end_message(out);
                let line = |step: &PlanEntry| readable::todo_line(TodoStatus::from_name(&step.status), &step.content);
                out.event(EventKind::Notice, update.entries.iter().map(line).collect::<Vec<_>>().join("\n"));
            }
            "plan" => {}
            "session_info_update" => out.facts().offer_title(TITLE_RANK, update.title.as_deref().unwrap_or_default()),
            kind if BOOKKEEPING.contains(&kind) => {}
            kind => out.unknown("update", kind),
        }
    }

    /// Says that the next chunk begins a new message. Call it before adding an event of your own.
    ///
    /// Chunks can end in mid-word, so a message of several is added once more here, whole, for search to find.
    pub fn end_message<L>(&mut self, out: &mut Output<'_, L>) {
        if let Some(message) = self.message.take().filter(|message| message.is_split) {
            out.event(message.kind, message.text).tentative = true;
        }
    }

    /// Says that the turn is over. Its message is complete, and its calls will get no result.
    pub fn end_turn<L>(&mut self, out: &mut Output<'_, L>) {
        self.end_message(out);
        self.calls.clear();
    }

    fn chunk<L>(&mut self, kind: EventKind, update: &Update<'_>, glue: &str, text: String, out: &mut Output<'_, L>) {
        let is_continued = |message: &&mut Message| {
            message.kind == kind && message.id == update.message_id && message.text.len() < MAX_MESSAGE_BYTES
        };
        if let Some(message) = self.message.as_mut().filter(is_continued) {
            let text = format!("{glue}{text}");
            message.text.push_str(&text);
            message.is_split = true;
            let piece = out.event(kind, text);
            piece.tentative = true;
            piece.searchable = false;
            return;
        }
        self.end_message(out);
        out.event(kind, text.as_str()).tentative = true;
        self.message = Some(Message { kind, id: update.message_id.clone(), text, is_split: false });
    }

    fn call<L>(&mut self, update: &Update<'_>, dialect: &impl Dialect, out: &mut Output<'_, L>) {
        let id = update.tool_call_id.as_deref().unwrap_or_default();
        let open = self.calls.iter().position(|call| call.id == id).map(|place| self.calls.remove(place));
        // An update can be the first that is heard of a call, but a late one of an ended call has no arguments.
        let is_announced = &*update.session_update == "tool_call" || update.raw_input.is_some();
        let is_new = open.is_none();
        if is_new && !is_announced {
            return;
        }
        let mut call = open.unwrap_or_else(|| Call::new(id, update));
        let input = update.raw_input.map(|json| json.get()).filter(|json| *json != "{}" && !call.has_input);
        call.take_in(update);
        dialect.call(update, &mut call);
        if call.kind == "execute" && call.command.is_none() {
            call.command = command_in(update.raw_input);
        }
        if is_new {
            self.end_message(out);
        }
        if is_new || input.is_some() {
            call.has_input = input.is_some();
            call.show(input, update.title.as_deref(), out);
        }

        if let Some(status @ ("completed" | "failed" | "cancelled")) = update.status.as_deref() {
            let mut outcome = call.outcome(status, update.raw_output);
            dialect.outcome(update, &mut outcome);
            call.finish(outcome, out);
        } else {
            if self.calls.len() >= MAX_OPEN_CALLS {
                self.calls.remove(0);
            }
            self.calls.push(call);
        }
    }
}

impl Call {
    fn new(id: &str, update: &Update<'_>) -> Self {
        let kind = update.kind.as_ref().filter(|kind| *kind != "other");
        let tool = update.name.as_ref().or(kind).or(update.title.as_ref()).map_or("tool", String::as_str);
        Self { id: id.to_owned(), tool: tool.to_owned(), ..Self::default() }
    }

    /// An update holds only the fields that have changed.
    fn take_in(&mut self, update: &Update<'_>) {
        if let Some(kind) = &update.kind {
            self.kind.clone_from(kind);
        }
        if let Some(content) = try_parse(update.content) {
            self.content = content;
        }
        if self.kind == "read" && !update.locations.is_empty() {
            self.reads = update.locations.iter().map(|location| location.path.clone()).collect();
        }
    }

    /// A call without arguments is tentative: [`join`] puts a later event of the same call in its place.
    fn show<L>(&self, input: Option<&str>, title: Option<&str>, out: &mut Output<'_, L>) {
        let title = title.filter(|title| *title != self.tool).unwrap_or_default();
        let text = input.map_or_else(|| title.to_owned(), |json| readable::arguments(json, &[]));
        let event = out.tool_call(&self.tool, Some(&self.id), text).with_input(input.unwrap_or("{}"));
        event.command.clone_from(&self.command);
        event.tentative = input.is_none();
    }

    fn outcome(&self, status: &str, raw_output: Raw<'_>) -> Outcome {
        let of_type = |kind: &'static str| self.content.iter().filter(move |item| item["type"] == kind);
        let texts: Vec<String> = of_type("content").filter_map(|item| block_text(&item["content"])).collect();
        let text = match raw_output {
            Some(json) if texts.is_empty() => readable::outline(json.get()),
            _ => texts.join("\n"),
        };
        Outcome {
            text,
            failed: status != "completed",
            denied: false,
            exit_code: self.command.as_ref().and_then(|_| exit_code_in(raw_output)),
            edits: of_type("diff").filter_map(edit_in).collect(),
        }
    }

    fn finish<L>(self, outcome: Outcome, out: &mut Output<'_, L>) {
        if let Some(command) = &self.command {
            git_branch::note(command, "", &outcome.text, out.facts());
        }
        let result = out.tool_result(Some(&self.id), outcome.text, outcome.failed);
        result.denied = outcome.denied;
        result.tool = Some(self.tool);
        result.command = self.command;
        if let Some(code) = outcome.exit_code {
            result.exited(code);
        }
        if result.is_error {
            return;
        }
        for path in self.reads {
            result.reads(path);
        }
        for edit in outcome.edits {
            out.file_change(Some(&self.id), edit);
        }
    }
}

fn chunk_text<L>(update: &Update<'_>, out: &mut Output<'_, L>) -> Option<String> {
    let block: Value = try_parse(update.content).unwrap_or_default();
    let text = block_text(&block);
    if text.is_none() {
        out.unknown("block", block["type"].as_str().unwrap_or_default());
    }
    text
}

/// The text of a content block. `None` for a type that the protocol does not have.
fn block_text(block: &Value) -> Option<String> {
    let mention = |uri: &Value| {
        let uri = uri.as_str().unwrap_or_default();
        format!("@{}", uri::file_path(uri).as_deref().unwrap_or(uri))
    };
    Some(match block["type"].as_str()? {
        "text" => block["text"].as_str()?.to_owned(),
        "image" => "[image]".into(),
        "audio" => "[audio]".into(),
        "resource_link" => mention(&block["uri"]),
        "resource" => mention(&block["resource"]["uri"]),
        _ => return None,
    })
}

/// Agents send either the whole file or only the passage that changed, and do not say which.
pub(super) fn edit_in(diff: &Value) -> Option<Edit> {
    let (path, after) = (diff["path"].as_str()?, diff["newText"].as_str()?);
    Some(match diff["oldText"].as_str() {
        None => Edit::created(path, after),
        Some("") => Edit::overwritten(path, after),
        Some(before) => Edit::replacing(path, [(before, after)]),
    })
}

/// The protocol does not name a command's argument. These are the names in use.
pub(super) fn command_in(raw_input: Raw<'_>) -> Option<String> {
    let input: Value = try_parse(raw_input)?;
    let joined = |name: &str, glue: &str| match &input[name] {
        Value::String(line) => Some(line.clone()),
        Value::Array(items) => Some(items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(glue)),
        _ => None,
    };
    joined("command", " ").or_else(|| joined("cmd", " ")).or_else(|| joined("commands", "\n"))
}

fn exit_code_in(raw_output: Raw<'_>) -> Option<i64> {
    #[derive(Deserialize)]
    struct Ended<'a> {
        #[serde(alias = "exitCode", alias = "exit")]
        exit_code: Option<i64>,
        #[serde(borrow)]
        metadata: Raw<'a>,
    }
    let ended: Ended = try_parse(raw_output)?;
    ended.exit_code.or_else(|| try_parse::<Ended>(ended.metadata)?.exit_code)
}

/// Makes one event of each message's chunks, and of a call and its late arguments. Give it the events of one
/// part, in order, once it is settled which are live. Events that no [`Decoder`] made pass through.
pub fn join(events: impl IntoIterator<Item = Event>) -> Vec<Event> {
    let mut groups: Vec<Vec<Event>> = Vec::new();
    let mut open_message: Option<usize> = None;
    let mut calls_without_input = HashMap::new();
    for event in events {
        let mut place = None;
        if event.kind == EventKind::ToolCall {
            let key = (event.call_id.clone(), event.live);
            place = calls_without_input.remove(&key).filter(|_| !event.tentative);
            if event.tentative {
                calls_without_input.insert(key, groups.len());
            }
        } else if event.kind == EventKind::ToolResult {
            calls_without_input.remove(&(event.call_id.clone(), event.live));
        } else if event.tentative {
            let open = open_message.take().filter(|&open| groups[open][0].kind == event.kind);
            if event.searchable && open.is_some_and(|open| groups[open].len() > 1) {
                // This is the whole message, which is there only for search.
                continue;
            }
            place = open.filter(|&open| !event.searchable && groups[open][0].live == event.live);
            open_message = Some(place.unwrap_or(groups.len()));
        }
        match place {
            Some(place) => groups[place].push(event),
            None => groups.push(vec![event]),
        }
    }
    groups.into_iter().filter_map(merge).collect()
}

/// The last event of a group stands for all of it, so that a follower who has had the earlier ones gets it anew.
fn merge(mut group: Vec<Event>) -> Option<Event> {
    let mut event = group.pop()?;
    if event.tentative && event.kind != EventKind::ToolCall {
        event.text = group.iter().chain([&event]).map(|chunk| chunk.text.as_str()).collect();
        event.searchable = true;
        if event.text.trim().is_empty() {
            return None;
        }
    }
    event.at = group.first().map_or(event.at, |first| first.at);
    for earlier in group {
        event.replaces(earlier);
    }
    Some(event)
}
