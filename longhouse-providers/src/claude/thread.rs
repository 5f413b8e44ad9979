//! Finds what was abandoned in a transcript, whose records form a tree through `parentUuid`.
//!
//! The tree forks for many reasons: parallel calls, bookkeeping that is written late, a compaction, two
//! processes on one session. So a record is live unless a rewind or a rewrite of the file took it back.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Event, EventKind};

use super::link::{Author, Entry, Predecessor, node, uuid};
use super::titles;

/// Marks the abandoned entries and the places where conversation is missing, and puts each result after its call.
pub(super) fn mark(mut entries: Vec<Entry>, is_subagent: bool) -> Vec<Entry> {
    let tree = Tree::new(&entries);
    let removed = tree.removed();
    let rewound = tree.rewound();
    let breaks = tree.breaks(is_subagent);
    let early_results = tree.early_results;

    let mut turn_is_live = true;
    for (position, entry) in entries.iter_mut().enumerate() {
        if uuid(entry).is_some() {
            turn_is_live = !removed[position] && !rewound[position];
            entry.set_live(turn_is_live);
        } else if node(entry).is_some() {
            // Queued input and an inline subagent's records belong to the turn in which they were written.
            entry.set_live(turn_is_live && !removed[position]);
        }
    }
    for position in breaks {
        entries[position].mark_break("the record that this one follows is missing");
    }

    if early_results.is_empty() {
        return entries;
    }
    let mut placed: Vec<_> = entries.into_iter().enumerate().collect();
    // An early result sorts at its call's position, after the call itself.
    placed.sort_by_key(|(position, _)| match early_results.get(position) {
        Some(call) => (*call, true),
        None => (*position, false),
    });
    placed.into_iter().map(|(_, entry)| entry).collect()
}

/// What a record is to the conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NodeRole {
    Prompt,
    Command,
    Response,
    Result,
    /// The harness's text in the user's role, such as the caveat before a command.
    Injected,
    Bookkeeping,
}

impl NodeRole {
    fn of(entry: &Entry) -> Self {
        let has = |kind| entry.events.iter().any(|event| event.kind == kind);
        match node(entry).map(|node| &node.author) {
            Some(Author::Model(_)) => Self::Response,
            Some(Author::User) if has(EventKind::ToolResult) => Self::Result,
            Some(Author::User) if has(EventKind::Prompt) => Self::Prompt,
            Some(Author::User) if has(EventKind::Command) => Self::Command,
            Some(Author::User) => Self::Injected,
            Some(Author::Harness) | None => Self::Bookkeeping,
        }
    }
}

/// What a record and its descendants hold, each as a position.
#[derive(Clone, Copy, Default)]
struct Branch {
    /// The first and last record that is neither injected text nor bookkeeping.
    first_message: Option<usize>,
    last_message: Option<usize>,
    /// Whether it holds a prompt or a response, and not just commands such as `/exit`.
    has_turn: bool,
    /// The typed input that it begins with, if nothing but injected text comes before that.
    opening_input: Option<usize>,
}

struct Tree<'a> {
    entries: &'a [Entry],
    roles: Vec<NodeRole>,
    /// The positions of the records in the tree, ascending. One that a rewrite replaced is not in it.
    members: Vec<usize>,
    /// Each member's parent, which always comes before it. Where the named one does not, it is the member before.
    parents: Vec<Option<usize>>,
    /// The members whose parent was never written.
    orphans: HashSet<usize>,
    /// Results that were written before their calls, and the positions of those.
    early_results: HashMap<usize, usize>,
}

impl<'a> Tree<'a> {
    fn new(entries: &'a [Entry]) -> Self {
        let current: HashSet<&str> = entries.iter().filter(|entry| !entry.superseded).filter_map(uuid).collect();
        let mut positions = HashMap::<&str, Vec<usize>>::new();
        let mut members = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            if let Some(uuid) = uuid(entry).filter(|uuid| !(entry.superseded && current.contains(uuid))) {
                positions.entry(uuid).or_default().push(position);
                members.push(position);
            }
        }

