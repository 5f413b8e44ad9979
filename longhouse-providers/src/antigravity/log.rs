//! A line of `transcript_full.jsonl` or `transcript.jsonl`.

use std::borrow::Cow;

use longhouse_core::{EventKind, GapReason, NativeId, Record, Tie, Unreadable, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::layout::Kind;
use super::step::{Out, Pairing, State, Step, StepKind, add_text};
use super::tokens::Meter;
use super::tools;
use crate::common::wire::{Count, Raw, Str, time, try_parse};

/// `GENERIC`, and the types that it replaced in about August 2026.
const RESULT_TYPES: &[&str] = &[
    "GENERIC",
    "CODE_ACTION",
    "GREP_SEARCH",
    "INVOKE_SUBAGENT",
    "LIST_DIRECTORY",
    "MCP_TOOL",
    "RUN_COMMAND",
    "SEARCH_WEB",
    "VIEW_FILE",
];

#[derive(Deserialize)]
struct Line<'a> {
    step_index: u64,
    #[serde(rename = "type", borrow)]
    kind: Str<'a>,
    source: Raw<'a>,
    status: Raw<'a>,
    created_at: Raw<'a>,
    content: Raw<'a>,
    thinking: Raw<'a>,
    error: Raw<'a>,
    exit_code: Raw<'a>,
    tool_calls: Raw<'a>,
    model: Raw<'a>,
    input_tokens: Raw<'a>,
    output_tokens: Raw<'a>,
    cache_read_tokens: Raw<'a>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow, default)]
    name: Str<'a>,
    args: Raw<'a>,
}

/// A line's text fields, read before anything is reported so that a failure can be retried.
struct Texts<'a> {
    content: Str<'a>,
    thinking: Str<'a>,
    error: Str<'a>,
}

pub(super) fn is_step(line: &[u8]) -> bool {
    serde_json::from_slice::<Line>(line).is_ok_and(|line| line.source.is_some() && line.created_at.is_some())
}

pub(super) fn decode(record: &Record<'_>, log: Kind, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    out.facts().is_session = true;
    let line: Line = record.json()?;
    let texts = Texts { content: text(line.content)?, thinking: text(line.thinking)?, error: text(line.error)? };
    let at = time(try_parse::<Str>(line.created_at).as_deref());
    out.happened_at(at);
    let facts = out.facts();
    facts.opened_at = facts.opened_at.or(at);

    let kind = events(&line, &texts, log, &mut state.pairing, out);
    out.link(Step { index: line.step_index, at, kind });
    report_usage(&line, &record.part.session, &mut state.meter, out);
    Ok(())
}

fn events(line: &Line<'_>, texts: &Texts<'_>, log: Kind, pairing: &mut Pairing, out: &mut Out<'_>) -> StepKind {
    let index = line.step_index;
    let content = &*texts.content;
    let failed = try_parse::<Str>(line.status).as_deref() == Some("ERROR");
    match &*line.kind {
        "USER_INPUT" => {
            pairing.restart_at(index);
            input(content, out);
            return StepKind::Input;
        }
        "PLANNER_RESPONSE" => {
            response(line, texts, log, pairing, out);
            return StepKind::Response;
        }
        "ERROR_MESSAGE" => {
            out.event(EventKind::Notice, result_text(texts)).is_error = true;
            return StepKind::Error;
        }
        "SYSTEM_MESSAGE" => {
            system_message(index, content, out);
            if let Some((index, exit_code)) = tools::task_end(content) {
                return StepKind::TaskEnd { index, exit_code };
            }
        }
        "CHECKPOINT" => {
            out.event(EventKind::Compaction, content);
        }
        "EPHEMERAL_MESSAGE" => add_text(EventKind::Context, content, out),
        // These list other conversations and their notes, which a search should find instead.
        "CONVERSATION_HISTORY" | "KNOWLEDGE_ARTIFACTS" if content.is_empty() => {}
        "CONVERSATION_HISTORY" | "KNOWLEDGE_ARTIFACTS" => out.boilerplate(content),
        // What the person did in the editor has the type of a result.
        kind if RESULT_TYPES.contains(&kind) && try_parse::<Str>(line.source).as_deref() == Some("USER_EXPLICIT") => {
            add_text(EventKind::Context, content, out);
        }
        kind if RESULT_TYPES.contains(&kind) || pairing.awaits(index) => {
            if kind == "INVOKE_SUBAGENT" || pairing.awaits_subagents(index) {
                out.facts().ties.extend(conversation_ids(content).map(Tie::Child));
            }
            pairing.add_result(index, &result_text(texts), failed, try_parse(line.exit_code), out);
            return StepKind::Result;
        }
        kind => {
            out.unknown("step", kind);
            return StepKind::Unknown { text: result_text(texts), failed };
        }
    }
    StepKind::Other
}

