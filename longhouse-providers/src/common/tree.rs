//! The live thread of a log in which each record names the one that it follows.

use std::collections::HashMap;

use longhouse_core::{Entry, EventKind};

/// A record's place in the tree.
#[derive(Debug)]
pub struct Node {
    /// Its own id.
    pub id: String,
    /// The id of the record that it follows.
    pub parent: Option<String>,
    /// Whether it is a note that chooses no branch, such as that of an exit.
    pub is_note: bool,
}

/// Where the parent that a record names is, among the records before it.
enum ParentRecord {
    None,
    At(usize),
    Missing,
}

/// Leaves live only the last record and its ancestors.
///
/// A parent is always written before its child, so only earlier records are candidates, and no
/// cycle can form. Where the parent is missing, the thread goes on from the record before.
pub fn mark_live(entries: &mut [Entry<Node>]) {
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
