//! The order of a store's messages, which only its graph of blobs gives.
//!
//! Every walk here has a fixed depth and expands a blob once, so a cycle cannot trap it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::common::protobuf::{ProtoMessage, Value};

/// The SHA-256 of a blob, by which others refer to it.
pub(super) type BlobId = [u8; 32];

/// The fields of a root, `agent.v1.ConversationStateStructure`.
pub(super) mod root {
    pub(crate) const MESSAGES: u32 = 1;
    pub(crate) const PENDING: u32 = 4;
    pub(crate) const TURNS: u32 = 8;
    pub(crate) const WORKSPACES: u32 = 9;
    pub(crate) const OLD_ARCHIVE: u32 = 11;
    pub(crate) const ARCHIVES: u32 = 13;
    pub(crate) const STARTED: u32 = 26;
    pub(crate) const LAST_RUN: u32 = 52;

    /// Whether a field's meaning is known. Those not named above are bookkeeping.
    pub(crate) fn is_known(field: u32) -> bool {
        matches!(field, MESSAGES | 3..=18 | 22 | STARTED | LAST_RUN)
    }
}

/// The field of an archive that names its summary. An archive is a blob that lists the messages which
/// a compaction replaced, in the same field as a root does.
const ARCHIVE_SUMMARY: u32 = 4;

pub(super) fn blob_id(hex: &str) -> Option<BlobId> {
    hex::FromHex::from_hex(hex).ok()
}

/// Whether a blob has the shape of a root or an archive.
pub(super) fn lists_blobs(node: ProtoMessage<'_>) -> bool {
    let mut listed = node.values(root::MESSAGES).peekable();
    listed.peek().is_some() && listed.all(|value| matches!(value, Value::Bytes(id) if id.len() == size_of::<BlobId>()))
}

#[derive(Clone, Copy)]
pub(super) enum Body<'a> {
    Message,
    Node(ProtoMessage<'a>),
    Opaque,
}

impl<'a> Body<'a> {
    pub(super) fn of_binary(bytes: &'a [u8]) -> Self {
        ProtoMessage::parse(bytes).map_or(Self::Opaque, Self::Node)
    }
}

pub(super) struct Blob<'a> {
    /// The caller's number for it.
    pub(super) index: usize,
    pub(super) id: BlobId,
    pub(super) body: Body<'a>,
}

/// A snapshot of the conversation.
#[derive(Clone, Copy)]
pub(super) struct Root<'a> {
    pub(super) index: usize,
    pub(super) node: ProtoMessage<'a>,
}

/// One place in the thread.
#[derive(Clone, Copy)]
pub(super) enum Item {
    Live(usize),
    /// A message that the root does not list.
    Abandoned(usize),
    /// A reference to a blob that is not in the store.
    Missing,
    /// A reference to a blob that is not what its field calls for.
    WrongKind,
}

impl Item {
    pub(super) fn index(&self) -> Option<usize> {
        match *self {
            Self::Live(index) | Self::Abandoned(index) => Some(index),
            Self::Missing | Self::WrongKind => None,
        }
    }
}

pub(super) struct Graph<'a> {
    blobs: Vec<Blob<'a>>,
    by_id: HashMap<BlobId, usize>,
}

impl<'a> Graph<'a> {
    /// Messages that nothing lists keep the order that they have here.
    pub(super) fn new(blobs: Vec<Blob<'a>>) -> Self {
        let by_id = blobs.iter().enumerate().map(|(position, blob)| (blob.id, position)).collect();
        Self { blobs, by_id }
    }

