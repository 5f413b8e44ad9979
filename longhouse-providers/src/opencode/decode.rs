//! What each row means on its own.
//!
//! Rows are decoded in the order in which imports saw them change. Nothing here may depend on that
//! order, and an unfinished row must say no more than its finished self will.

use longhouse_core::{
    Event, EventKind, Evidence, GapReason, KeptError, LinkBasis, NativeId, Output, Parent, Record, Relation, Renderer,
    Role, Unreadable,
};
use serde::{Deserialize, Serialize};

use super::rows::{Author, DATABASE_PREFIX, SHELL_MARK, Table};
use super::thread::{self, Link, Place};
use super::wire::{self, Attachment, Message, Stored};
use super::{api, tool};
use crate::common::wire::{Str, shaped, time_from_millis};

pub(super) type Out<'a> = Output<'a, Link>;

pub(super) struct OpenCode;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// When the session was created. A fork's copied messages are older than that.
    opened: Option<i64>,
    /// When the newest response so far was begun.
    answered: Option<i64>,
}

impl Renderer for OpenCode {
    const VERSION: u32 = 1;
    type State = State;
    type Link = Link;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        if record.part.role == Role::Sidecar {
            out.tool_result(None, String::from_utf8_lossy(record.bytes), false);
            return Ok(());
        }
        let row: Stored = record.json()?;
        out.facts().is_session = true;
        let mut link = Link::new(Place::of(&row), row.removed);
        let decoded = match (row.table, row.data.map(|data| data.get())) {
            (Table::Session, _) => {
                session(&row, record.part.name.starts_with(DATABASE_PREFIX), state, out);
                link.revert = serde_json::from_str(&row.columns.revert).ok();
                Ok(())
            }
            (_, None) => Err(Unreadable::malformed(format!("{} {} is not JSON", row.table.name(), &*row.columns.id))),
            (Table::Message, Some(json)) => message(&row, json, state, out),
            (Table::Part, Some(json)) => part(&row, json, &mut link, out),
            (Table::SessionMessage, Some(json)) => api::turn(&row, json, state, &mut link, out),
        };
        // A gap needs its place too.
        out.link(link);
        decoded
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

fn session(row: &Stored<'_>, from_database: bool, state: &mut State, out: &mut Out<'_>) {
    if row.data.is_none() && row.exact.is_some() {
        return out.gap(GapReason::Malformed, "the session's file is not JSON");
    }
    let columns = &row.columns;
    state.opened = columns.time_created;
    // `time_updated` is no activity: renaming and archiving move it.
    out.happened_at(time_from_millis(columns.time_created));
    let facts = out.facts();
    facts.opened_at = time_from_millis(columns.time_created);
    facts.cwd = columns.directory.as_deref().filter(|directory| !directory.is_empty()).map(str::to_owned);
    let parent = columns.parent_id.as_deref().filter(|parent| !parent.is_empty());
    facts.parent = parent.map(|parent| Parent::new(NativeId::new(parent), Relation::Subagent, LinkBasis::Recorded));
    if !is_placeholder(&columns.title) {
        facts.offer_title(from_database.into(), &columns.title);
    }
}

fn is_placeholder(title: &str) -> bool {
    let time = title.strip_prefix("New session - ").or(title.strip_prefix("Child session - "));
    time.is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok())
}

fn message(row: &Stored<'_>, json: &str, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let message: Message = serde_json::from_str(json)?;
    out.happened_at(time_from_millis(row.columns.time_created));
    match message.role.as_deref().unwrap_or_default() {
        "user" => {}
        "assistant" => outcome(row, &message, state, out)?,
        role => out.unknown("message", role),
    }
    Ok(())
}

/// What an answer spent, and how it failed. `step-finish` parts and session totals repeat these numbers.
pub(super) fn outcome(
    row: &Stored<'_>,
    message: &Message<'_>,
    state: &mut State,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    let error = message.error.map(wire::error_text).transpose()?;
    let created = row.columns.time_created;
    let usage = message.tokens.usage(row.table);
    let inherited = created.is_some() && created < state.opened;
    // An unfinished, aborted or failed step has zeros, which mean unknown.
    if !inherited && (usage.total() > 0 || message.cost > Some(0.0)) {
        let newer_model = (created < state.answered).then(|| out.facts().model.clone());
        out.happened_at(time_from_millis(created));
        out.response(&*row.columns.id, message.model(), usage).billed_usd = message.cost;
        state.answered = state.answered.max(created);
        if let Some(model) = newer_model {
            out.facts().model = model;
        }
    }
    out.happened_at(time_from_millis(wire::times(message.time).completed.or(created)));
    match error {
        Some(error) if error.starts_with("MessageAbortedError") => say(EventKind::Notice, "Interrupted", out),
        Some(error) => out.event(EventKind::Notice, error).is_error = true,
        None => {}
    }
    Ok(())
}

fn part(row: &Stored<'_>, json: &str, link: &mut Link, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let part: wire::Part = serde_json::from_str(json)?;
    let author = row.owner.map(|owner| owner.author);
    let created = row.owner.map(|owner| owner.created);
    out.happened_at(time_from_millis(wire::times(part.time).created.or(created)));
    match &*part.kind {
        "text" => text(&part, author, out),
        "reasoning" => say(EventKind::Reasoning, part.text.as_deref().unwrap_or_default(), out),
        "tool" => tool::decode(&part, author == Some(Author::Shell), link, out)?,
        "file" => attach(&serde_json::from_str(json)?, out),
        "patch" => changed_files(shaped(part.files).unwrap_or_default(), out),
        "subtask" => say(EventKind::Command, part.prompt.as_deref().unwrap_or_default(), out),
        "retry" => {
            let cause = part.error.map(wire::error_text).transpose()?.unwrap_or_default();
            say(EventKind::Notice, &format!("Retrying. {cause}"), out);
        }
        // A mention is also in the prompt's text, and a compaction's summary is the next message.
        "agent" | "compaction" | "snapshot" | "step-start" | "step-finish" => {}
        kind => out.unknown("part", kind),
    }
    Ok(())
}

fn text(part: &wire::Part<'_>, author: Option<Author>, out: &mut Out<'_>) {
    let text = part.text.as_deref().unwrap_or_default();
    let kind = match author {
        _ if part.synthetic && text == SHELL_MARK => return,
        // Shown to the person and kept from the model.
        _ if part.ignored => EventKind::Notice,
        _ if part.synthetic => EventKind::Context,
        Some(Author::User) => EventKind::Prompt,
        Some(Author::Assistant | Author::Shell) => EventKind::Reply,
        Some(Author::Summary) => EventKind::Compaction,
        None => EventKind::Context,
    };
    say(kind, text, out);
}

/// OpenCode trims a text when it ends. Trimming it before then keeps it the start of its later self.
pub(super) fn say(kind: EventKind, text: &str, out: &mut Out<'_>) {
    let text = text.trim_end();
    if !text.is_empty() {
        out.event(kind, text);
    }
}

pub(super) fn attach(file: &Attachment<'_>, out: &mut Out<'_>) {
    let event = out.event(EventKind::Context, file.label());
    if let Some(path) = file.path() {
        event.reads(path);
    }
}

/// The files that differ after a step, whichever tool changed them.
pub(super) fn changed_files(paths: Vec<Str<'_>>, out: &mut Out<'_>) {
    for path in paths {
        out.event(EventKind::FileChange, &*path).changes(path);
    }
}
