//! Chooses the one source that a chat is shown from, and puts its events in order.

use std::collections::{BTreeSet, HashSet};

use longhouse_core::{Entry, Event, EventKind, Evidence, GapReason, KeptError};

use super::graph::{Blob, Body, Graph, Item, Root, root};
use super::layout::Kind;
use super::turns::Turns;
use super::{Cursor, Link};
use crate::common::protobuf::ProtoMessage;

/// How many unknown fields a gap names.
const NAMED_FIELDS: usize = 40;

pub(super) fn session(evidence: &Evidence<'_, Cursor>) -> Result<Vec<Event>, KeptError> {
    let parts = evidence.parts(evidence.session())?;
    let entries = |kind| match parts.iter().find(|part| Kind::of_part(part) == Some(kind)) {
        Some(part) => evidence.entries(part),
        None => Ok(Vec::new()),
    };
    let mut events: Vec<Event> = entries(Kind::Metadata)?.into_iter().flat_map(|entry| entry.events).collect();

    let rows = entries(Kind::Store)?;
    let store = DecodedStore::new(&rows);
    events.extend(store.damage_gaps());
    let root = store.named_root();
    if root.is_none() {
        for kind in [Kind::Transcript, Kind::PlainText] {
            let transcript = transcript(entries(kind)?);
            if !transcript.is_empty() {
                events.extend(transcript);
                return Ok(events);
            }
        }
    }
    store.thread(root.or_else(|| store.graph.fallback_root()), &mut events);
    Ok(events)
}

/// A new turn overwrites the marker that ended the one before, which does not abandon that turn.
fn transcript(mut entries: Vec<Entry<Link>>) -> Vec<Event> {
    let mut turn_is_live = true;
    for entry in &mut entries {
        match entry.link {
            Some(Link::TurnEnd) => entry.set_live(turn_is_live || !entry.superseded),
            _ => turn_is_live = !entry.superseded,
        }
    }
    entries.into_iter().flat_map(|entry| entry.events).collect()
}

/// The decoded rows of a store. The graph numbers each blob by its place among them.
struct DecodedStore<'a> {
    rows: &'a [Entry<Link>],
    graph: Graph<'a>,
}

impl<'a> DecodedStore<'a> {
    fn new(rows: &'a [Entry<Link>]) -> Self {
        let blob = |(index, row): (usize, &'a Entry<Link>)| match row.link.as_ref()? {
            Link::Message { id, .. } => Some(Blob { index, id: *id, body: Body::Message }),
            Link::Node { id, bytes } => Some(Blob { index, id: *id, body: Body::Node(ProtoMessage(bytes)) }),
            Link::Opaque { id } => Some(Blob { index, id: *id, body: Body::Opaque }),
            Link::Head { .. } | Link::TurnEnd => None,
        };
        let mut blobs: Vec<Blob<'a>> = rows.iter().enumerate().filter_map(blob).collect();
        blobs.sort_by_key(|blob| blob.id);
        Self { rows, graph: Graph::new(blobs) }
    }

    /// The metadata's row, and the id that it gives for the root.
    fn head(&self) -> Option<(&'a Entry<Link>, &'a [u8])> {
        self.rows.iter().rev().find_map(|row| match &row.link {
            Some(Link::Head { root }) => Some((row, &root.as_ref()?[..])),
            _ => None,
        })
    }

    fn named_root(&self) -> Option<Root<'a>> {
        let (_, id) = self.head()?;
        self.graph.root(id)
    }

    /// Gaps for rows that could not be decoded, and for a root that is lost.
    fn damage_gaps(&self) -> impl Iterator<Item = Event> {
        let undecoded = self.rows.iter().filter(|row| row.link.is_none()).flat_map(|row| row.events.clone());
        let lost_root = self
            .head()
            .filter(|_| self.named_root().is_none())
            .map(|(head, _)| gap(head, GapReason::BrokenLink, "the store's latest snapshot is missing or damaged"));
        undecoded.chain(lost_root)
    }

    fn thread(&self, root: Option<Root<'a>>, events: &mut Vec<Event>) {
        let items = self.graph.thread(root);
        let Some(root) = root else {
            return events.extend(items.iter().filter_map(Item::index).flat_map(|index| self.events(index, false)));
        };
        let snapshot = &self.rows[root.index];
        let mut turns = Turns::of(&self.graph, root);
        for item in items {
            match item {
                Item::Live(index) => self.push_live(index, &mut turns, events),
                Item::Abandoned(index) => events.extend(self.events(index, false)),
                Item::Missing => events.push(gap(snapshot, GapReason::BrokenLink, "a message is not in the store")),
                Item::WrongKind => {
                    events.push(gap(snapshot, GapReason::Malformed, "a blob in the thread is not a message"))
                }
            }
        }
        events.extend(turns.finish().map(|text| command(snapshot, text)));
        self.push_pending(root, events);
        events.extend(unknown_fields(snapshot, root));
    }

    fn events(&self, index: usize, live: bool) -> impl Iterator<Item = Event> {
        self.rows[index].events.iter().cloned().map(move |mut event| {
            event.live = live;
            event
        })
    }

    fn push_live(&self, index: usize, turns: &mut Turns<'a>, events: &mut Vec<Event>) {
        let row = &self.rows[index];
        let request = if let Some(Link::Message { request, .. }) = &row.link { request.as_deref() } else { None };
        let mut own: Vec<Event> = self.events(index, true).collect();
        let prompt = own.iter_mut().find(|event| event.kind == EventKind::Prompt);
        events.extend(turns.begin(request, prompt).into_iter().map(|text| command(row, text)));
        own.iter_mut().for_each(|event| turns.set_time(event));
        events.append(&mut own);
    }

    /// Adds the message whose calls still wait, such as a question, unless the thread has those calls.
    fn push_pending(&self, root: Root<'a>, events: &mut Vec<Event>) {
        let live_calls = events.iter().filter(|event| event.live && event.kind == EventKind::ToolCall);
        let made: HashSet<&String> = live_calls.filter_map(|call| call.call_id.as_ref()).collect();
        let mut pending = self.rows[root.index].events.iter().filter_map(|event| event.call_id.as_ref());
        if !pending.any(|id| made.contains(id)) {
            events.extend(self.events(root.index, true));
        }
    }
}

fn command(row: &Entry<Link>, text: Option<String>) -> Event {
    match text {
        Some(text) => row.remark(EventKind::Command, text),
        None => gap(row, GapReason::BrokenLink, "a shell command cannot be read from the store"),
    }
}

/// One gap that lists the root's unknown fields. Every real store has some, so it is worded not to suggest damage.
fn unknown_fields(snapshot: &Entry<Link>, root: Root<'_>) -> Option<Event> {
    let numbers = root.node.fields().flatten().map(|(number, _)| number);
    let unknown: BTreeSet<u32> = numbers.filter(|number| !root::is_known(*number)).collect();
    let named: Vec<String> = unknown.iter().take(NAMED_FIELDS).map(u32::to_string).collect();
    let more = if unknown.len() > NAMED_FIELDS { ", …" } else { "" };
    let detail = format!("more chat state is kept but not shown (fields {}{more})", named.join(", "));
    (!unknown.is_empty()).then(|| gap(snapshot, GapReason::UnknownKind, &detail))
}

fn gap(row: &Entry<Link>, reason: GapReason, detail: &str) -> Event {
    let mut gap = row.remark(EventKind::Gap, detail);
    gap.reason = Some(reason);
    gap
}
