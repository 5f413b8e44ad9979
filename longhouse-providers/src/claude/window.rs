//! Whether records that were appended to a transcript can be arranged with only its end in view.

use std::collections::HashSet;

use longhouse_core::EventKind;

use super::link::{Author, Entry, Predecessor, node, uuid};

pub(super) fn appends_locally(old: &[Entry], new: &[Entry]) -> bool {
    follow_known_records(old, new) && !may_repeat_earlier_records(old, new)
}

/// A rewind takes back only what came after the record that it goes on from. Injected text passes the rewind on to
/// its own parent, so that record must not come before the window's first response.
fn follow_known_records(old: &[Entry], new: &[Entry]) -> bool {
    let is_response =
        |entry: &Entry| node(entry).is_some_and(|node| node.uuid.is_some() && matches!(node.author, Author::Model(_)));
    let first_known = old.iter().position(is_response).unwrap_or(old.len().saturating_sub(1));
    let mut known: HashSet<&str> = old[first_known..].iter().filter_map(uuid).collect();
    new.iter().all(|entry| {
        let (Some(node), Some(uuid)) = (node(entry), uuid(entry)) else { return true };
        let follows = match &node.before {
            Predecessor::Record(parent) => known.contains(parent.as_str()),
            Predecessor::Unstated => !known.is_empty(),
            Predecessor::Nothing => false,
        };
        known.insert(uuid);
        follows
    })
}

/// A compaction can append earlier records again. They keep their times.
fn may_repeat_earlier_records(old: &[Entry], new: &[Entry]) -> bool {
    let (old, new) = (old.iter().flat_map(|entry| &entry.events), new.iter().flat_map(|entry| &entry.events));
    let window_began = old.clone().find_map(|event| event.at);
    old.chain(new.clone()).any(|event| event.kind == EventKind::Compaction)
        && new.filter_map(|event| event.at).any(|at| window_began.is_none_or(|began| at <= began))
}
