//! The events and tokens of one message.

use std::collections::BTreeSet;

use jiff::Timestamp;
use longhouse_core::{EventKind, NativeId, Tie, Unreadable, Usage};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::parts::{self, Part, UserText, add_text};
use super::thread::Written;
use super::tools::{self, ToolResult};
use super::wire::{Message, Thought, Tokens, ToolCall};
use crate::common::wire::{Str, time, try_parse};

/// How the messages begin that the CLI sends in the person's name.
const INJECTED: [&str; 7] = [
    "[Function Response: ",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "System: Please continue.",
    "System: Potential loop detected.",
    "[System: ",
    "User steering update:",
];
const AFTER_SUMMARY: &str = "Got it. Thanks for the additional context!";
/// What the CLI says in the model's name.
const PLACEHOLDERS: [&str; 3] =
    [AFTER_SUMMARY, "Got it. Thanks for the context!", "[The previous response was interrupted before it completed.]"];

/// A response is written again whenever one of its calls moves on, and its results once more as a user's message.
/// This says how much of the last one has been decoded.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    pub(super) is_subagent: bool,
    response: String,
    calls: usize,
    answered: BTreeSet<String>,
}

/// A message with all of its parts read, so that decoding it cannot fail half-way.
pub(super) struct Parsed<'a> {
    message: Message<'a>,
    content: Vec<Part<'a>>,
    displayed: Vec<Part<'a>>,
    /// The parts of each call's result.
    results: Vec<Vec<Part<'a>>>,
}

impl<'a> Parsed<'a> {
    pub(super) fn from_json(json: &'a [u8]) -> Result<Self, Unreadable> {
        let message: Message = serde_json::from_slice(json)?;
        let results = message.tool_calls.iter().flatten().map(|call| parts::parse(call.result));
        let results = results.collect::<Result<_, _>>()?;
        let content = parts::parse(message.content)?;
        let displayed = parts::parse(message.display_content)?;
        Ok(Self { message, content, displayed, results })
    }

    fn calls(&self) -> &[ToolCall<'a>] {
        self.message.tool_calls.as_deref().unwrap_or_default()
    }

    /// The digest of its words and of the tools that it names, which is all that a copy of it is sure to keep.
    fn digest(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.message.kind.as_bytes()).update(parts::text(&self.content).trim().as_bytes());
        let in_content = self.content.iter().filter_map(|part| {
            let called = part.function_call.as_ref().map(|call| &*call.name);
            called.or(part.function_response.as_ref().map(|response| &*response.name))
        });
        let tools: BTreeSet<&str> = self.calls().iter().map(|call| &*call.name).chain(in_content).collect();
        for tool in tools {
            hasher.update(tool.as_bytes());
        }
        hasher.finalize()
    }
}

pub(super) fn decode(parsed: Parsed<'_>, state: &mut State, out: &mut Out<'_>) -> Written {
    let message = &parsed.message;
    let first_event = out.events().len();
    let at = time(try_parse::<Str>(message.timestamp).as_deref());
    out.happened_at(at);
    let is_response = message.model.is_some() || message.tokens.is_some() || !parsed.calls().is_empty();
    match &*message.kind {
        "user" => user(&parsed, state, out),
        "gemini" => {
            count_tokens(message, at, out);
            assistant(&parsed, is_response, state, out);
        }
        "info" | "warning" => add_text(EventKind::Notice, parts::text(&parsed.content), out),
        "error" => out.event(EventKind::Notice, parts::text(&parsed.content)).is_error = true,
        kind => out.unknown("message", kind),
    }
    let may_be_copy = matches!(&*message.kind, "user" | "gemini") && !is_response;
    let events = &mut out.events()[first_event..];
    events.iter_mut().for_each(|event| event.tentative = may_be_copy);
    let follows_summary = may_be_copy && events.is_empty() && parts::text(&parsed.content) == AFTER_SUMMARY;
    Written { id: message.id.to_string(), events: events.len(), digest: parsed.digest(), may_be_copy, follows_summary }
}

fn user(parsed: &Parsed<'_>, state: &mut State, out: &mut Out<'_>) {
    let responses: Vec<_> = parsed.content.iter().filter_map(|part| part.function_response.as_ref()).collect();
    if !responses.is_empty() {
        for response in responses {
            let id = response.id.as_deref();
            if id.map_or(state.answered.is_empty(), |id| !state.answered.contains(id)) {
                let (text, failed) = (&response.text(), response.is_error());
                ToolResult { tool: &response.name, id, arguments: "{}", text, display: None, failed }.emit(out);
            }
        }
        return add_text(EventKind::Context, parts::text(&parsed.content), out);
    }

    let mut user_text = UserText::of(&parsed.content);
    let text = user_text.typed.trim_start();
    if text.starts_with("<session_context>") || text.starts_with("This is the Gemini CLI. We are setting up") {
        if out.facts().cwd.is_none() {
            out.facts().cwd = first_workspace(text);
        }
        return out.boilerplate(text);
    }
    if let Some((command, output)) = typed_command(text) {
        out.event(EventKind::Command, format!("!{command}"));
        return add_text(EventKind::Context, output.to_owned(), out);
    }
    // The CLI's own "Please continue." keeps the turn's prompt as its displayed content.
    let is_continuation = text == "Please continue." && !parsed.displayed.is_empty();
    if is_continuation || INJECTED.iter().any(|start| text.starts_with(start)) {
        return user_text.emit(EventKind::Context, out);
    }
    if text.contains("<state_snapshot>") && text.trim_end().trim_end_matches("\n```").ends_with("</state_snapshot>") {
        return user_text.emit(EventKind::Compaction, out);
    }

    out.facts().is_session = true;
    let displayed = UserText::of(&parsed.displayed).typed;
    if parts::is_slash_command(&displayed) {
        out.event(EventKind::Command, displayed);
        return user_text.emit(EventKind::Context, out);
    }
    // The model is sent each `@` path in its resolved form.
    if !displayed.trim().is_empty() {
        user_text.typed = displayed;
    }
    user_text.emit(EventKind::Prompt, out);
}