fn input(content: &str, out: &mut Out<'_>) {
    let (request, added) = tagged(content, "<USER_REQUEST>", "</USER_REQUEST>").unwrap_or((content, ""));
    add_text(EventKind::Prompt, request, out);
    if let Some(model) = chosen_model(added) {
        out.facts().model = Some(model.to_owned());
    }
}

/// The only mention of the model in logs from before about October 2026.
fn chosen_model(settings: &str) -> Option<&str> {
    let (_, change) = settings.split_once("`Model Selection` from ")?;
    let (_, model) = change.lines().next()?.split_once(" to ")?;
    Some(model.split(". ").next()?.trim_end_matches('.'))
}

fn response(line: &Line<'_>, texts: &Texts<'_>, log: Kind, pairing: &mut Pairing, out: &mut Out<'_>) {
    add_text(EventKind::Reasoning, &texts.thinking, out);
    add_text(EventKind::Reply, &texts.content, out);
    let calls = try_parse::<Vec<ToolCall>>(line.tool_calls);
    if calls.is_none() && line.tool_calls.is_some() {
        out.gap(GapReason::Malformed, "a response's tool calls are not in the form expected");
    }
    let calls = calls.iter().flatten().map(|call| {
        let json = call.args.map_or("{}", RawValue::get);
        (&*call.name, if log == Kind::ShortLog { Cow::Owned(tools::decode_nested_json(json)) } else { json.into() })
    });
    pairing.add_calls(line.step_index, calls, out);
    if !texts.error.is_empty() {
        out.event(EventKind::Notice, &*texts.error).is_error = true;
    }
}

/// A conversation that opens with a message is a subagent, and the message is its task.
fn system_message(index: u64, content: &str, out: &mut Out<'_>) {
    // A preamble names the tag too, but not on a line of its own.
    let message = tagged(content, "<SYSTEM_MESSAGE>\n", "</SYSTEM_MESSAGE>").map_or(content, |(inner, _)| inner);
    match message.split_once(" content=") {
        Some((_, task)) if index == 0 => add_text(EventKind::Prompt, task, out),
        _ => add_text(EventKind::Context, message, out),
    }
}

/// A result's text, without the timing lines that lead it and with any error that it does not repeat.
fn result_text(texts: &Texts<'_>) -> String {
    let mut content = &*texts.content;
    while content.starts_with("Created At: ") || content.starts_with("Completed At: ") {
        content = content.split_once('\n').map_or("", |(_, rest)| rest);
    }
    match &*texts.error {
        error if content.contains(error) => content.to_owned(),
        error => format!("{content}\n{error}").trim_start().to_owned(),
    }
}

/// A rewind reuses step numbers, so a step is identified by its number and its time.
fn report_usage(line: &Line<'_>, session: &NativeId, meter: &mut Meter, out: &mut Out<'_>) {
    let counts = [line.input_tokens, line.output_tokens, line.cache_read_tokens];
    let counts = counts.map(|count| try_parse::<Count>(count).and_then(|count| count.0));
    if counts.iter().any(Option::is_some) {
        let [input, output, cached] = counts.map(Option::unwrap_or_default);
        let step = format!("{} {}", line.step_index, &*try_parse::<Str>(line.created_at).unwrap_or_default());
        meter.report(session, step, try_parse::<Str>(line.model).as_deref(), Usage::new(input, output, cached), out);
    }
}

fn conversation_ids(text: &str) -> impl Iterator<Item = NativeId> {
    text.split("\"conversationId\"").skip(1).filter_map(|rest| {
        let (id, _) = rest.trim_start().strip_prefix(':')?.trim_start().strip_prefix('"')?.split_once('"')?;
        Some(NativeId::new(id))
    })
}

/// The text from the first `open` to the last `close`, and what follows.
fn tagged<'a>(text: &'a str, open: &str, close: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(open)?.1.rsplit_once(close)
}

/// A string's text, or any other value as JSON.
fn text(raw: Raw<'_>) -> serde_json::Result<Str<'_>> {
    match raw.map_or("", RawValue::get) {
        json if json.starts_with('"') => serde_json::from_str(json),
        json => Ok(Str(json.into())),
    }
}
