//! The JSONL transcript: a lossy copy of a chat, with no ids, tool results, model or folder.

use std::fs::File;
use std::io;

use camino::Utf8Path;
use longhouse_core::{EventKind, LinkBasis, NativeId, Parent, Part, Record, Relation, Tie, Unreadable, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::layout::ChatFile;
use super::message::Block;
use super::tools::Call;
use super::{Link, Out, State, prompt, thinking};
use crate::common::arguments::Arguments;
use crate::common::files;
use crate::common::wire::{Count, Str, TextOr, try_parse};

/// Stands for reasoning, at the end of a reply or in place of one.
const REDACTED: &str = "[REDACTED]";
/// How many lines a loose file may have before one that shows it to be a transcript.
const SNIFFED_LINES: usize = 4;

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    role: Option<Str<'a>>,
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct TranscriptMessage<'a> {
    #[serde(borrow)]
    content: TextOr<'a, Block<'a>>,
}

#[derive(Deserialize)]
struct TurnEnded<'a> {
    #[serde(borrow)]
    status: Option<Str<'a>>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    #[serde(borrow)]
    usage: Option<&'a RawValue>,
}

/// Counts on `turn_ended`. No real file is known to have them, so the spellings of both print
/// mode and the hooks are accepted.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    #[serde(alias = "inputTokens")]
    input_tokens: Count,
    #[serde(alias = "outputTokens")]
    output_tokens: Count,
    #[serde(alias = "cacheReadTokens")]
    cache_read_tokens: Count,
    #[serde(alias = "cacheWriteTokens")]
    cache_write_tokens: Count,
}

/// Whether a file that begins with `start` is a transcript. Other CLIs give their messages a `type`.
pub(super) fn recognises(start: &[u8], path: &Utf8Path) -> io::Result<bool> {
    if memchr::memmem::find(start, br#""role""#).is_none() {
        return Ok(false);
    }
    for line in files::lines(File::open(path)?).take(SNIFFED_LINES) {
        let line = line?;
        let Ok(line) = serde_json::from_slice::<Line<'_>>(&line) else { continue };
        match (line.role.as_deref(), line.kind.as_deref()) {
            (Some("user" | "assistant"), None) => return Ok(line.message.is_some()),
            (None, Some("metadata" | "turn_ended")) => {}
            _ => break,
        }
    }
    Ok(false)
}

pub(super) fn decode(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    // A tool's arguments are left raw, so parsing would not catch a lone surrogate escape.
    let repaired = Record::repair_json(record.bytes);
    let json = repaired.as_deref().unwrap_or(record.bytes);
    let line: Line<'_> = serde_json::from_slice(json)?;
    let blocks = || match line.message {
        Some(message) => Ok(Block::all_of(serde_json::from_str::<TranscriptMessage<'_>>(message.get())?.content)),
        None => Err(Unreadable::malformed("a line has a role but no message")),
    };
    match (line.role.as_deref(), line.kind.as_deref()) {
        (Some("user"), _) => {
            let blocks = blocks()?;
            user(&Block::text_of(&blocks), record.part, state, out);
            for block in blocks.iter().filter(|block| &*block.kind != "text") {
                block.decode_other(out);
            }
        }
        (Some("assistant"), _) => {
            for block in blocks()? {
                match &*block.kind {
                    "text" => reply(block.text.as_deref().unwrap_or_default(), state, out),
                    "tool_use" => tool_call(&block.call(), record.part, state, out),
                    _ => block.decode_other(out),
                }
            }
            state.meter.report_estimate(record.part, out);
        }
        (Some(other), _) => out.unknown("role", other),
        (None, Some("turn_ended")) => turn_ended(json, state, out)?,
        (None, Some("metadata")) => {}
        (None, other) => out.unknown("record", other.unwrap_or_default()),
    }
    Ok(())
}

pub(super) fn user(text: &str, part: &Part, state: &mut State, out: &mut Out<'_>) {
    let prompt = prompt::decode(text, part, state, out);
    if let Some(task) = prompt.filter(|_| state.meter.is_first_turn()).and_then(|prompt| task_key(prompt, part)) {
        out.facts().ties.insert(Tie::got(&task));
    }
    if let Some(parent) = ChatFile::of(&part.path).and_then(|file| file.parent) {
        out.facts().parent = Some(Parent::new(NativeId::new(parent), Relation::Subagent, LinkBasis::Location));
    }
}

pub(super) fn reply(text: &str, state: &mut State, out: &mut Out<'_>) {
    let mut text = text.trim_end();
    while let Some(before) = text.strip_suffix(REDACTED) {
        text = before.trim_end();
    }
    if !text.is_empty() {
        out.facts().is_session = true;
        thinking::reply(text, state, out);
    }
}

pub(super) fn tool_call(call: &Call<'_>, part: &Part, state: &mut State, out: &mut Out<'_>) {
    // A task that was given twice cannot identify a subagent. Listing this chat as a receiver of it too
    // makes the match ambiguous, so no link is made.
    if let Some(task) = call.task().and_then(|task| task_key(task, part))
        && !out.facts().ties.insert(Tie::gave(&task))
    {
        out.facts().ties.insert(Tie::got(&task));
    }
    let event = call.emit(None, out);
    state.meter.count_output(&event.text);
    // A transcript has no results, so an edit is taken to have succeeded.
    for edit in call.edits() {
        out.file_change(None, edit);
    }
}

/// A task with its white space collapsed, in a form that matches only within one project.
fn task_key(task: &str, part: &Part) -> Option<String> {
    let project = ChatFile::of(&part.path)?.project?;
    Some([project].into_iter().chain(task.split_whitespace()).collect::<Vec<_>>().join(" "))
}

fn turn_ended(json: &[u8], state: &State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let ended: TurnEnded<'_> = serde_json::from_slice(json)?;
    out.link(Link::TurnEnd);
    if let Some(status) = ended.status.as_deref().filter(|status| *status != "success") {
        let cause = ended.error.map(|error| Arguments::parse(error.get()).text());
        let text = cause.unwrap_or_else(|| format!("The turn ended: {status}"));
        out.event(EventKind::Notice, text).is_error = status == "error";
    }
    let counts: Counts = try_parse(ended.usage).or_else(|| serde_json::from_slice(json).ok()).unwrap_or_default();
    let usage =
        Usage::new(counts.input_tokens.or_zero(), counts.output_tokens.or_zero(), counts.cache_read_tokens.or_zero())
            .with_cache_writes(counts.cache_write_tokens.or_zero(), 0);
    if usage.total() > 0 {
        state.meter.report_count(usage, out);
    }
    Ok(())
}
