//! Makes one sequence, with each record once, of all the files that hold a session's transcript.
//!
//! A session has several when Claude Code set one aside, or went on with the same id in another project's
//! folder. A compaction can also append earlier records again.

use std::collections::{HashMap, HashSet, VecDeque};

use super::link::{Entry, Link, node, uuid};

/// How many differing versions of a record are searched for a copy. It keeps merging linear on any input.
const MAX_VERSIONS_COMPARED: usize = 8;

/// `parts` has the entries of each transcript part, with the session's main one last.
pub(super) fn merge(parts: Vec<Vec<Entry>>) -> Vec<Entry> {
    let mut entries = interleave_by_time(parts.into_iter().flat_map(split_by_file).collect());
    drop_repeats(&mut entries);
    entries
}

/// Divides a part's entries by the file that they came from, with the latest file last.
///
/// The archive takes a second file for a rewrite of the first, and marks the first one's entries as
/// superseded. Those that the latest file lacks were never removed, so they are made live again.
fn split_by_file(entries: Vec<Entry>) -> Vec<VecDeque<Entry>> {
    let current = || entries.iter().filter(|entry| !entry.superseded);
    let Some(latest) = current().filter_map(node).map(|node| node.file).next_back() else {
        return vec![entries.into()];
    };
    if entries.iter().filter_map(node).all(|node| node.file == latest) {
        return vec![entries.into()];
    }
    let kept: HashSet<String> = current().filter_map(uuid).map(str::to_owned).collect();
    let mut files = vec![(latest, VecDeque::new())];
    for mut entry in entries {
        let file = node(&entry).map_or(latest, |node| node.file);
        if file != latest && !uuid(&entry).is_some_and(|uuid| kept.contains(uuid)) {
            entry.superseded = false;
            entry.set_live(true);
        }
        match files.iter_mut().find(|(known, _)| *known == file) {
            Some((_, entries)) => entries.push_back(entry),
            None => files.push((file, VecDeque::from([entry]))),
        }
    }
    files.rotate_left(1);
    files.into_iter().map(|(_, entries)| entries).collect()
}

/// Interleaves the files by time. Each keeps its own order, and the earlier file wins a tie.
fn interleave_by_time(mut files: Vec<VecDeque<Entry>>) -> Vec<Entry> {
    if files.len() == 1 {
        return files.remove(0).into();
    }
    let next_time = |file: &VecDeque<Entry>| file.front().and_then(|entry| entry.events.first()?.at);
    let mut merged = Vec::new();
    while let Some(file) = files.iter_mut().filter(|file| !file.is_empty()).min_by_key(|file| next_time(file)) {
        merged.extend(file.pop_front());
    }
    merged
}

/// Of the entries that are one record with the same text, keeps the first. It takes over the file of a
/// repeat that is still current.
fn drop_repeats(entries: &mut Vec<Entry>) {
    let mut versions = HashMap::<_, Vec<usize>>::new();
    let mut repeats = Vec::new();
    for (position, entry) in entries.iter().enumerate() {
        // A record with no uuid is identified by its time.
        let at = entry.events.first().and_then(|event| event.at).filter(|_| uuid(entry).is_none());
        let Some(record) = node(entry).filter(|record| record.uuid.is_some() || at.is_some()) else { continue };
        let earlier = versions.entry((uuid(entry), at)).or_default();
        let is_copy = |first: &&usize| {
            let first = &entries[**first];
            let is_elsewhere = node(first).is_some_and(|first| first.file != record.file);
            (record.uuid.is_some() || is_elsewhere) && has_same_text(first, entry)
        };
        match earlier.iter().rev().take(MAX_VERSIONS_COMPARED).find(is_copy) {
            Some(first) => repeats.push((position, *first, record.file)),
            None => earlier.push(position),
        }
    }

    let mut is_repeat = vec![false; entries.len()];
    for (position, first, file) in repeats {
        is_repeat[position] = true;
        if !entries[position].superseded {
            let first = &mut entries[first];
            first.superseded = false;
            if let Some(Link::Record(node)) = &mut first.link {
                node.file = file;
            }
        }
    }
    let mut is_repeat = is_repeat.into_iter();
    entries.retain(|_| is_repeat.next() == Some(false));
}

fn has_same_text(first: &Entry, later: &Entry) -> bool {
    first.events.iter().map(|event| &event.text).eq(later.events.iter().map(|event| &event.text))
}
