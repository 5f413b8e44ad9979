//! A rollout's first line: whose file it is, and where its history comes from.

use jiff::Timestamp;
use longhouse_core::{Facts, LinkBasis, NativeId, Parent, Relation};
use serde::Deserialize;
use serde_json::Value;

use super::wire::{Line, Payload};
use crate::common::uuid::is_uuid;
use crate::common::wire::{Raw, Str, time, try_parse};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Header<'a> {
    /// The thread. `session_id` is not: it names the root of a tree of agents.
    pub(super) id: Str<'a>,
    timestamp: Raw<'a>,
    cwd: Raw<'a>,
    git: Raw<'a>,
    source: Raw<'a>,
    parent_thread_id: Raw<'a>,
    forked_from_id: Raw<'a>,
    history_base: Raw<'a>,
    subagent_history_start_ordinal: Raw<'a>,
}

/// The history that comes before a file's own: the start of another file.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Base {
    /// Despite its name on disk, this is the last UUID in that file's name.
    #[serde(rename = "thread_id")]
    pub(super) rollout: String,
    #[serde(rename = "end_ordinal_exclusive")]
    pub(super) end: u64,
}

#[derive(Deserialize)]
struct Git {
    branch: Option<String>,
    repository_url: Option<String>,
}

impl<'a> Header<'a> {
    /// The header that `line` is, with or without an envelope.
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let header = match serde_json::from_slice(line).ok()? {
            Line { payload: Some(Payload::Header(header)), .. } => header,
            Line { kind: None, timestamp: Some(_), .. } => {
                serde_json::from_slice(line).ok().filter(|bare: &Self| is_uuid(&bare.id))?
            }
            _ => return None,
        };
        (!header.id.is_empty()).then_some(header)
    }

    pub(super) fn opened_at(&self) -> Option<Timestamp> {
        time(try_parse(self.timestamp))
    }

    pub(super) fn base(&self) -> Option<Base> {
        try_parse(self.history_base)
    }

    pub(super) fn forked_from(&self) -> Option<NativeId> {
        try_parse(self.forked_from_id)
    }

    /// The ordinal at which a subagent's copy of its parent's history ends.
    pub(super) fn own_history_start(&self) -> Option<u64> {
        try_parse(self.subagent_history_start_ordinal)
    }

    /// A subagent that starts with its parent's history is also marked as a fork, and is still a subagent.
    pub(super) fn parent(&self) -> Option<Parent> {
        let source: Value = try_parse(self.source).unwrap_or_default();
        let spawner = source["subagent"]["thread_spawn"]["parent_thread_id"].as_str().map(NativeId::new);
        let (parent, relation) = match spawner.or_else(|| try_parse(self.parent_thread_id)) {
            Some(parent) => (parent, Relation::Subagent),
            None if source.get("subagent").is_some() => (self.forked_from()?, Relation::Subagent),
            None => (self.forked_from()?, Relation::Fork),
        };
        Some(Parent::new(parent, relation, LinkBasis::Recorded))
    }

    pub(super) fn describe(&self, facts: &mut Facts) {
        facts.is_session = true;
        facts.cwd = try_parse(self.cwd).filter(|cwd: &String| !cwd.is_empty());
        if let Some(git) = try_parse::<Git>(self.git) {
            facts.branch = git.branch;
            facts.remote = git.repository_url;
        }
        facts.parent = self.parent();
        facts.opened_at = self.opened_at();
        if let Some(at) = facts.opened_at {
            facts.note_activity(at);
        }
    }
}
