//! Puts a session's rows in order, ends the live thread at an undo, and restores truncated outputs.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Entry, Event, EventKind, Evidence, KeptError, Locator, Part, Role};

use super::decode::OpenCode;
use super::rows::{DATABASE_PREFIX, Table, V2_SUFFIX};
use super::wire::{Revert, StoredRow};
use super::{migration, snapshot};

pub(super) struct Link {
    pub(super) position: Position,
    /// The row was deleted before this version of it was kept.
    removed: bool,
    pub(super) revert: Option<Revert>,
    pub(super) migrated_at: Option<i64>,
    /// Each result that was cut short, with the name of the part that holds all of it.
    pub(super) full_outputs: Vec<(Locator, String)>,
}

impl Link {
    pub(super) fn new(position: Position, removed: bool) -> Self {
        Self { position, removed, revert: None, migrated_at: None, full_outputs: Vec::new() }
    }
}

/// A row's sort key within its session. Ids alone do not give the order, because a client may choose them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) created: i64,
    /// Set for rows of `session_message`, whose times are out of order when a prompt was queued.
    seq: Option<i64>,
    pub(super) message: String,
    slot: Slot,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Slot {
    Session,
    Part(String),
    /// The message's own row, which says how it ended.
    End,
}

impl Position {
    pub(super) fn of(row: &StoredRow<'_>) -> Self {
        let columns = &row.columns;
        let created = row.owner.map(|owner| owner.created).or(columns.time_created).unwrap_or(i64::MAX);
        let (created, message, slot) = match row.table {
            Table::Session | Table::SessionV2 => (i64::MIN, "", Slot::Session),
            Table::Part => (created, &*columns.message_id, Slot::Part(columns.id.to_string())),
            _ => (created, &*columns.id, Slot::End),
        };
        let seq = matches!(row.table, Table::SessionMessage | Table::SessionInbox).then_some(columns.seq);
        Self { created, seq, message: message.to_owned(), slot }
    }

    fn row(&self) -> (String, Slot) {
        (self.message.clone(), self.slot.clone())
    }
}

pub(super) fn arrange(evidence: &Evidence<'_, OpenCode>) -> Result<Vec<Event>, KeptError> {
    let (full_outputs, transcripts): (Vec<Part>, _) =
        evidence.parts(evidence.session())?.into_iter().partition(|part| part.role == Role::Sidecar);
    let mut entries = merge(evidence, &transcripts)?;
    sort(&mut entries);
    let undone_from = staged_undo(&entries).unwrap_or(entries.len());
    let full_outputs: HashMap<&str, &Part> = full_outputs.iter().map(|part| (part.name.as_str(), part)).collect();

    let mut events = Vec::new();
    let mut step = Vec::new();
    let mut message = None;
    for (index, mut entry) in entries.into_iter().enumerate() {
        if index >= undone_from || entry.link.as_ref().is_some_and(|link| link.removed) {
            entry.set_live(false);
        }
        for (locator, name) in entry.link.iter().flat_map(|link| &link.full_outputs) {
            if let Some(output) = full_outputs.get(name.as_str()) {
                let whole = evidence.entries(output)?.pop().and_then(|mut last| last.events.pop());
                replace_truncated(&mut entry.events, *locator, whole);
            }
        }
        let entry_message = entry.link.map(|link| link.position.message);
        if entry_message != message {
            end_step(&mut step, &mut events);
            message = entry_message;
        }
        step.append(&mut entry.events);
    }
    end_step(&mut step, &mut events);
    // The row that ends a turn mostly repeats the error of its last step.
    events
        .dedup_by(|later, earlier| later.kind == EventKind::Notice && !later.searchable && later.text == earlier.text);
    Ok(events)
}

fn end_step(step: &mut Vec<Event>, events: &mut Vec<Event>) {
    snapshot::drop_repeats(step);
    events.append(step);
}

