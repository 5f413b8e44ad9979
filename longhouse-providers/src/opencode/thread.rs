//! Puts a session's rows in order, ends the live thread at an undo, and splices in spilled outputs.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Entry, Event, EventKind, Evidence, KeptError, Locator, Part, Role};

use super::decode::OpenCode;
use super::rows::{DATABASE_PREFIX, Table, V2_SUFFIX};
use super::wire::{Revert, Stored};
use super::{migration, snapshot};

pub(super) struct Link {
    pub(super) place: Place,
    /// The row was deleted before this version of it was kept.
    removed: bool,
    pub(super) revert: Option<Revert>,
    pub(super) migrated_at: Option<i64>,
    /// Each result that was cut short, with the name of the part that holds all of it.
    pub(super) spills: Vec<(Locator, String)>,
}

impl Link {
    pub(super) fn new(place: Place, removed: bool) -> Self {
        Self { place, removed, revert: None, migrated_at: None, spills: Vec::new() }
    }
}

/// Where a row goes. Ids alone will not do, because a client may choose them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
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

impl Place {
    pub(super) fn of(row: &Stored<'_>) -> Self {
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
    let (spills, transcripts): (Vec<Part>, _) =
        evidence.parts(evidence.session())?.into_iter().partition(|part| part.role == Role::Sidecar);
    let mut entries = merge(evidence, &transcripts)?;
    sort(&mut entries);
    let undone_from = staged_undo(&entries).unwrap_or(entries.len());
    let spills: HashMap<&str, &Part> = spills.iter().map(|part| (part.name.as_str(), part)).collect();

    let (mut events, mut step, mut message) = (Vec::new(), Vec::new(), None);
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
        let its_message = entry.link.map(|link| link.place.message);
        if its_message != message {
            end_step(&mut step, &mut events);
            message = its_message;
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
        let newest = places(&entries).filter(|place| place.slot == Slot::End).map(|place| place.created).max();
        copies.push(((part.name.starts_with(DATABASE_PREFIX), newest), entries));
    }
    copies.sort_by_key(|(rank, _)| *rank);
    let mut merged = copies.pop().map(|(_, entries)| entries).unwrap_or_default();
    for (_, entries) in copies.into_iter().rev() {
        let held: HashSet<_> = places(&merged).map(Place::row).collect();
        let whole: HashSet<_> = places(&merged).filter(|at| at.seq.is_some()).map(|at| at.message.clone()).collect();
        let is_held = |at: &Place| held.contains(&at.row()) || whole.contains(&at.message);
        for mut entry in entries.into_iter().filter(|entry| !place(entry).is_some_and(is_held)) {
            entry.set_live(false);
            merged.push(entry);
        }
    }
    Ok(merged)
}

/// The sort is stable, so the versions of one row stay oldest first.
pub(super) fn sort(entries: &mut [Entry<Link>]) {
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
    // For the `/api` turns of 1.x, the mark is on the last message that stays.
    Some(if !revert.is_v2 && place(&entries[marked])?.seq.is_some() { marked + 1 } else { marked })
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
