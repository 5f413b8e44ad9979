//! What one record of a transcript means.

use longhouse_core::{EventKind, GapReason, LinkBasis, NativeId, Parent, Record, Relation, Unreadable};
use serde::{Deserialize, Serialize};

use super::content::Block;
use super::link::{Link, Node};
use super::queue::Queue;
use super::titles::Titles;
use super::tokens::{InputSince, Responses};
use super::tools::{self, OpenCalls};
use super::user_text::{self, Segment, Sender};
use super::wire::{Envelope, Line, Message, RecordClass};
use super::{Out, feedback, layout};
use crate::common::wire::time;

/// `system` records that have nothing to show unless they have `content`.
#[rustfmt::skip]
const BOOKKEEPING_SUBTYPES: &[&str] = &[
    "agents_killed", "api_error", "api_metrics", "away_summary", "bridge_status", "informational", "memory_saved",
    "model_fallback", "model_refusal_fallback", "permission_retry", "scheduled_task_fire",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    titles: Titles,
    queue: Queue,
    calls: OpenCalls,
    responses: Responses,
    /// Tracked apart, because a subagent's lines can come between the lines of one of the session's responses.
    subagent_responses: Responses,
}

impl State {
    fn responses(&mut self, speaker: Speaker) -> &mut Responses {
        if speaker == Speaker::Session { &mut self.responses } else { &mut self.subagent_responses }
    }
}

/// Whose conversation a message is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Speaker {
    Session,
    /// Claude Code 1.0 wrote a subagent's records into its parent's file.
    InlineSubagent,
    /// Many 2.1 versions repeated a subagent's calls and results in its parent's `progress` records.
    RelayedSubagent,
}

pub(super) fn record(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let root = layout::root_of(&record.part.session);
    let is_inline = |line: &Line| line.is_sidechain.is_set() && root.is_none();
    let link = |line: &Line, out: &mut Out| {
        if line.uuid.text().is_some() || line.operation.text().is_some() {
            out.link(Link::Record(Node::of(line, record.part, is_inline(line))));
        }
    };
    let mut line = parse(record).inspect_err(|_| {
        // Later records may name this one as their parent, so its ids are kept even if its content is unreadable.
        if let Ok(line) = record.json::<Envelope>().map(Line::from) {
            link(&line, out);
        }
    })?;
    let kind = line.kind.text().ok_or_else(|| Unreadable::malformed("a record has no type"))?;
    if matches!(kind, "user" | "assistant") && line.message.value.is_none() {
        out.gap(GapReason::Malformed, format!("a record of type {kind:?} has no message"));
    }

    link(&line, out);
    if line.carried.is_set() {
        out.carried();
    }
    state.titles.note_record(&line, out);
    if out.facts().opened_at.is_none() {
        out.facts().opened_at = time(line.timestamp.text());
    }
    match RecordClass::of(kind) {
        RecordClass::Conversation if is_inline(&line) => {
            note_session(&line, root, out);
            conversation(line, Speaker::InlineSubagent, state, out);
            for event in out.events().iter_mut() {
                event.nested = true;
            }
        }
        RecordClass::Conversation => {
            note_session(&line, root, out);
            conversation(line, Speaker::Session, state, out);
        }
        RecordClass::Progress => progress(line, state, out),
        RecordClass::Queue => {
            if let Some(input) = state.queue.apply_operation(&mut line) {
                out.happened_at(time(line.timestamp.text()));
                input.emit(out);
            }
        }
        RecordClass::Title => state.titles.decode_title(&line, out),
        RecordClass::Bookkeeping => {}
        RecordClass::Unknown => out.unknown("record", kind),
    }
    Ok(())
}

/// Bookkeeping repeats whole requests, so its content is skipped rather than read.
fn parse<'a>(record: &Record<'a>) -> Result<Line<'a>, Unreadable> {
    match RecordClass::leading(record.bytes) {
        Some(RecordClass::Bookkeeping) => record.json::<Envelope>().map(Line::from),
        _ => record.json(),
    }
}

fn note_session(line: &Line<'_>, root: Option<&str>, out: &mut Out<'_>) {
    out.happened_at(time(line.timestamp.text()));
    let facts = out.facts();
    facts.is_session = true;
    // `--resume` works from any folder, so only the first is where the session began.
    if facts.cwd.is_none() {
        facts.cwd = line.cwd.text().map(str::to_owned);
    }
    if let Some(branch) = line.git_branch.text().filter(|branch| *branch != "HEAD") {
        branch.clone_into(facts.branch.get_or_insert_default());
    }
    match (root, line.copied_from()) {
        (Some(root), _) if facts.parent.is_none() => {
            facts.parent = Some(Parent::new(NativeId::new(root), Relation::Subagent, LinkBasis::Location));
        }
        // A fork of a fork names each ancestor in turn, and its parent last.
        (None, Some(parent)) => {
            facts.parent = Some(Parent::new(NativeId::new(parent), Relation::Fork, LinkBasis::Recorded));
        }
        _ => {}
    }
}

/// Decodes a subagent's record that is repeated in a `progress` record. Its tokens are counted, and only
/// the calls that can change files are shown.
///
/// They are left out of search, since the subagent's own transcript replaces them wherever it is kept.
fn progress(line: Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let Some(mut relayed) = line.data.value.and_then(|data| data.message.value) else { return };
    let Some(message) = &mut relayed.message.value else { return };
    message.content.blocks.retain(|block| tools::can_change_files(block) || state.calls.awaits(block));
    out.happened_at(time(relayed.timestamp.text().or(line.timestamp.text())));
    relayed.forked_from = line.forked_from;
    relayed.session_id = line.session_id;
    conversation(*relayed, Speaker::RelayedSubagent, state, out);
    for event in out.events() {
        event.nested = true;
        event.searchable = false;
    }
}

