//! Decodes one blob of a store.

use longhouse_core::Part;

use super::graph::{self, BlobId, Body, root};
use super::{Link, Out, State, clock, message};
use crate::common::protobuf::ProtoMessage;
use crate::common::uri;

/// A blob has no type tag, so it is known here only by its shape.
pub(super) fn decode(id: BlobId, bytes: Vec<u8>, part: &Part, state: &mut State, out: &mut Out<'_>) -> Link {
    if bytes.trim_ascii_start().starts_with(b"{")
        && let Ok(request) = message::decode(&bytes, part, state, out)
    {
        return Link::Message { id, request };
    }
    let Body::Node(node) = Body::of_binary(&bytes) else { return Link::Opaque { id } };
    clock::note_turn_graph(node, out.facts());
    if graph::lists_blobs(node) {
        decode_root(node, out);
    }
    Link::Node { id, bytes }
}

fn decode_root(node: ProtoMessage<'_>, out: &mut Out<'_>) {
    clock::note_root(node, out.facts());
    if out.facts().cwd.is_none() {
        out.facts().cwd = node.repeated(root::WORKSPACES).find_map(uri::file_path);
    }
    node.repeated(root::PENDING).for_each(|json| message::decode_pending(json, out));
}
