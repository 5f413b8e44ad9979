//! Joins the two halves of a session that OpenCode 2 copied from the tables of 1.x.
//!
//! The originals are shown, since the copies lose detail. OpenCode 2 never touches them again, so what
//! it undoes shows only in the copies that are missing.

use std::collections::HashSet;

use longhouse_core::{Entry, EventKind};

use super::thread::{Link, sort};

pub(super) fn join(mut originals: Vec<Entry<Link>>, mut v2: Vec<Entry<Link>>) -> Vec<Entry<Link>> {
    sort(&mut originals);
    if let Some(migrated_at) = v2.iter().find_map(|entry| entry.link.as_ref()?.migrated_at) {
        abandon_undone(&mut originals, &present_messages(&v2), migrated_at);
    }
    // The migration cancels an undo that was only marked.
    for link in originals.iter_mut().filter_map(|entry| entry.link.as_mut()) {
        link.revert = None;
    }
    let shown = present_messages(&originals);
    v2.retain(|entry| message(entry).is_none_or(|id| !shown.contains(id)));
    originals.append(&mut v2);
    originals
}

/// An undo deletes everything from a prompt on. Other messages, such as a compaction's, may never have had a copy.
fn abandon_undone(originals: &mut [Entry<Link>], copied: &HashSet<String>, migrated_at: i64) {
    let last_copied = originals.iter().rposition(|entry| message(entry).is_some_and(|id| copied.contains(id)));
    let is_prompt = |entry: &Entry<Link>| entry.events.iter().any(|event| event.kind == EventKind::Prompt);
    let uncopied = originals.iter_mut().skip(last_copied.map_or(0, |index| index + 1));
    for entry in uncopied.skip_while(|entry| !is_prompt(entry)) {
        // What 1.x added after the migration has no copy either.
        if entry.link.as_ref().is_some_and(|link| link.position.created <= migrated_at) {
            entry.set_live(false);
        }
    }
}

fn present_messages(entries: &[Entry<Link>]) -> HashSet<String> {
    entries.iter().filter(|entry| !entry.superseded).filter_map(message).map(str::to_owned).collect()
}

fn message(entry: &Entry<Link>) -> Option<&str> {
    entry.link.as_ref().map(|link| link.position.message.as_str()).filter(|id| !id.is_empty())
}