        let roles: Vec<_> = entries.iter().map(NodeRole::of).collect();
        let mut parents = vec![None; entries.len()];
        let mut orphans = HashSet::new();
        let mut early_results = HashMap::new();
        let mut substitutes = HashMap::new();
        let mut previous = None;
        for &position in &members {
            parents[position] = match node(&entries[position]).map(|node| &node.before) {
                Some(Predecessor::Record(parent)) => match positions.get(parent.as_str()) {
                    // A uuid can be written more than once. The parent is the nearest earlier version.
                    Some(all) if all[0] < position => Some(all[all.partition_point(|other| *other < position) - 1]),
                    Some(all) => {
                        if roles[position] == NodeRole::Result && roles[all[0]] == NodeRole::Response {
                            early_results.insert(position, all[0]);
                        }
                        previous
                    }
                    None => {
                        orphans.insert(position);
                        *substitutes.entry(parent).or_insert(previous)
                    }
                },
                Some(Predecessor::Unstated) => previous,
                Some(Predecessor::Nothing) | None => None,
            };
            previous = Some(position);
        }
        Self { entries, roles, members, parents, orphans, early_results }
    }

    /// For each entry, whether a rewrite of the file removed it. Superseded entries stay live up to the
    /// last one that a current record names as its parent.
    fn removed(&self) -> Vec<bool> {
        let is_superseded = |position: &usize| self.entries[*position].superseded;
        let mut current = self.members.iter().filter(|position| !is_superseded(position)).peekable();
        let continued_from = match current.peek() {
            Some(_) => current.filter_map(|position| self.parents[*position]).filter(is_superseded).max(),
            None => Some(self.entries.len()),
        };
        let is_replaced =
            |position: usize| uuid(&self.entries[position]).is_some() && self.members.binary_search(&position).is_err();
        let is_removed =
            |position| is_superseded(&position) && (Some(position) > continued_from || is_replaced(position));
        (0..self.entries.len()).map(is_removed).collect()
    }

    /// The entries that a rewind took back. A rewind goes to just before something that the person typed,
    /// and shows once they type something else there.
    fn rewound(&self) -> Vec<bool> {
        let branches = self.branches();
        let file = |position: usize| node(&self.entries[position]).map(|node| node.file);

        let mut last_retry = HashMap::new();
        for &position in &self.members {
            let parent = self.parents[position];
            if branches[position]
                .opening_input
                .is_some_and(|opening_input| parent.is_some() || self.can_restart(opening_input))
            {
                last_retry.insert((parent, file(position)), position);
            }
        }

        let mut rewound = vec![false; self.entries.len()];
        for &position in &self.members {
            let parent = self.parents[position];
            let branch = branches[position];
            let began_with_input = branch
                .first_message
                .is_some_and(|first| matches!(self.roles[first], NodeRole::Prompt | NodeRole::Command));
            // A branch that goes on after the other has begun belongs to a second process.
            let was_left = last_retry
                .get(&(parent, file(position)))
                .is_some_and(|retry| *retry > position && branch.last_message < Some(*retry));
            rewound[position] =
                parent.is_some_and(|parent| rewound[parent]) || (began_with_input && branch.has_turn && was_left);
        }
        rewound
    }

    /// Whether input with no parent means a rewind to the very start. Clearing the context also begins a new tree.
    fn can_restart(&self, input: usize) -> bool {
        let is_typed = |event: &Event| event.kind == EventKind::Prompt && !titles::is_plan(&event.text);
        self.entries[input].events.iter().any(is_typed)
    }

    /// Summarises the subtree under each record, children first.
    fn branches(&self) -> Vec<Branch> {
        let mut branches = vec![Branch::default(); self.entries.len()];
        for &position in self.members.iter().rev() {
            let role = self.roles[position];
            let own = &mut branches[position];
            if !matches!(role, NodeRole::Injected | NodeRole::Bookkeeping) {
                own.first_message = Some(position);
                own.last_message = own.last_message.or(Some(position));
            }
            own.has_turn |= matches!(role, NodeRole::Prompt | NodeRole::Response);
            own.opening_input = match role {
                NodeRole::Prompt | NodeRole::Command => Some(position),
                NodeRole::Injected => own.opening_input,
                _ => None,
            };

            let child = *own;
            if let Some(parent) = self.parents[position] {
                let parent = &mut branches[parent];
                if let Some(first) = child.first_message {
                    parent.first_message = Some(parent.first_message.unwrap_or(first).min(first));
                }
                parent.last_message = parent.last_message.max(child.last_message);
                parent.has_turn |= child.has_turn;
                parent.opening_input = child.opening_input.or(parent.opening_input);
            }
        }
        branches
    }

    /// The orphans before which some conversation is missing: a result without its call, or a response to
    /// nothing. Claude Code also names parents that it never writes, and then nothing is lost.
    fn breaks(&self, is_subagent: bool) -> Vec<usize> {
        if self.orphans.is_empty() {
            return Vec::new();
        }
        let events = self.entries.iter().flat_map(|entry| &entry.events);
        let calls: HashSet<_> =
            events.filter(|event| event.kind == EventKind::ToolCall).map(|call| &call.call_id).collect();
        let lacks_call = |event: &Event| event.kind == EventKind::ToolResult && !calls.contains(&event.call_id);
        let is_input = |event: &Event| matches!(event.kind, EventKind::Prompt | EventKind::Compaction);

        let mut breaks = Vec::new();
        let mut last_author: Option<&Author> = None;
        for (position, entry) in self.entries.iter().enumerate() {
            let author = node(entry).map(|node| &node.author);
            // A file can open with the result of a call in the session that it continues.
            let is_missing = match (self.roles[position], last_author) {
                (NodeRole::Result, Some(_)) => entry.events.iter().any(lacks_call),
                (NodeRole::Response, Some(Author::Model(_))) => author != last_author,
                (NodeRole::Response, None) => !is_subagent,
                _ => false,
            };
            if is_missing && self.orphans.contains(&position) {
                breaks.push(position);
            }
            if self.roles[position] != NodeRole::Bookkeeping || entry.events.iter().any(is_input) {
                last_author = author;
            }
        }
        breaks
    }
}
