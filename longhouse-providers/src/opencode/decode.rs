//! What each row means on its own.
//!
//! Rows are decoded in the order in which imports saw them change. Nothing here may depend on that
//! order, and an unfinished row must say no more than its finished self will.

use longhouse_core::{
    Event, EventKind, Evidence, GapReason, KeptError, LinkBasis, NativeId, Output, Parent, Part, Record, Relation,
    Renderer, Role, Unreadable,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::rows::{Author, DATABASE_PREFIX, Table, USER_SHELL_TEXT};
use super::thread::{self, Link, Position};
use super::wire::{self, Attachment, Message, Revert, StoredRow};
use super::{snapshot, tool, turn};
use crate::common::wire::{Str, time_from_millis, try_parse};

pub(super) type Out<'a> = Output<'a, Link>;

pub(super) struct OpenCode;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    /// When the session was created. A fork's copied messages are older than that.
    opened: Option<i64>,
    /// When the newest response so far was begun.
    answered: Option<i64>,
    /// Where the session's folder is within its repository.
    #[serde(default)]
    pub(super) subfolder: String,
}

impl Renderer for OpenCode {
    const VERSION: u32 = 3;
    type State = State;
    type Link = Link;

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
        if record.part.role == Role::Sidecar {
            out.tool_result(None, String::from_utf8_lossy(record.bytes), false);
            return Ok(());
        }
        let row: StoredRow = record.json()?;
        out.facts().is_session = true;
        let mut link = Link::new(Position::of(&row), row.removed);
        let decoded = match (row.table, row.data.map(|data| data.get())) {
            (Table::Session | Table::SessionV2, _) => {
                session(&row, record.part.name.starts_with(DATABASE_PREFIX), state, out);
                let revert = serde_json::from_str(&row.columns.revert).ok();
                link.revert = revert.map(|revert| Revert { is_v2: row.table == Table::SessionV2, ..revert });
                link.migrated_at = row.migrated_at;
                Ok(())
            }
            _ if row.duplicate => Ok(()),
            // Anything else that waits there, such as a compaction, has not happened yet.
            (Table::SessionInbox, _) if &*row.columns.kind != "user" => Ok(()),
            (_, None) => Err(Unreadable::malformed(format!("{} {} is not JSON", row.table.name(), &*row.columns.id))),
            (Table::Message, Some(json)) => message(&row, json, state, out),
            (Table::Part, Some(json)) => part(&row, json, &mut link, out),
            (Table::SessionMessage | Table::SessionInbox | Table::SessionPart, Some(json)) => {
                turn::decode(&row, json, state, &mut link, out)
            }
        };
        // The link is set even on failure, so that the gap sorts where the row belongs.
        out.link(link);
        decoded
    }

    fn holds_plain_text(&self, _: &Part) -> bool {
        true
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        thread::arrange(evidence)
    }
}

fn session(row: &StoredRow<'_>, from_database: bool, state: &mut State, out: &mut Out<'_>) {
    if row.data.is_none() && row.exact.is_some() {
        return out.gap(GapReason::Malformed, "the session's file is not JSON");
    }
    let columns = &row.columns;
    state.opened = columns.time_created;
    state.subfolder = columns.path.to_string();
    // `time_updated` is no activity: renaming and archiving move it.
    out.happened_at(time_from_millis(columns.time_created));
    let facts = out.facts();
    facts.opened_at = time_from_millis(columns.time_created);
    facts.cwd = columns.directory.as_deref().filter(|directory| !directory.is_empty()).map(str::to_owned);
    let parent = |id: &Option<Str>, relation| {
        let id = id.as_deref().filter(|id| !id.is_empty())?;
        Some(Parent::new(NativeId::new(id), relation, LinkBasis::Recorded))
    };
    facts.parent = parent(&columns.parent_id, Relation::Subagent).or(parent(&columns.fork_session_id, Relation::Fork));
    if !is_placeholder(&columns.title) {
        // A database outranks a JSON file, and OpenCode 2's row outranks that of 1.x.
        let rank = u8::from(from_database) + u8::from(row.table == Table::SessionV2);
        facts.offer_title(rank, &columns.title);
    }
}

/// A fork of an untitled session adds its number to the placeholder.
fn is_placeholder(title: &str) -> bool {
    let title = title.split_once(" (fork #").map_or(title, |(source, _)| source);
    let time = title.strip_prefix("New session - ").or(title.strip_prefix("Child session - "));
    time.is_some_and(|time| time.parse::<jiff::Timestamp>().is_ok())
}