    /// The protobuf blob that a reference names.
    pub(super) fn node(&self, id: &[u8]) -> Option<ProtoMessage<'a>> {
        self.root(id).map(|found| found.node)
    }

    /// The root with this id, if it can be read.
    pub(super) fn root(&self, id: &[u8]) -> Option<Root<'a>> {
        let blob = self.blob(id)?;
        if let Body::Node(node) = blob.body { Some(Root { index: blob.index, node }) } else { None }
    }

    /// The root to use when the named one is lost: that with the most compactions, and then the most messages.
    pub(super) fn fallback_root(&self) -> Option<Root<'a>> {
        let is_archive = |node: ProtoMessage<'_>| node.bytes(ARCHIVE_SUMMARY).is_some_and(|id| self.blob(id).is_some());
        let compactions = |node: ProtoMessage<'_>| node.repeated(root::ARCHIVES).count();
        let roots = self.lists().into_iter().filter(|list| !is_archive(list.node));
        roots.min_by_key(|root| Reverse(compactions(root.node)))
    }

    /// Every message: those of `root` in its order, and each other one where its branch left them.
    pub(super) fn thread(&self, root: Option<Root<'a>>) -> Vec<Item> {
        let live = root.map(|root| self.live_thread(root)).unwrap_or_default();
        let mut placed: HashSet<usize> = live.iter().filter_map(Item::index).collect();
        let mut branches = self.branches(&live, &mut placed);
        let mut thread = Vec::new();
        for (position, item) in live.iter().map(Some).chain([None]).enumerate() {
            thread.extend(branches.remove(&position).into_iter().flatten().map(Item::Abandoned));
            thread.extend(item);
        }
        let unlisted =
            self.blobs.iter().filter(|blob| matches!(blob.body, Body::Message) && !placed.contains(&blob.index));
        thread.extend(unlisted.map(|blob| Item::Abandoned(blob.index)));
        thread
    }

    fn blob(&self, id: &[u8]) -> Option<&Blob<'a>> {
        Some(&self.blobs[*self.by_id.get(id)?])
    }

    fn item(&self, id: &[u8]) -> Item {
        match self.blob(id) {
            Some(Blob { index, body: Body::Message, .. }) => Item::Live(*index),
            Some(_) => Item::WrongKind,
            None => Item::Missing,
        }
    }

    /// What each compaction replaced and its summary, and then what the model still sees.
    fn live_thread(&self, root: Root<'a>) -> Vec<Item> {
        let mut thread = Vec::new();
        let mut expanded = HashSet::new();
        let mut summaries = HashSet::new();
        let mut push_list = |node: ProtoMessage<'a>, summary: Option<&'a [u8]>, thread: &mut Vec<Item>| {
            // The next list starts with the summary again.
            thread.extend(node.repeated(root::MESSAGES).filter(|id| !summaries.contains(id)).map(|id| self.item(id)));
            thread.extend(summary.filter(|id| !id.is_empty() && summaries.insert(*id)).map(|id| self.item(id)));
        };
        let listed = root.node.repeated(root::ARCHIVES);
        let older =
            root.node.bytes(root::OLD_ARCHIVE).filter(|old| root.node.repeated(root::ARCHIVES).all(|id| id != *old));
        for id in older.into_iter().chain(listed).filter(|id| !id.is_empty() && expanded.insert(*id)) {
            match self.root(id).filter(|archive| archive.index != root.index) {
                Some(archive) => push_list(archive.node, archive.node.bytes(ARCHIVE_SUMMARY), &mut thread),
                None => thread.push(if self.blob(id).is_some() { Item::WrongKind } else { Item::Missing }),
            }
        }
        push_list(root.node, None, &mut thread);
        thread
    }

    /// The messages that only older roots list, by the position in `live` that they go before.
    fn branches(&self, live: &[Item], placed: &mut HashSet<usize>) -> HashMap<usize, Vec<usize>> {
        let first_positions: HashMap<usize, usize> =
            live.iter().enumerate().rev().filter_map(|(position, item)| Some((item.index()?, position))).collect();
        let mut branches = HashMap::<_, Vec<_>>::new();
        for list in self.lists() {
            let mut next = 0;
            for index in list.node.repeated(root::MESSAGES).filter_map(|id| self.item(id).index()) {
                // Equal messages share a blob, so one can be at several positions.
                if live.get(next).and_then(Item::index) == Some(index) {
                    next += 1;
                } else if let Some(position) = first_positions.get(&index) {
                    next = next.max(position + 1);
                } else if placed.insert(index) {
                    branches.entry(next).or_default().push(index);
                }
            }
        }
        branches
    }

    /// The roots and archives. Nothing marks an old root, so they are known by listing a message.
    /// The longest comes first, which keeps a branch in one piece.
    fn lists(&self) -> Vec<Root<'a>> {
        let lists_a_message =
            |node: ProtoMessage<'_>| node.repeated(root::MESSAGES).any(|id| self.item(id).index().is_some());
        let mut lists: Vec<_> = self.blobs.iter().filter_map(|blob| Some((blob.id, self.root(&blob.id)?))).collect();
        lists.retain(|(_, list)| lists_blobs(list.node) && lists_a_message(list.node));
        lists.sort_by_cached_key(|(id, list)| (Reverse(list.node.repeated(root::MESSAGES).count()), *id));
        lists.into_iter().map(|(_, list)| list).collect()
    }
}
