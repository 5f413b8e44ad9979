//! What one record of a transcript means.

use longhouse_core::{EventKind, GapReason, LinkBasis, NativeId, Parent, Record, Relation, Unreadable};
use serde::{Deserialize, Serialize};

use super::content::Block;
use super::thread::Node;
use super::tools::{self, Edits};
use super::user_text::{self, Voice};
use super::wire::{Class, Head, Line, Message};
use super::{Out, TitleRank, layout};
use crate::common::wire::time;

const MAX_WAITING_SUMMARIES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// Leaves and their summaries. Those that head a file (2.0 and older) are often about other sessions.
    summaries: Vec<(String, String)>,
    edits: Edits,
}

pub(super) fn record(record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let root = layout::root_of(&record.part.session);
    // Older versions wrote a subagent's records into its parent's file.
    let is_aside = |line: &Line| line.is_sidechain.is_set() && root.is_none();
    let line = parse(record).inspect_err(|_| {
        // A record whose content cannot be read may still hold the chain together.
        if let Ok(line) = record.json::<Head>().map(Line::from) {
            link(&line, is_aside(&line), out);
        }
    })?;
    let kind = line.kind.text().ok_or_else(|| Unreadable::malformed("a record has no type"))?;
    let class = Class::of(kind);
    if matches!(kind, "user" | "assistant") && line.message.0.is_none() {
        out.gap(GapReason::Malformed, format!("a record of type {kind:?} has no message"));
    }

    let aside = is_aside(&line);
    link(&line, aside, out);
    claim_summary(&line, state, out);
    if out.facts().opened_at.is_none() {
        out.facts().opened_at = time(line.timestamp.text());
    }
    match class {
        Class::Chain => {
            note_session(&line, root, out);
            conversation(line, aside, state, out);
        }
        Class::Title => title(&line, state, out),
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

fn link(line: &Line<'_>, aside: bool, out: &mut Out<'_>) {
    if let Some(node) = Node::of(line, aside) {
        out.link(node);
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

fn title(line: &Line<'_>, state: &mut State, out: &mut Out<'_>) {
    let facts = out.facts();
    if let Some(title) = line.custom_title.text() {
        facts.offer_title(TitleRank::Custom as u8, title);
    } else if let Some(title) = line.ai_title.text() {
        facts.offer_title(TitleRank::Generated as u8, title);
    } else if let Some(summary) = line.summary.text() {
        match line.leaf_uuid.text() {
            Some(leaf) if !facts.is_session => {
                if state.summaries.len() == MAX_WAITING_SUMMARIES {
                    state.summaries.remove(0);
                }
                state.summaries.push((leaf.into(), summary.into()));
            }
            _ => facts.offer_title(TitleRank::Generated as u8, summary),
        }
    }
}

fn claim_summary(line: &Line<'_>, state: &mut State, out: &mut Out<'_>) {
    for (_, summary) in state.summaries.extract_if(.., |(leaf, _)| line.uuid.text() == Some(leaf)) {
        out.facts().offer_title(TitleRank::Generated as u8, &summary);
    }
}

fn conversation(mut line: Line<'_>, aside: bool, state: &mut State, out: &mut Out<'_>) {
    let message = line.message.0.take().unwrap_or_default();
    match line.kind.text() {
        Some("user") => user(&line, message, aside, &mut state.edits, out),
        Some("assistant") => assistant(&line, message, &mut state.edits, out),
        Some("attachment") => attachment(line, out),
        _ => system(&line, out),
    }
}

fn user(line: &Line<'_>, message: Message<'_>, aside: bool, edits: &mut Edits, out: &mut Out<'_>) {
    let mut blocks = message.content.0;
    let mut has_results = false;
    for result in blocks.extract_if(.., |block| block.kind() == "tool_result") {
        // The outcome describes one result, and a record seldom has more.
        tools::result(result, line.tool_use_result.0.as_ref().filter(|_| !has_results), edits, out);
        has_results = true;
    }
    let injected = line.is_meta.is_set() || line.is_compact_summary.is_set() || line.origin.is_machine();
    let voice = match line.prompt_source.text() {
        _ if injected || has_results || aside => Voice::Harness,
        Some("system") => Voice::Harness,
        Some("typed" | "queued") => Voice::Person,
        _ => Voice::Unstated,
    };
    user_text::blocks(blocks, voice, out);
}

fn assistant(line: &Line<'_>, message: Message<'_>, edits: &mut Edits, out: &mut Out<'_>) {
    let model = message.model.text();
    if model == Some("<synthetic>") {
        let (text, _) = message.content.into_text();
        out.event(EventKind::Notice, text).is_error = line.is_api_error_message.is_set();
        return;
    }
    // The id is not scoped by session, so that a copy without a fork's marks still counts once.
    let id = message.id.text().or(line.request_id.text()).or(line.uuid.text());
    if let (Some(id), Some(tokens), None) = (id, message.usage.0, line.copied_from()) {
        out.response(id, model, tokens.into());
    }
    message.content.0.into_iter().for_each(|block| model_block(block, edits, out));
}

fn model_block(block: Block<'_>, edits: &mut Edits, out: &mut Out<'_>) {
    let (kind, text) = match block.kind() {
        "thinking" => (EventKind::Reasoning, block.thinking.0.unwrap_or_default().0),
        "redacted_thinking" => return out.gap(GapReason::Encrypted, "the model's thinking is encrypted"),
        kind if kind.ends_with("tool_use") => return tools::call(&block, edits, out),
        kind if kind.ends_with("tool_result") => return tools::result(block, None, edits, out),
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
fn attachment(line: Line<'_>, out: &mut Out<'_>) {
    let Some(queued) = line.attachment.0.filter(|attached| attached.kind.text() == Some("queued_command")) else {
        return;
    };
    let injected = line.is_meta.is_set() || queued.is_meta.is_set() || queued.origin.is_machine();
    let is_prompt = queued.command_mode.text().is_none_or(|mode| mode == "prompt") && !injected;
    user_text::blocks(queued.prompt.0, if is_prompt { Voice::Unstated } else { Voice::Harness }, out);
}

fn system(line: &Line<'_>, out: &mut Out<'_>) {
    match (line.subtype.text().unwrap_or_default(), line.content.text()) {
        ("compact_boundary" | "microcompact_boundary", text) => {
            out.event(EventKind::Compaction, text.unwrap_or("Conversation compacted"));
        }
        ("local_command", text) => user_text::local_command(text.unwrap_or_default(), out),
        ("turn_duration" | "stop_hook_summary", _) | ("api_error" | "informational", None) => {}
        (_, Some(text)) => out.event(EventKind::Notice, text).is_error = line.level.text() == Some("error"),
        (subtype, None) => out.unknown("system record", subtype),
    }
}