fn message(row: &StoredRow<'_>, json: &str, state: &mut State, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let message: Message = serde_json::from_str(json)?;
    out.happened_at(time_from_millis(row.columns.time_created));
    match message.role.as_deref().unwrap_or_default() {
        "user" => {}
        "assistant" => report_outcome(row, &message, state, out)?,
        role => out.unknown("message", role),
    }
    Ok(())
}

/// What an answer spent, and how it failed. `step-finish` parts and session totals repeat these numbers.
pub(super) fn report_outcome(
    row: &StoredRow<'_>,
    message: &Message<'_>,
    state: &mut State,
    out: &mut Out<'_>,
) -> Result<(), Unreadable> {
    // An unreadable error must fail the row before its response is reported.
    if let Some(error) = message.error {
        wire::error_text(error)?;
    }
    let created = row.columns.time_created;
    let usage = message.tokens.usage(row.table);
    let inherited = created.is_some() && created < state.opened;
    // An unfinished, aborted or failed step has zeros, which mean unknown.
    if !inherited && (usage.total() > 0 || message.cost().is_some()) {
        // Reporting sets the session's model, which an older response that is decoded late must not change.
        let newer_model = (created < state.answered).then(|| out.facts().model.clone());
        out.happened_at(time_from_millis(created));
        // A compaction may name no model, and then uses the session's.
        let fallback = out.facts().model.clone().filter(|_| &*row.columns.kind == "compaction");
        let response = out.response(&*row.columns.id, message.model().or(fallback.as_deref()), usage);
        response.speed = message.speed();
        response.billing = message.billing();
        let cost = row.own_cost.or(message.cost()).filter(|cost| *cost > 0.0);
        response.billed_usd = cost.filter(|_| response.billing.is_none());
        state.answered = state.answered.max(created);
        if let Some(model) = newer_model {
            out.facts().model = model;
        }
    }
    out.happened_at(time_from_millis(wire::times(message.time).completed.or(created)));
    if let Some(error) = message.error {
        report_error(error, out)?;
    }
    Ok(())
}

pub(super) fn report_error<'a>(error: &RawValue, out: &'a mut Out<'_>) -> Result<&'a mut Event, Unreadable> {
    let text = wire::error_text(error)?;
    let kind = serde_json::from_str::<wire::PartData>(error.get()).map(|error| error.kind).unwrap_or_default();
    let is_interrupt = text.starts_with("MessageAbortedError") || &*kind == "aborted";
    let notice = out.event(EventKind::Notice, if is_interrupt { "Interrupted" } else { &text });
    notice.is_error = !is_interrupt;
    Ok(notice)
}

fn part(row: &StoredRow<'_>, json: &str, link: &mut Link, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let part: wire::PartData = serde_json::from_str(json)?;
    let author = row.owner.map(|owner| owner.author);
    let created = row.owner.map(|owner| owner.created);
    out.happened_at(time_from_millis(wire::times(part.time).created.or(created)));
    match &*part.kind {
        "text" => text(&part, author, out),
        "reasoning" => add_text(EventKind::Reasoning, part.text.as_deref().unwrap_or_default(), out),
        "tool" => tool::decode(&part, author == Some(Author::Shell), link, out)?,
        "file" => attach(&serde_json::from_str(json)?, out),
        "patch" => {
            let paths: Vec<Str> = try_parse(part.files).unwrap_or_default();
            for path in paths {
                snapshot::changed_file(path, out);
            }
        }
        "subtask" => add_text(EventKind::Command, part.prompt.as_deref().unwrap_or_default(), out),
        "retry" => {
            let cause = part.error.map(wire::error_text).transpose()?.unwrap_or_default();
            add_text(EventKind::Notice, &format!("Retrying. {cause}"), out);
        }
        // A mention is also in the prompt's text, and a compaction's summary is the next message.
        "agent" | "compaction" | "snapshot" | "step-start" | "step-finish" => {}
        kind => out.unknown("part", kind),
    }
    Ok(())
}

fn text(part: &wire::PartData<'_>, author: Option<Author>, out: &mut Out<'_>) {
    if part.is_carried() {
        out.carried();
    }
    let text = part.text.as_deref().unwrap_or_default();
    let kind = match author {
        _ if part.synthetic && text == USER_SHELL_TEXT => return,
        _ if part.is_transient() => return,
        // Shown to the person and kept from the model.
        _ if part.ignored => EventKind::Notice,
        _ if part.synthetic => EventKind::Context,
        Some(Author::User) => EventKind::Prompt,
        Some(Author::Assistant | Author::Shell) => EventKind::Reply,
        Some(Author::Summary) => EventKind::Compaction,
        None => EventKind::Context,
    };
    add_text(kind, text, out);
}

/// OpenCode trims a text when it ends. Trimming it before then keeps it the start of its later self.
pub(super) fn add_text(kind: EventKind, text: &str, out: &mut Out<'_>) {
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
