//! Finds the live thread in a session's tree, and puts each artifact beside its result.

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

/// Where the parent that a record names is, among the records before it.
enum ParentRecord {
    None,
    At(usize),
    Missing,
}

pub(super) fn arrange(evidence: &Evidence<'_, Sessions>) -> Result<Vec<Event>, KeptError> {
    let mut events = Vec::new();
    let mut artifacts = BTreeMap::new();
    for part in evidence.parts(evidence.session())? {
        let mut entries = evidence.entries(&part)?;
        if part.role == Role::Transcript {
            mark_live(&mut entries);
        }
        let own = entries.into_iter().flat_map(|entry| entry.events);
        match layout::artifact(&part.path) {
            Some((_, number)) => {
                artifacts.insert(number, own.collect());
            }
            None => events.extend(own),
        }
    }
    Ok(insert_artifacts(events, artifacts))
}

/// Leaves live only the last record and its ancestors.
///
/// A parent is always written before its child, so only earlier records are candidates, and no
/// cycle can form. Where the parent is missing, the thread goes on from the record before.
fn mark_live(entries: &mut [Entry<Node>]) {
    let mut nodes: Vec<_> = entries.iter_mut().filter(|entry| !entry.superseded && entry.link.is_some()).collect();
    let mut positions = HashMap::new();
    let mut parents = Vec::with_capacity(nodes.len());
    for (position, node) in nodes.iter().filter_map(|entry| entry.link.as_ref()).enumerate() {
        parents.push(match &node.parent {
            None => ParentRecord::None,
            Some(id) => match positions.get(id) {
                Some(parent) => ParentRecord::At(*parent),
                None => ParentRecord::Missing,
            },
        });
        positions.insert(&node.id, position);
    }

    // A second process on the same file notes its exit below what it saw last, which is no rewind.
    let mut next = nodes.iter().rposition(|entry| entry.link.as_ref().is_some_and(|node| !node.is_note));
    for (position, entry) in nodes.iter_mut().enumerate().rev() {
        if next != Some(position) {
            entry.set_live(false);
            continue;
        }
        next = match parents[position] {
            ParentRecord::None => None,
            ParentRecord::At(parent) => Some(parent),
            ParentRecord::Missing => {
                // A setting or a summary can name a parent that was never written, with nothing lost.
                if entry.events.iter().any(|event| event.kind != EventKind::Compaction) {
                    entry.mark_break("the record that this one follows is not in the file");
                }
                position.checked_sub(1)
            }
        };
    }
}

/// Puts each artifact after the first event that points to it. The rest, which subagents
/// saved in this session's folder, go last.
fn insert_artifacts(events: Vec<Event>, mut artifacts: BTreeMap<u64, Vec<Event>>) -> Vec<Event> {
    if artifacts.is_empty() {
        return events;
    }
    let mut merged = Vec::with_capacity(events.len() + artifacts.len());
    for event in events {
        let mut whole: Vec<Event> = Vec::new();
        if matches!(event.kind, EventKind::ToolResult | EventKind::Context) {
            whole.extend(artifacts_in(&event.text).filter_map(|number| artifacts.remove(&number)).flatten());
        }
        for output in &mut whole {
            output.kind = event.kind;
            output.at = event.at;
            output.tool = event.tool.clone();
            output.call_id = event.call_id.clone();
            output.live &= event.live;
        }
        merged.push(event);
        merged.append(&mut whole);
    }
    merged.extend(artifacts.into_values().flatten());
    merged
}

fn artifacts_in(text: &str) -> impl Iterator<Item = u64> {
    text.split("artifact://").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}
