//! Shows a rewritten part once, with what the rewrite removed left in place but abandoned.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;

use super::Entry;
use crate::EventKind;

/// Merges `older` into `newer`. Records are compared by what they say, since a rewrite can change
/// their bytes, and are paired one to one, since people repeat themselves.
pub(super) fn supersede<L>(older: Vec<Entry<L>>, newer: Vec<Entry<L>>) -> Vec<Entry<L>> {
    if older.is_empty() {
        return newer;
    }
    let places = places_of_leftovers(&older, &newer);
    let mut leftovers = older.into_iter().zip(places).filter_map(|(entry, place)| Some((entry, place?))).peekable();
    let mut merged = Vec::with_capacity(newer.len());
    let abandon = |(entry, _): (Entry<L>, usize)| entry.supersede();
    for (position, entry) in newer.into_iter().enumerate() {
        while let Some(leftover) = leftovers.next_if(|(_, place)| *place <= position) {
            merged.push(abandon(leftover));
        }
        merged.push(entry);
    }
    merged.extend(leftovers.map(abandon));
    merged
}

/// For each older entry that `newer` has no copy of, the position in `newer` that it goes before.
fn places_of_leftovers<L>(older: &[Entry<L>], newer: &[Entry<L>]) -> Vec<Option<usize>> {
    let mut copies = HashMap::<_, VecDeque<usize>>::new();
    for (position, entry) in newer.iter().enumerate().filter(|(_, entry)| !entry.events.is_empty()) {
        copies.entry(content(entry)).or_default().push_back(position);
    }
    let mut place = 0;
    let leftover = |entry| match copies.get_mut(&content(entry)).and_then(VecDeque::pop_front) {
        Some(copy) => {
            place = place.max(copy + 1);
            None
        }
        None => Some(place),
    };
    older.iter().map(leftover).collect()
}

fn content<L>(entry: &Entry<L>) -> Vec<(EventKind, Option<Timestamp>, &str)> {
    entry.events.iter().map(|event| (event.kind, event.at, event.text.as_str())).collect()
}
