//! Decides which turns are live, and puts each compaction's summary in its place.

use longhouse_core::{Entry, Event, EventKind, Evidence, KeptError, Part};

use super::decode::Grok;
use super::source::UPDATES;
use crate::acp::updates;
use crate::common::rewinds::Rewinds;

pub(super) enum Link {
    /// The record begins the turn with this index.
    Prompt(u64),
    /// The turn with this index and all later ones were taken back.
    RewindTo(u64),
    /// The summary is in the part with this name.
    Compaction(String),
}

pub(super) fn arrange(evidence: &Evidence<'_, Grok>) -> Result<Vec<Event>, KeptError> {
    let parts = evidence.parts(evidence.session())?;
    let entries_of = |name: &str| -> Result<Vec<Entry<Link>>, KeptError> {
        parts.iter().find(|part: &&Part| part.name == name).map_or(Ok(Vec::new()), |part| evidence.entries(part))
    };
    let mut thread = Rewinds::default();
    for mut entry in entries_of(UPDATES)? {
        match entry.link.as_ref().filter(|_| !entry.superseded) {
            Some(Link::Prompt(index)) => thread.begin_turn(*index),
            Some(Link::RewindTo(target)) => {
                while thread.last_turn().is_some_and(|index| index >= target) {
                    thread.take_back_turn();
                }
            }
            Some(Link::Compaction(name)) => {
                let mut stored = entries_of(name)?.into_iter().flat_map(|entry| entry.events);
                if let Some(mut summary) = stored.rfind(|event| event.kind == EventKind::Compaction)
                    && let Some(marker) = entry.events.pop()
                {
                    summary.at = marker.at;
                    summary.replaces(marker);
                    entry.events.push(summary);
                }
            }
            None => {}
        }
        thread.extend(entry.events);
    }
    Ok(updates::join(thread.into_events()))
}
