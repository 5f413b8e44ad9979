//! Puts a session's rows in order, ends the live thread at an undo, and splices in spilled outputs.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Entry, Event, EventKind, Evidence, KeptError, Locator, Part, Role};

use super::decode::OpenCode;
use super::rows::{DATABASE_PREFIX, Table};
use super::wire::{Revert, Stored};

pub(super) struct Link {
    place: Place,
    /// The row was deleted before this version of it was kept.
    removed: bool,
    pub(super) revert: Option<Revert>,
    /// Each result that was cut short, with the name of the part that holds all of it.
    pub(super) spills: Vec<(Locator, String)>,
}

impl Link {
    pub(super) fn new(place: Place, removed: bool) -> Self {
        Self { place, removed, revert: None, spills: Vec::new() }
    }
}

/// Where a row goes. Ids alone will not do, because a client may choose them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    created: i64,
    /// Set for `/api` turns, whose times are out of order when a prompt was queued.
    seq: Option<i64>,
    message: String,
    slot: Slot,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Slot {
    Session,
    Part(String),
    /// The message's own row, which says how it ended.
    End,
}

impl Place {
    pub(super) fn of(row: &Stored<'_>) -> Self {
        let columns = &row.columns;
        let created = row.owner.map(|owner| owner.created).or(columns.time_created).unwrap_or(i64::MAX);
        let (created, message, slot) = match row.table {
            Table::Session => (i64::MIN, "", Slot::Session),
            Table::Part => (created, &*columns.message_id, Slot::Part(columns.id.to_string())),
            Table::Message | Table::SessionMessage => (created, &*columns.id, Slot::End),
        };
        let seq = (row.table == Table::SessionMessage).then_some(columns.seq);
        Self { created, seq, message: message.to_owned(), slot }
    }

    fn row(&self) -> (String, Slot) {
        (self.message.clone(), self.slot.clone())
    }
}

pub(super) fn arrange(evidence: &Evidence<'_, OpenCode>) -> Result<Vec<Event>, KeptError> {
    let (spills, transcripts): (Vec<Part>, _) =
        evidence.parts(evidence.session())?.into_iter().partition(|part| part.role == Role::Sidecar);
    let mut entries = merge(evidence, &transcripts)?;
    sort(&mut entries);
    let undone_from = staged_undo(&entries).unwrap_or(entries.len());
    let spills: HashMap<&str, &Part> = spills.iter().map(|part| (part.name.as_str(), part)).collect();

    let mut events = Vec::new();
    for (index, mut entry) in entries.into_iter().enumerate() {
        if index >= undone_from || entry.link.as_ref().is_some_and(|link| link.removed) {
            entry.set_live(false);
        }
        for (locator, name) in entry.link.iter().flat_map(|link| &link.spills) {
            if let Some(spill) = spills.get(name.as_str()) {
                let whole = evidence.entries(spill)?.pop().and_then(|mut last| last.events.pop());
                splice(&mut entry.events, *locator, whole);
            }
        }
        events.append(&mut entry.events);
    }
    Ok(events)
}

/// A session is in two places after 1.2.27 imports `storage/`, or when a database is copied. The
/// database that goes furthest is the thread, and rows that only another place has are abandoned.
fn merge(evidence: &Evidence<'_, OpenCode>, parts: &[Part]) -> Result<Vec<Entry<Link>>, KeptError> {
    let mut copies = Vec::new();
    for part in parts {
        let entries = evidence.entries(part)?;
        let newest = places(&entries).filter(|place| place.slot == Slot::End).map(|place| place.created).max();
        copies.push(((part.name.starts_with(DATABASE_PREFIX), newest), entries));
    }
    copies.sort_by_key(|(rank, _)| *rank);
    let mut merged = copies.pop().map(|(_, entries)| entries).unwrap_or_default();
    for (_, entries) in copies.into_iter().rev() {
        let held: HashSet<_> = places(&merged).map(Place::row).collect();
        for mut entry in entries.into_iter().filter(|entry| place(entry).is_none_or(|at| !held.contains(&at.row()))) {
            entry.set_live(false);
            merged.push(entry);
        }
    }
    Ok(merged)
}

/// The sort is stable, so the versions of one row stay oldest first.
fn sort(entries: &mut [Entry<Link>]) {
    let places = entries.iter_mut().filter_map(|entry| entry.link.as_mut()).map(|link| &mut link.place);
    let mut api_turns: Vec<&mut Place> = places.filter(|place| place.seq.is_some()).collect();
    api_turns.sort_by_key(|place| (place.seq, place.created));
    let mut clock = i64::MIN;
    for turn in api_turns {
        clock = clock.max(turn.created);
        turn.created = clock;
    }
    entries.sort_by(|a, b| place(a).cmp(&place(b)));
}

/// An undo only marks the session, until the next prompt deletes the rows from the mark on.
fn staged_undo(entries: &[Entry<Link>]) -> Option<usize> {
    let revert =
        entries.iter().filter(|entry| !entry.superseded).find_map(|entry| entry.link.as_ref()?.revert.as_ref())?;
    let first = revert.part.clone().map_or(Slot::Session, Slot::Part);
    let is_marked = |place: &Place| place.message == revert.message && place.slot >= first;
    let marked = entries.iter().position(|entry| place(entry).is_some_and(is_marked))?;
    // For `/api` turns the mark is on the last message that stays.
    Some(if place(&entries[marked])?.seq.is_some() { marked + 1 } else { marked })
}

/// The result takes the spill's locator with its text, since that is where search finds all of it.
fn splice(events: &mut Vec<Event>, result: Locator, whole: Option<Event>) {
    let (Some(index), Some(mut whole)) = (events.iter().position(|event| event.locator == result), whole) else {
        return;
    };
    let result = &mut events[index];
    if whole.kind == EventKind::Gap {
        whole.live = result.live;
        events.insert(index + 1, whole);
    } else {
        (result.text, result.locator) = (whole.text, whole.locator);
    }
}

fn place(entry: &Entry<Link>) -> Option<&Place> {
    entry.link.as_ref().map(|link| &link.place)
}

fn places(entries: &[Entry<Link>]) -> impl Iterator<Item = &Place> {
    entries.iter().filter_map(place)
}
