//! What a chat says about itself, in `meta.json` and in its store.

use longhouse_core::{LinkBasis, NativeId, Parent, Record, Relation, Unreadable};
use serde::Deserialize;

use super::graph::{self, BlobId};
use super::{Link, Out, State, clock};
use crate::common::wire::or_default;

/// The name of a chat that has none yet.
const UNTITLED: &str = "New Agent";
const STORE_TITLE: u8 = 1;
const FILE_TITLE: u8 = 2;

/// The store's own metadata. Its `blobEncryptionKey` is a secret, and so has no field here.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StoreMetadata {
    #[serde(deserialize_with = "or_default")]
    pub(super) agent_id: Option<String>,
    latest_root_blob_id: Option<String>,
    #[serde(deserialize_with = "or_default")]
    name: Option<String>,
    #[serde(deserialize_with = "or_default")]
    created_at: Option<u64>,
    #[serde(deserialize_with = "or_default")]
    last_used_model: Option<String>,
    #[serde(deserialize_with = "or_default")]
    subagent_info: Option<SubagentInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubagentInfo {
    parent_agent_id: String,
}

impl StoreMetadata {
    /// The value is JSON in hex, or by some reports plain JSON.
    pub(super) fn parse(value: &[u8]) -> Option<Self> {
        let decoded = hex::decode(value.trim_ascii());
        serde_json::from_slice(decoded.as_deref().unwrap_or(value)).ok()
    }

    pub(super) fn names_a_root(&self) -> bool {
        self.latest_root_blob_id.as_ref().is_some_and(|id| !id.is_empty())
    }

    pub(super) fn root(&self) -> Option<BlobId> {
        graph::blob_id(self.latest_root_blob_id.as_ref()?)
    }

    pub(super) fn decode(self, state: &mut State, out: &mut Out<'_>) {
        out.link(Link::Head { root: self.root() });
        let facts = out.facts();
        state.unused = !self.names_a_root();
        state.created_at = clock::note_creation(self.created_at, facts);
        facts.is_session |= !state.unused;
        if let Some(name) = self.name.filter(|name| name != UNTITLED) {
            facts.offer_title(STORE_TITLE, &name);
        }
        if let Some(model) = self.last_used_model.filter(|model| !model.is_empty()) {
            facts.model = Some(model);
        }
        if let Some(info) = self.subagent_info.filter(|info| !info.parent_agent_id.is_empty()) {
            let parent = NativeId::new(info.parent_agent_id);
            facts.parent = Some(Parent::new(parent, Relation::Subagent, LinkBasis::Recorded));
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MetaFile {
    #[serde(deserialize_with = "or_default")]
    title: Option<String>,
    #[serde(deserialize_with = "or_default")]
    cwd: Option<String>,
    #[serde(deserialize_with = "or_default")]
    created_at_ms: Option<u64>,
    #[serde(deserialize_with = "or_default")]
    updated_at_ms: Option<u64>,
}

/// Decodes `meta.json`, which alone makes no session: a chat has one from the moment it is created.
pub(super) fn decode_file(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let file: MetaFile = record.json()?;
    let facts = out.facts();
    clock::note_creation(file.created_at_ms, facts);
    clock::note_update(file.updated_at_ms, facts);
    facts.cwd = file.cwd.filter(|cwd| !cwd.is_empty());
    if let Some(title) = file.title.filter(|title| title != UNTITLED) {
        facts.offer_title(FILE_TITLE, &title);
    }
    Ok(())
}
