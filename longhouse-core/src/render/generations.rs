//! Shows a rewritten part once, with what the rewrite removed left in place but abandoned.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;

use super::Entry;
use crate::EventKind;

/// Merges `older` into `newer`. Records are compared by what they say, since a rewrite can change
/// their bytes, and are paired one to one, since people repeat themselves.
pub(super) fn supersede<L>(older: Vec<Entry<L>>, mut newer: Vec<Entry<L>>) -> Vec<Entry<L>> {
    if older.is_empty() {
        return newer;
    }
    let copies = find_copies(&older, &newer);
    // Each older entry that has no copy, with the position in `newer` that it goes before.
    let mut leftovers = Vec::new();
    let mut place = 0;
    for (entry, copy) in older.into_iter().zip(copies) {
        let Some(position) = copy else {
            leftovers.push((entry, place));
            continue;
        };
        place = place.max(position + 1);
        let copy = &mut newer[position];
        copy.first_locator = copy.first_locator.min(entry.first_locator);
        for (new, old) in copy.events.iter_mut().zip(entry.events) {
            new.repeats(old);
        }
    }

    let mut leftovers = leftovers.into_iter().peekable();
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

/// For each older entry, the position of its copy in `newer`.
fn find_copies<L>(older: &[Entry<L>], newer: &[Entry<L>]) -> Vec<Option<usize>> {
    let mut copies = HashMap::<_, VecDeque<usize>>::new();
    for (position, entry) in newer.iter().enumerate().filter(|(_, entry)| !entry.events.is_empty()) {
        copies.entry(content(entry)).or_default().push_back(position);
    }
    older.iter().map(|entry| copies.get_mut(&content(entry))?.pop_front()).collect()
}

fn content<L>(entry: &Entry<L>) -> Vec<(EventKind, Option<Timestamp>, &str)> {
    entry.events.iter().map(|event| (event.kind, event.at, event.text.as_str())).collect()
}