/// A session is in two places after 1.2.27 imports `storage/`, or when a database is copied. The
/// database that goes furthest is the thread, and rows that only another place has are abandoned.
fn merge(evidence: &Evidence<'_, OpenCode>, parts: &[Part]) -> Result<Vec<Entry<Link>>, KeptError> {
    let mut copies = Vec::new();
    let named = |name: &str| parts.iter().find(|part| part.name == name);
    for part in parts.iter().filter(|part| part.name.strip_suffix(V2_SUFFIX).and_then(named).is_none()) {
        let mut entries = evidence.entries(part)?;
        if let Some(migrated) = named(&format!("{}{V2_SUFFIX}", part.name)) {
            entries = migration::join(entries, evidence.entries(migrated)?);
        }
        let newest =
            positions(&entries).filter(|position| position.slot == Slot::End).map(|position| position.created).max();
        copies.push(((part.name.starts_with(DATABASE_PREFIX), newest), entries));
    }
    copies.sort_by_key(|(rank, _)| *rank);
    let mut merged = copies.pop().map(|(_, entries)| entries).unwrap_or_default();
    for (_, entries) in copies.into_iter().rev() {
        let known_rows: HashSet<_> = positions(&merged).map(Position::row).collect();
        let whole: HashSet<_> = positions(&merged).filter(|at| at.seq.is_some()).map(|at| at.message.clone()).collect();
        let is_known = |at: &Position| known_rows.contains(&at.row()) || whole.contains(&at.message);
        for mut entry in entries.into_iter().filter(|entry| !position(entry).is_some_and(is_known)) {
            entry.set_live(false);
            merged.push(entry);
        }
    }
    Ok(merged)
}

/// The sort is stable, so the versions of one row stay oldest first.
pub(super) fn sort(entries: &mut [Entry<Link>]) {
    let positions = entries.iter_mut().filter_map(|entry| entry.link.as_mut()).map(|link| &mut link.position);
    let mut api_turns: Vec<&mut Position> = positions.filter(|position| position.seq.is_some()).collect();
    api_turns.sort_by_key(|position| (position.seq, position.created));
    // Times are raised where needed, so that sorting by time keeps the order of `seq`.
    let mut latest = i64::MIN;
    for turn in api_turns {
        latest = latest.max(turn.created);
        turn.created = latest;
    }
    entries.sort_by(|a, b| position(a).cmp(&position(b)));
}

/// An undo only marks the session, until the next prompt deletes the rows from the mark on.
fn staged_undo(entries: &[Entry<Link>]) -> Option<usize> {
    let revert =
        entries.iter().filter(|entry| !entry.superseded).find_map(|entry| entry.link.as_ref()?.revert.as_ref())?;
    let first = revert.part.clone().map_or(Slot::Session, Slot::Part);
    let is_marked = |position: &Position| position.message == revert.message && position.slot >= first;
    let marked = entries.iter().position(|entry| position(entry).is_some_and(is_marked))?;
    // For the `/api` turns of 1.x, the mark is on the last message that stays.
    Some(if !revert.is_v2 && position(&entries[marked])?.seq.is_some() { marked + 1 } else { marked })
}

/// Replaces a truncated result with its full output. It takes that output's locator too, since search
/// hits point there.
fn replace_truncated(events: &mut Vec<Event>, result: Locator, whole: Option<Event>) {
    let (Some(index), Some(mut whole)) = (events.iter().position(|event| event.locator == result), whole) else {
        return;
    };
    let result = &mut events[index];
    if whole.kind == EventKind::Gap {
        whole.live = result.live;
        events.insert(index + 1, whole);
    } else {
        result.text = whole.text;
        result.relocate(whole.locator);
    }
}

fn position(entry: &Entry<Link>) -> Option<&Position> {
    entry.link.as_ref().map(|link| &link.position)
}

fn positions(entries: &[Entry<Link>]) -> impl Iterator<Item = &Position> {
    entries.iter().filter_map(position)
}
