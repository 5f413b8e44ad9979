//! Shows each row of a log once, in its last version. Events that only an earlier version had are abandoned.

use std::collections::HashMap;

use super::Entry;
use crate::Event;

/// Which row an entry is a version of.
#[derive(Clone, Debug)]
pub(super) struct RowMark {
    pub(super) key: String,
    pub(super) removed: bool,
}

struct History<L> {
    versions: Vec<Entry<L>>,
    removed: bool,
}

pub(super) fn collapse<L>(log: Vec<Entry<L>>) -> Vec<Entry<L>> {
    let mut rows: Vec<History<L>> = Vec::new();
    let mut places = HashMap::new();
    for mut entry in log {
        let mark = entry.row.take();
        let removed = mark.as_ref().is_some_and(|mark| mark.removed);
        let place = mark.map_or(rows.len(), |mark| *places.entry(mark.key).or_insert(rows.len()));
        if place == rows.len() {
            rows.push(History { versions: Vec::new(), removed });
        }
        let history = &mut rows[place];
        history.removed = removed;
        if !removed {
            if let Some(last) = history.versions.last() {
                entry.first_locator = last.first_locator;
            }
            let mut is_paired = vec![false; entry.events.len()];
            history.versions.retain_mut(|earlier| keep_what_is_lost(earlier, &mut entry, &mut is_paired));
            history.versions.push(entry);
        }
    }
    let mut entries = Vec::new();
    for History { mut versions, removed } in rows {
        let current = if removed { None } else { versions.pop() };
        entries.extend(versions.into_iter().map(Entry::supersede));
        entries.extend(current);
    }
    entries
}

/// Drops the events of `earlier` that `later` repeats or continues, as streamed text does. Returns whether any are left.
///
/// `is_paired` marks the events of `later` that repeat one already.
fn keep_what_is_lost<L>(earlier: &mut Entry<L>, later: &mut Entry<L>, is_paired: &mut [bool]) -> bool {
    for old in std::mem::take(&mut earlier.events) {
        let continues = |new: &Event| new.kind == old.kind && new.text.starts_with(&old.text);
        let is_same = |new: &Event| continues(new) && new.text.len() == old.text.len() && new.is_error == old.is_error;
        if let Some(at) = (0..later.events.len()).find(|&at| !is_paired[at] && is_same(&later.events[at])) {
            is_paired[at] = true;
            later.events[at].repeats(old);
        } else if let Some(at) = later.events.iter().position(continues) {
            later.events[at].replaces(old);
        } else {
            earlier.events.push(old);
        }
    }
    !earlier.events.is_empty()
}

#[cfg(test)]
mod tests {
    use crate::{
        EventKind, Framing, MemoryStore, NativeId, Output, Part, Provider, ProviderId, Record, RecordSink, Renderer,
        Row, Unreadable,
    };

    struct Replies;

    impl Renderer for Replies {
        const VERSION: u32 = 1;
        type State = ();
        type Link = ();

        fn decode(&self, record: &Record, _: &mut (), out: &mut Output<()>) -> Result<(), Unreadable> {
            out.facts().is_session = true;
            out.event(EventKind::Reply, record.json::<String>()?);
            Ok(())
        }
    }

    #[test]
    fn edited_and_removed_rows_are_abandoned_but_growing_ones_are_not() {
        let part = Part::transcript(NativeId::new("s"), "rows").framed(Framing::Rows);
        let mut store = MemoryStore::default();
        store.rows(&part, &[Row::new("a", &"Hel"), Row::new("b", &"tea"), Row::new("c", &"undone")]).unwrap();
        store.rows(&part, &[Row::new("a", &"Hello"), Row::new("b", &"coffee")]).unwrap();
        let sessions = store.render(&Provider::new(ProviderId::new("p"), Replies));
        let shown: Vec<_> = sessions[0].events.iter().map(|event| (event.text.as_str(), event.live)).collect();
        assert_eq!(shown, [("Hello", true), ("tea", false), ("coffee", true), ("undone", false)]);
    }
}
