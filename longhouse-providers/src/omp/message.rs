//! The events of a message, by its role.

use longhouse_core::{EventKind, GapReason, Relation};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::tokens::Meter;
use super::tools::{self, PendingCalls};
use super::wire::{Block, Blocks, Mention, Message};
use crate::common::arguments::Arguments;
use crate::common::wire::{Str, TextOr, try_parse};

/// What one message leaves for the next.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    prompted: bool,
    calls: PendingCalls,
    pub(super) meter: Meter,
}

pub(super) fn decode(message: Message<'_>, state: &mut State, out: &mut Out<'_>) {
    match &*message.role {
        "user" => user(message, state, out),
        "assistant" => assistant(message, state, out),
        "toolResult" => tools::result(message, &mut state.calls, out),
        "system" => system(message, out),
        "bashExecution" => execution("!", message, out),
        "pythonExecution" => execution("$", message, out),
        "fileMention" => {
            for Mention { path, content } in try_parse::<Vec<_>>(message.files).unwrap_or_default() {
                out.event(EventKind::Context, format!("{}\n{}", &*path, &*content)).reads(path);
            }
        }
        "custom" | "developer" | "hookMessage" => add_content(EventKind::Context, message.content, out),
        "branchSummary" => add_text(EventKind::Context, message.summary.unwrap_or_default().into(), out),
        "compactionSummary" => {
            out.event(EventKind::Compaction, message.summary.unwrap_or_default());
        }
        role => out.unknown("message", role),
    }
}

fn user(message: Message<'_>, state: &mut State, out: &mut Out<'_>) {
    let from_agent = try_parse::<Str>(message.attribution).as_deref() == Some("agent");
    let is_subagent = out.facts().parent.as_ref().is_some_and(|parent| parent.relation == Relation::Subagent);
    let is_task = is_subagent && !state.prompted;
    if try_parse(message.synthetic) == Some(true) || from_agent && !is_task {
        return add_content(EventKind::Context, message.content, out);
    }
    state.prompted = true;
    let text = text_of(message.content, out);
    if let Some((command, instructions)) = expanded_skill(&text) {
        out.event(EventKind::Command, command);
        out.event(EventKind::Context, instructions);
        return;
    }
    let mut typed = text.as_str();
    while let Some((path, content, rest)) = attached_file(typed) {
        out.event(EventKind::Context, format!("{path}\n{}", content.trim_matches('\n'))).reads(path);
        typed = rest;
    }
    add_text(EventKind::Prompt, typed.to_owned(), out);
}

/// `pi @notes.md words` puts each file before the words. Returns the first one's path and content, and the rest.
fn attached_file(text: &str) -> Option<(&str, &str, &str)> {
    let (path, rest) = text.strip_prefix("<file name=\"")?.split_once("\">")?;
    let (content, rest) = rest.split_once("</file>")?;
    Some((path, content, rest.trim_start()))
}

/// pi 1.10 stores `/skill:name words` as the skill's text, and then the words.
fn expanded_skill(text: &str) -> Option<(String, &str)> {
    let (name, rest) = text.strip_prefix("<skill name=\"")?.split_once("\" location=\"")?;
    let (instructions, words) = rest.split_once(">\n")?.1.split_once("\n</skill>")?;
    Some((skill_command(name, words), instructions))
}

pub(super) fn skill_command(name: &str, words: &str) -> String {
    format!("/skill:{name} {}", words.trim()).trim_end().to_owned()
}

fn assistant(message: Message<'_>, state: &mut State, out: &mut Out<'_>) {
    state.calls = PendingCalls::default();
    match message.content {
        TextOr::Text(text) => add_text(EventKind::Reply, text.into(), out),
        TextOr::Blocks(blocks) => blocks.into_iter().for_each(|block| assistant_block(block, state, out)),
    }
    let cause = |fallback: &str| try_parse(message.error_message).unwrap_or_else(|| fallback.to_owned());
    match try_parse::<Str>(message.stop_reason).as_deref() {
        Some("error") => out.event(EventKind::Notice, cause("The model call failed.")).is_error = true,
        Some("aborted") => {
            out.event(EventKind::Notice, cause("The turn was interrupted."));
        }
        _ => {}
    }
}

fn assistant_block(block: Block<'_>, state: &mut State, out: &mut Out<'_>) {
    match &*block.kind {
        kind if kind == "redactedThinking" || try_parse(block.redacted) == Some(true) => {
            out.gap(GapReason::Encrypted, "the model's reasoning is encrypted");
        }
        "text" => add_text(EventKind::Reply, block.text.unwrap_or_default().into(), out),
        "thinking" => add_text(EventKind::Reasoning, block.thinking.unwrap_or_default().into(), out),
        "image" => add_text(EventKind::Reply, "[image]".into(), out),
        "toolCall" => {
            tools::call(&block, &mut state.calls, out);
        }
        "anthropicServerTool" => tools::server_tool(block.block, out),
        // omp's note that another model took over.
        "fallback" => {}
        kind => out.unknown("block", kind),
    }
}

/// pi stores its system prompt in named sections, and later only those that change.
fn system(message: Message<'_>, out: &mut Out<'_>) {
    let sections = message.sections.map(|json| Arguments::parse(json.get()).text()).unwrap_or_default();
    for text in [text_of(message.content, out), sections].into_iter().filter(|text| !text.is_empty()) {
        out.boilerplate(text);
    }
}

/// Something that the person ran from the input box, after `sigil`.
fn execution(sigil: &str, message: Message<'_>, out: &mut Out<'_>) {
    out.event(EventKind::Command, format!("{sigil}{}", message.command.as_deref().unwrap_or_default()));
    add_text(EventKind::Context, message.output.unwrap_or_default().into(), out);
}

/// Adds content as one event.
pub(super) fn add_content(kind: EventKind, content: Blocks<'_>, out: &mut Out<'_>) {
    let text = text_of(content, out);
    add_text(kind, text, out);
}

/// Adds an event, unless its text is blank.
pub(super) fn add_text(kind: EventKind, text: String, out: &mut Out<'_>) {
    if !text.trim().is_empty() {
        out.event(kind, text);
    }
}

pub(super) fn text_of(content: Blocks<'_>, out: &mut Out<'_>) -> String {
    let blocks = match content {
        TextOr::Text(text) => return text.into(),
        TextOr::Blocks(blocks) => blocks,
    };
    let mut pieces = Vec::with_capacity(blocks.len());
    for block in &blocks {
        match &*block.kind {
            "text" => pieces.extend(block.text.as_deref()),
            "image" => pieces.push("[image]"),
            kind => out.unknown("block", kind),
        }
    }
    pieces.join("\n")
}