/// The folder that the session's opening context names first.
fn first_workspace(context: &str) -> Option<String> {
    let list = context.split_once("**Workspace Directories:**")?.1;
    Some(list.trim_start().lines().next()?.strip_prefix("- ")?.to_owned())
}

/// A command that the person ran with `!`, and its output.
fn typed_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix("I ran the following shell command:\n```sh\n")?;
    let (command, output) = rest.split_once("\n```\n\nThis produced the following result:\n```\n")?;
    Some((command, output.strip_suffix("\n```").unwrap_or(output)))
}

fn count_tokens(message: &Message<'_>, at: Option<Timestamp>, out: &mut Out<'_>) {
    let Some(tokens) = try_parse::<Tokens>(message.tokens) else { return };
    // A session that was made with `--session-file` begins with another's messages.
    if at.is_some() && at < out.facts().opened_at {
        return;
    }
    let cached = tokens.cached.or_zero();
    let input = tokens.input.or_zero().saturating_sub(cached).saturating_add(tokens.tool.or_zero());
    let output = tokens.output.or_zero().saturating_add(tokens.thoughts.or_zero());
    let id = format!("{} {}", &*message.id, at.map_or(0, Timestamp::as_millisecond));
    out.response(id, try_parse::<Str>(message.model).as_deref(), Usage::new(input, output, cached));
}

fn assistant(parsed: &Parsed<'_>, is_response: bool, state: &mut State, out: &mut Out<'_>) {
    let text = parts::text(&parsed.content);
    if !is_response && PLACEHOLDERS.contains(&text.trim()) {
        return;
    }
    out.facts().is_session = true;
    let id = &*parsed.message.id;
    if id.is_empty() || id != state.response {
        *state = State { is_subagent: state.is_subagent, response: id.to_owned(), ..State::default() };
        let thoughts = parsed.message.thoughts.as_deref().filter(|thoughts| !thoughts.is_empty());
        add_text(EventKind::Reasoning, thoughts.map_or_else(|| parts::reasoning(&parsed.content), thoughts_text), out);
        add_text(EventKind::Reply, text, out);
        if parsed.calls().is_empty() {
            for call in parsed.content.iter().filter_map(|part| part.function_call.as_ref()) {
                tools::call(&call.name, call.id.as_deref(), tools::json(call.args), out);
            }
        }
    }
    for call in parsed.calls().iter().skip(state.calls) {
        tools::call(&call.name, call.id.as_deref(), tools::json(call.args), out);
    }
    state.calls = parsed.calls().len();
    for (position, (call, result)) in parsed.calls().iter().zip(&parsed.results).enumerate() {
        let has_ended = matches!(try_parse(call.status), Some("success" | "error" | "cancelled")) || !result.is_empty();
        if has_ended && state.answered.insert(call.id.as_deref().map_or_else(|| position.to_string(), str::to_owned)) {
            call_result(call, result, out);
        }
    }
}

fn thoughts_text(thoughts: &[Thought<'_>]) -> String {
    let paragraphs = thoughts.iter().map(|thought| {
        let description = thought.description.as_deref().unwrap_or_default();
        match thought.subject.as_deref().unwrap_or_default() {
            "" => description.to_owned(),
            subject => format!("**{subject}**\n{description}"),
        }
    });
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

fn call_result(call: &ToolCall<'_>, result: &[Part<'_>], out: &mut Out<'_>) {
    // A patched result also holds those of the calls that ran beside it.
    let responses = || result.iter().filter_map(|part| part.function_response.as_ref());
    let response = responses().find(|response| response.id == call.id).or_else(|| responses().next());
    let mut texts: Vec<String> = response.map(|response| response.text()).into_iter().collect();
    texts.extend(Some(parts::text(result)).filter(|text| !text.is_empty()));
    if texts.is_empty() {
        texts.extend(try_parse::<String>(call.result_display));
    }
    let failed = matches!(try_parse(call.status), Some("error" | "cancelled"))
        || response.is_some_and(|response| response.is_error());
    if let Some(ended) = time(try_parse::<Str>(call.timestamp).as_deref()) {
        out.happened_at(Some(ended));
    }
    out.facts().ties.extend(try_parse::<String>(call.agent_id).map(|agent| Tie::Child(NativeId::new(agent))));
    let result = ToolResult {
        tool: &call.name,
        id: call.id.as_deref(),
        arguments: tools::json(call.args),
        text: &texts.join("\n"),
        display: call.result_display,
        failed,
    };
    result.emit(out);
}