fn conversation(mut line: Line<'_>, speaker: Speaker, state: &mut State, out: &mut Out<'_>) {
    let message = line.message.value.take().unwrap_or_default();
    match line.kind.text() {
        Some("user") => user(&line, message, speaker, state, out),
        Some("assistant") => assistant(&line, message, speaker, state, out),
        Some("attachment") => attachment(line, state, out),
        _ => system(line, state, out),
    }
}

fn user(line: &Line<'_>, message: Message<'_>, speaker: Speaker, state: &mut State, out: &mut Out<'_>) {
    let mut blocks = message.content.blocks;
    let mut has_results = false;
    for result in blocks.extract_if(.., |block| block.kind() == "tool_result") {
        // `toolUseResult` describes one result, so only the first gets it. A record seldom has more.
        tools::result(result, line.tool_use_result.value.as_ref().filter(|_| !has_results), &mut state.calls, out);
        has_results = true;
    }
    for result in out.events().iter_mut().filter(|event| event.is_error) {
        result.denied = feedback::is_denial(&result.text, line.tool_denial_kind.text().is_some());
    }
    let is_within_turn = has_results || line.is_meta.is_set() || speaker == Speaker::RelayedSubagent;
    state.responses(speaker).note(if is_within_turn { InputSince::ToolOutput } else { InputSince::Prompt });

    let injected = line.is_meta.is_set() || line.is_compact_summary.is_set() || line.origin.is_machine();
    // An image beside a result is the tool's.
    let is_tool_output = has_results && blocks.iter().all(|block| block.kind() != "text");
    let sender = match line.prompt_source.text() {
        _ if injected || is_tool_output || speaker != Speaker::Session => Sender::Harness,
        Some("system") => Sender::Harness,
        Some("typed" | "queued") => Sender::Person,
        _ => Sender::Unstated,
    };
    let mut segments = user_text::segments(blocks, sender);
    if speaker == Speaker::Session && !line.is_meta.is_set() {
        state.queue.reconcile_user_record(&mut segments);
    }
    if let Some(prompt) = segments.iter().find_map(Segment::prompt).filter(|_| !has_results) {
        state.titles.note_prompt(prompt, line, out);
    }
    for segment in segments {
        segment.emit(out);
    }
}

fn assistant(line: &Line<'_>, message: Message<'_>, speaker: Speaker, state: &mut State, out: &mut Out<'_>) {
    if message.is_synthetic() {
        let (text, _) = message.content.into_text();
        if !text.is_empty() {
            out.event(EventKind::Notice, text).is_error = line.is_api_error_message.is_set();
        }
        return;
    }
    if line.copied_from().is_none() {
        state.responses(speaker).report(line, &message, speaker != Speaker::Session, out);
    }
    if speaker == Speaker::Session {
        state.queue.note_response();
    }
    for block in message.content.blocks {
        model_block(block, &mut state.calls, out);
    }
}

fn model_block(block: Block<'_>, calls: &mut OpenCalls, out: &mut Out<'_>) {
    let (kind, text) = match block.kind() {
        "thinking" => (EventKind::Reasoning, block.thinking.into_cow()),
        "redacted_thinking" => return out.gap(GapReason::Encrypted, "the model's thinking is encrypted"),
        "fallback" => (EventKind::Notice, block.fallback_text().into()),
        "compaction" => {
            let (summary, _) = block.content.into_text();
            (EventKind::Compaction, summary.into())
        }
        kind if kind.ends_with("tool_use") => return tools::call(&block, calls, out),
        kind if kind.ends_with("tool_result") => return tools::result(block, None, calls, out),
        _ => match block.into_text() {
            Ok(text) => (EventKind::Reply, text),
            Err(kind) => return out.unknown("block", &kind),
        },
    };
    if !text.trim().is_empty() {
        out.event(kind, text);
    }
}

/// Attachments are the harness's notes to the model, and new types come with most releases. The
/// exception is input that arrived in the middle of a turn, which gets no `user` record.
fn attachment(line: Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let Some(queued) = line.attachment.value.filter(|attached| attached.kind.text() == Some("queued_command")) else {
        return;
    };
    let injected = line.is_meta.is_set() || queued.is_meta.is_set() || queued.origin.is_machine();
    let is_prompt = queued.command_mode.text().is_none_or(|mode| mode == "prompt") && !injected;
    let mut segments =
        user_text::segments(queued.prompt.blocks, if is_prompt { Sender::Unstated } else { Sender::Harness });
    state.queue.reconcile_attachment(&mut segments);
    for segment in segments {
        segment.emit(out);
    }
}

fn system(line: Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let (text, _) = line.content.into_text();
    match line.subtype.text().unwrap_or_default() {
        "compact_boundary" | "microcompact_boundary" => {
            out.event(EventKind::Compaction, if text.is_empty() { "Conversation compacted" } else { &text });
        }
        "local_command" => {
            let mut segments = user_text::local_command(&text);
            state.queue.reconcile_user_record(&mut segments);
            for segment in segments {
                segment.emit(out);
            }
        }
        "turn_duration" | "stop_hook_summary" | "file_snapshot" => {}
        _ if !text.is_empty() => out.event(EventKind::Notice, text).is_error = line.level.text() == Some("error"),
        subtype if BOOKKEEPING_SUBTYPES.contains(&subtype) => {}
        subtype => out.unknown("system record", subtype),
    }
}
