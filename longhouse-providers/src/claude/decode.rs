//! What one record of a transcript means.

use longhouse_core::{EventKind, GapReason, LinkBasis, NativeId, Parent, Record, Relation, Unreadable};
use serde::{Deserialize, Serialize};

use super::content::Block;
use super::link::{Link, Node};
use super::queue::Queue;
use super::titles::Titles;
use super::tokens::{Responses, Since};
use super::tools::{self, OpenCalls};
use super::user_text::{self, Piece, Voice};
use super::wire::{Class, Head, Line, Message};
use super::{Out, layout};
use crate::common::wire::time;

/// `system` records that have nothing to show unless they have `content`.
#[rustfmt::skip]
const QUIET_SUBTYPES: &[&str] = &[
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
    /// Those of subagents, whose lines can lie between the lines of one of the session's own.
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
    /// 2.1 long repeated a subagent's calls and results in its parent's `progress` records.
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
        // A record whose content cannot be read may still hold the chain together.
        if let Ok(line) = record.json::<Head>().map(Line::from) {
            link(&line, out);
        }
    })?;
    let kind = line.kind.text().ok_or_else(|| Unreadable::malformed("a record has no type"))?;
    if matches!(kind, "user" | "assistant") && line.message.0.is_none() {
        out.gap(GapReason::Malformed, format!("a record of type {kind:?} has no message"));
    }

    link(&line, out);
    state.titles.leaf(&line, out);
    if out.facts().opened_at.is_none() {
        out.facts().opened_at = time(line.timestamp.text());
    }
    match Class::of(kind) {
        Class::Chain if is_inline(&line) => {
            note_session(&line, root, out);
            conversation(line, Speaker::InlineSubagent, state, out);
            out.events().iter_mut().for_each(|event| event.nested = true);
        }
        Class::Chain => {
            note_session(&line, root, out);
            conversation(line, Speaker::Session, state, out);
        }
        Class::Progress => progress(line, state, out),
        Class::Queue => {
            if let Some(input) = state.queue.operation(&mut line) {
                out.happened_at(time(line.timestamp.text()));
                input.emit(out);
            }
        }
        Class::Title => state.titles.stored(&line, out),
        Class::Bookkeeping => {}
        Class::Unknown => out.unknown("record", kind),
    }
    Ok(())
}

/// Bookkeeping repeats whole requests, so its content is skipped rather than read.
fn parse<'a>(record: &Record<'a>) -> Result<Line<'a>, Unreadable> {
    match Class::leading(record.bytes) {
        Some(Class::Bookkeeping) => record.json::<Head>().map(Line::from),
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

/// Of a subagent's relayed work, its tokens count, and the calls that can change files are shown.
///
/// They are left out of search, since the subagent's own transcript replaces them wherever it is kept.
fn progress(line: Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let Some(mut relayed) = line.data.0.and_then(|data| data.message.0) else { return };
    let Some(message) = &mut relayed.message.0 else { return };
    message.content.0.retain(|block| tools::can_change_files(block) || state.calls.awaits(block));
    out.happened_at(time(relayed.timestamp.text().or(line.timestamp.text())));
    (relayed.forked_from, relayed.session_id) = (line.forked_from, line.session_id);
    conversation(*relayed, Speaker::RelayedSubagent, state, out);
    for event in out.events() {
        (event.nested, event.searchable) = (true, false);
    }
}

fn conversation(mut line: Line<'_>, speaker: Speaker, state: &mut State, out: &mut Out<'_>) {
    let message = line.message.0.take().unwrap_or_default();
    match line.kind.text() {
        Some("user") => user(&line, message, speaker, state, out),
        Some("assistant") => assistant(&line, message, speaker, state, out),
        Some("attachment") => attachment(line, state, out),
        _ => system(line, state, out),
    }
}

fn user(line: &Line<'_>, message: Message<'_>, speaker: Speaker, state: &mut State, out: &mut Out<'_>) {
    let mut blocks = message.content.0;
    let mut has_results = false;
    for result in blocks.extract_if(.., |block| block.kind() == "tool_result") {
        // The outcome describes one result, and a record seldom has more.
        tools::result(result, line.tool_use_result.0.as_ref().filter(|_| !has_results), &mut state.calls, out);
        has_results = true;
    }
    let is_within_turn = has_results || line.is_meta.is_set() || speaker == Speaker::RelayedSubagent;
    state.responses(speaker).note(if is_within_turn { Since::ToolOutput } else { Since::Prompt });

    let injected = line.is_meta.is_set() || line.is_compact_summary.is_set() || line.origin.is_machine();
    // An image beside a result is the tool's.
    let is_tool_output = has_results && blocks.iter().all(|block| block.kind() != "text");
    let voice = match line.prompt_source.text() {
        _ if injected || is_tool_output || speaker != Speaker::Session => Voice::Harness,
        Some("system") => Voice::Harness,
        Some("typed" | "queued") => Voice::Person,
        _ => Voice::Unstated,
    };
    let mut pieces = user_text::pieces(blocks, voice);
    if speaker == Speaker::Session && !line.is_meta.is_set() {
        state.queue.record(&mut pieces);
    }
    if let Some(prompt) = pieces.iter().find_map(Piece::prompt).filter(|_| !has_results) {
        state.titles.prompt(prompt, line, out);
    }
    pieces.into_iter().for_each(|piece| piece.emit(out));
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
        state.queue.response();
    }
    message.content.0.into_iter().for_each(|block| model_block(block, &mut state.calls, out));
}

fn model_block(block: Block<'_>, calls: &mut OpenCalls, out: &mut Out<'_>) {
    let (kind, text) = match block.kind() {
        "thinking" => (EventKind::Reasoning, block.thinking.0.unwrap_or_default().0),
        "redacted_thinking" => return out.gap(GapReason::Encrypted, "the model's thinking is encrypted"),
        "fallback" => (EventKind::Notice, block.fallback_text().into()),
        "compaction" => (EventKind::Compaction, block.content.into_text().0.into()),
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
    let Some(queued) = line.attachment.0.filter(|attached| attached.kind.text() == Some("queued_command")) else {
        return;
    };
    let injected = line.is_meta.is_set() || queued.is_meta.is_set() || queued.origin.is_machine();
    let is_prompt = queued.command_mode.text().is_none_or(|mode| mode == "prompt") && !injected;
    let mut pieces = user_text::pieces(queued.prompt.0, if is_prompt { Voice::Unstated } else { Voice::Harness });
    state.queue.attachment(&mut pieces);
    pieces.into_iter().for_each(|piece| piece.emit(out));
}

fn system(line: Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let (text, _) = line.content.into_text();
    match line.subtype.text().unwrap_or_default() {
        "compact_boundary" | "microcompact_boundary" => {
            out.event(EventKind::Compaction, if text.is_empty() { "Conversation compacted" } else { &text });
        }
        "local_command" => {
            let mut pieces = user_text::local_command(&text);
            state.queue.record(&mut pieces);
            pieces.into_iter().for_each(|piece| piece.emit(out));
        }
        "turn_duration" | "stop_hook_summary" | "file_snapshot" => {}
        _ if !text.is_empty() => out.event(EventKind::Notice, text).is_error = line.level.text() == Some("error"),
        subtype if QUIET_SUBTYPES.contains(&subtype) => {}
        subtype => out.unknown("system record", subtype),
    }
}
