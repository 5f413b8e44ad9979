//! Finds the live thread in a session's tree, and puts spilled output beside its result.

use std::collections::{BTreeMap, HashMap};

use longhouse_core::{Entry, Event, EventKind, Evidence, KeptError, Role};

use super::decode::Sessions;
use super::layout;

/// A record's place in the tree.
pub(super) struct Node {
    pub(super) id: String,
    pub(super) parent: Option<String>,
    /// Whether it is an extension's or the CLI's own note, such as that of an exit.
    pub(super) is_note: bool,
}

pub(super) fn arrange(evidence: &Evidence<'_, Sessions>) -> Result<Vec<Event>, KeptError> {
    let (mut events, mut spills) = (Vec::new(), BTreeMap::new());
    for part in evidence.parts(evidence.session())? {
        let mut entries = evidence.entries(&part)?;
        if part.role == Role::Transcript {
            mark_live(&mut entries);
        }
        let own = entries.into_iter().flat_map(|entry| entry.events);
        match layout::spill(&part.path) {
            Some((_, number)) => drop(spills.insert(number, own.collect())),
            None => events.extend(own),
        }
    }
    Ok(splice(events, spills))
}

/// Leaves live only the last record and its ancestors.
///
/// A parent is always written before its child, so only earlier records are candidates, and no
/// cycle can form. Where the parent is missing, the thread goes on from the record before.
fn mark_live(entries: &mut [Entry<Node>]) {
    let mut nodes: Vec<_> = entries.iter_mut().filter(|entry| !entry.superseded && entry.link.is_some()).collect();
    let mut places = HashMap::new();
    let mut parents = Vec::with_capacity(nodes.len());
    for (place, Node { id, parent, .. }) in nodes.iter().filter_map(|entry| entry.link.as_ref()).enumerate() {
        parents.push(parent.as_ref().map(|parent| places.get(parent).copied()));
        places.insert(id, place);
    }

    // A second process on the same file notes its exit below what it saw last, which is no rewind.
    let mut next = nodes.iter().rposition(|entry| entry.link.as_ref().is_some_and(|node| !node.is_note));
    for (place, entry) in nodes.iter_mut().enumerate().rev() {
        if next != Some(place) {
            entry.set_live(false);
            continue;
        }
        next = parents[place].and_then(|found| {
            found.or_else(|| {
                // A setting or a summary can name a parent that was never written, with nothing lost.
                if entry.events.iter().any(|event| event.kind != EventKind::Compaction) {
                    entry.mark_break("the record that this one follows is not in the file");
                }
                place.checked_sub(1)
            })
        });
    }
}

/// Puts each spilled output after the first event that points to it. The rest, which subagents
/// spilled into this session's folder, go last.
fn splice(events: Vec<Event>, mut spills: BTreeMap<u64, Vec<Event>>) -> Vec<Event> {
    if spills.is_empty() {
        return events;
    }
    let mut spliced = Vec::with_capacity(events.len() + spills.len());
    for event in events {
        let was_cut = matches!(event.kind, EventKind::ToolResult | EventKind::Context);
        let numbers = was_cut.then(|| artifacts_in(&event.text)).into_iter().flatten();
        let mut whole: Vec<Event> = numbers.filter_map(|number| spills.remove(&number)).flatten().collect();
        for output in &mut whole {
            (output.kind, output.at) = (event.kind, event.at);
            (output.tool, output.call_id) = (event.tool.clone(), event.call_id.clone());
            output.live &= event.live;
        }
        spliced.push(event);
        spliced.append(&mut whole);
    }
    spliced.extend(spills.into_values().flatten());
    spliced
}

fn artifacts_in(text: &str) -> impl Iterator<Item = u64> {
    text.split("artifact://").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}
