//! The archive as a whole: its projects, and which of its sessions have changed.

use std::collections::BTreeMap;

use longhouse_core::{Problem, ProviderId, SessionId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{Archive, SHORT_ID_CHARS, Session};

/// The listed sessions that share a project name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Project {
    /// The name.
    pub name: String,
    /// Where its latest session on this machine ran.
    pub folder: Option<String>,
    /// How many there are, without subagents.
    pub sessions: u32,
}

/// Differs whenever a session's events, title, visibility or presence do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Revision(pub(crate) u64);

impl Archive {
    /// The projects, newest activity first.
    pub fn projects(&self) -> Result<Vec<Project>> {
        self.catalog.projects()
    }

    /// The sources of this machine that the last import could not read, each with its provider.
    pub fn unreadable_sources(&self) -> Result<Vec<(ProviderId, Problem)>> {
        self.catalog.local_problems()
    }

    /// A session's subagents and forks, oldest first.
    pub fn children(&self, session: &Session) -> Result<Vec<Session>> {
        self.catalog.snapshot(|| {
            let Some(parent) = self.catalog.find_session(&session.id)? else { return Ok(Vec::new()) };
            self.catalog.children(parent.key)?.into_iter().map(|key| self.load(key)).collect()
        })
    }

    /// The length of each [short id](Self::short_id) that has to be longer than usual.
    pub fn longer_ids(&self) -> Result<BTreeMap<SessionId, usize>> {
        self.catalog.snapshot(|| {
            let mut lengths = BTreeMap::new();
            for key in self.catalog.sharing_an_id_prefix(SHORT_ID_CHARS)? {
                let session = self.load(key)?;
                let length = self.short_id(&session)?.len();
                lengths.insert(session.id, length);
            }
            Ok(lengths)
        })
    }

    /// A session's revision, or `None` if it is not imported. It reads no evidence, so a follower can ask it
    /// often, and render only when it changes.
    pub fn revision(&self, session: &Session) -> Result<Option<Revision>> {
        self.catalog.revision(&session.id)
    }

    /// Every session's revision. Two of these, compared, say what has changed in between.
    pub fn revisions(&self) -> Result<BTreeMap<SessionId, Revision>> {
        self.catalog.revisions()
    }
}
