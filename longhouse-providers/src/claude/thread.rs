//! Finds the live thread in a transcript, whose records form a tree through `parentUuid`.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Event, EventKind};

use super::wire::Line;

pub(super) type Entry = longhouse_core::Entry<Node>;

/// A record's place in the tree.
pub(super) struct Node {
    uuid: String,
    before: Before,
    /// The model response that it is a line of.
    response: Option<String>,
    /// It is a subagent's, in its parent's file.
    aside: bool,
}

enum Before {
    Nothing,
    Record(String),
    /// A compaction that does not say what it follows.
    Unstated,
}

impl Node {
    pub(super) fn of(line: &Line<'_>, aside: bool) -> Option<Self> {
        let before = match line.parent_uuid.text().or(line.logical_parent_uuid.text()) {
            Some(parent) => Before::Record(parent.into()),
            None if line.subtype.text() == Some("compact_boundary") => Before::Unstated,
            None => Before::Nothing,
        };
        let response = line.message.0.as_ref().and_then(|message| message.id.text()).map(str::to_owned);
        Some(Self { uuid: line.uuid.text()?.into(), before, response, aside })
    }
}

/// A transcript's events in file order, each record once, with those off the live thread marked.
pub(super) fn events(mut entries: Vec<Entry>) -> Vec<Event> {
    let tree = Tree::new(&entries);
    let (mut live, breaks) = tree.walk();
    tree.add_parallel_calls(&mut live);
    let shown_as = tree.first_copies();
    for (position, first) in shown_as.iter().enumerate() {
        live[*first] |= live[position];
    }

    for (position, entry) in entries.iter_mut().enumerate() {
        if shown_as[position] != position {
            entry.events.clear();
        } else if entry.link.is_some() {
            entry.set_live(live[position]);
        }
    }
    for position in breaks {
        entries[position].mark_break("the record that this one follows is missing");
    }
    entries.into_iter().flat_map(|entry| entry.events).collect()
}

struct Tree<'a> {
    entries: &'a [Entry],
    /// The node at each position, if it can be on the thread.
    nodes: Vec<Option<&'a Node>>,
    /// Where each uuid occurs, in ascending order.
    positions: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Tree<'a> {
    /// A record that a rewrite removed can still be reached, unless the file has a new version of it.
    fn new(entries: &'a [Entry]) -> Self {
        let current = entries.iter().filter(|entry| !entry.superseded).filter_map(|entry| entry.link.as_ref());
        let current: HashSet<&str> = current.map(|node| node.uuid.as_str()).collect();
        let eligible = |entry: &'a Entry| {
            entry.link.as_ref().filter(|node| !(entry.superseded && current.contains(node.uuid.as_str())))
        };
        let nodes: Vec<_> = entries.iter().map(eligible).collect();
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, node) in nodes.iter().enumerate() {
            if let Some(node) = node {
                positions.entry(node.uuid.as_str()).or_default().push(position);
            }
        }
        Self { entries, nodes, positions }
    }

    /// Follows parents from the last record. Returns what was reached, and where a link was broken.
    ///
    /// `last-prompt` names a leaf too, but it lags, and can name an abandoned branch.
    fn walk(&self) -> (Vec<bool>, Vec<usize>) {
        let (mut live, mut breaks) = (vec![false; self.nodes.len()], Vec::new());
        let mut earliest = self.nodes.len();
        let in_file = |position: &usize| !self.entries[*position].superseded;
        let mut next = self.main_line_before(earliest).find(in_file).or_else(|| self.main_line_before(earliest).next());
        while let Some(position) = next {
            live[position] = true;
            earliest = earliest.min(position);
            let in_file_order = || self.main_line_before(earliest).next();
            next = match self.nodes[position].map(|node| &node.before) {
                Some(Before::Record(uuid)) => match self.resolve(uuid, position) {
                    Some(parent) if !live[parent] => Some(parent),
                    // A fork of a compacted session begins with a cycle, and nothing is missing there.
                    Some(_) => in_file_order().inspect(|_| breaks.push(position)),
                    None => {
                        breaks.push(position);
                        in_file_order()
                    }
                },
                Some(Before::Unstated) => in_file_order(),
                Some(Before::Nothing) | None => None,
            };
        }
        (live, breaks)
    }

    /// The positions of the session's own records before `end`, last first.
    fn main_line_before(&self, end: usize) -> impl Iterator<Item = usize> {
        (0..end).rev().filter(|position| self.nodes[*position].is_some_and(|node| !node.aside))
    }

    /// The latest occurrence of `uuid` before `child`, or else the first after it.
    fn resolve(&self, uuid: &str, child: usize) -> Option<usize> {
        let positions = self.positions.get(uuid)?;
        Some(positions[positions.partition_point(|position| *position < child).saturating_sub(1)])
    }

    /// Each of a response's calls is a line with its result hanging off it, so the walk meets only one.
    fn add_parallel_calls(&self, live: &mut [bool]) {
        let all = || (0..self.nodes.len()).filter(|position| self.nodes[*position].is_some());
        let response = |position: usize| self.nodes[position]?.response.as_deref();
        let call_ids = |position: usize, kind| {
            let events = self.entries[position].events.iter().filter(move |event| event.kind == kind);
            events.filter_map(|event| event.call_id.as_deref())
        };

        let responses: HashSet<_> = all().filter(|position| live[*position]).filter_map(response).collect();
        all().for_each(|position| live[position] |= response(position).is_some_and(|id| responses.contains(id)));

        let calls = all().filter(|position| live[*position]).flat_map(|at| call_ids(at, EventKind::ToolCall));
        let calls: HashSet<_> = calls.collect();
        all().for_each(|at| live[at] |= call_ids(at, EventKind::ToolResult).any(|id| calls.contains(id)));
    }

    /// For each position, the first that has the same uuid and says the same.
    fn first_copies(&self) -> Vec<usize> {
        let mut firsts = HashMap::new();
        let first_copy = |(position, entry): (usize, &'a Entry)| match &entry.link {
            Some(node) if self.positions.get(node.uuid.as_str()).is_some_and(|all| all.len() > 1) => {
                let texts: Vec<_> = entry.events.iter().map(|event| &event.text).collect();
                *firsts.entry((&node.uuid, texts)).or_insert(position)
            }
            _ => position,
        };
        self.entries.iter().enumerate().map(first_copy).collect()
    }
}
