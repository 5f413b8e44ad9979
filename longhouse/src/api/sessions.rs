//! Listing sessions, and the owner's choices about them.

use std::collections::BTreeMap;

use longhouse_archive::{SHORT_ID_CHARS, Session};
use longhouse_core::SessionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Filters;
use super::operation::{empty_requests, new_from_id, session_requests};

session_requests! {
    /// Asks for a session.
    GetSession,
    /// Asks for a session's subagents and forks.
    ListChildren,
    /// Asks for a session and its subagents at any depth.
    ListFamily,
}

empty_requests! {
    /// Asks for the projects.
    ListProjects,
}

/// Asks for sessions; 20 by default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListSessions {
    /// Which ones.
    #[serde(flatten)]
    pub filters: Filters,
    /// How many to leave out at the start.
    pub offset: usize,
    /// List subagents too.
    pub all: bool,
    /// List the hidden sessions, in place of the others.
    pub hidden: bool,
    /// Only the latest so many of each project, so that a busy one leaves room for the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_project: Option<usize>,
    /// Only the latest so many of each provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_provider: Option<usize>,
}

/// Asks how much of each id has to be shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GetShortIds {
    /// Only for these; by default, for all.
    pub ids: Vec<SessionId>,
}

impl GetShortIds {
    /// More ids than this would not fit in a URL, and one question about all is quicker.
    const MAX_NAMED: usize = 200;

    /// The request for these sessions.
    pub fn of<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> Self {
        let ids: Vec<_> = sessions.into_iter().map(|session| session.id.clone()).collect();
        if ids.len() > Self::MAX_NAMED { Self::default() } else { Self { ids } }
    }
}

/// For each id of which 8 characters are not enough, how many are.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShortIds(pub(crate) BTreeMap<SessionId, usize>);

impl ShortIds {
    /// The shortest start of a session's id that names no other.
    pub fn of<'a>(&self, session: &'a Session) -> &'a str {
        let id = session.id.as_str();
        id.get(..self.0.get(&session.id).copied().unwrap_or(SHORT_ID_CHARS)).unwrap_or(id)
    }
}

/// Changes what the owner has chosen for a session.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChangeSession {
    /// The session.
    pub id: String,
    /// A title of at most 500 characters. A blank one brings back the provider's.
    pub title: Option<String>,
    /// A session stays hidden while its parent is, or its folder is excluded.
    pub hidden: Option<bool>,
}

new_from_id!(ChangeSession);

/// Removes sessions for good, here and on the host that this machine is connected to.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Forget {
    /// Their ids. With none, it only finishes a `forget` that was interrupted.
    pub sessions: Vec<String>,
    /// Do it. Without this, nothing is removed.
    #[serde(default)]
    pub yes: bool,
}
