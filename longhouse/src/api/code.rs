//! From code to the sessions behind it, and from sessions to their work.

use longhouse_archive::{Change, PullRequest, SessionCommit, SessionDiff};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Filters;
use super::operation::{new_from_id, session_requests};

/// Asks who wrote and committed some lines. The answer has one entry for each change, and names no hidden session.
///
/// Whoever answers reads no repository. [`Longhouse::blame`](crate::Longhouse::blame) asks git and makes this request.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Attribute {
    /// The repository's main checkout, on the caller's machine. Sessions that ran there need fewer matching lines.
    pub repository: Option<String>,
    /// What git says of the lines.
    pub changes: Vec<Change>,
}

session_requests! {
    /// Asks what a session and its subagents changed. The answer is untrusted and unmasked.
    GetDiff,
}

/// What a session and its subagents changed, committed and opened.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionChanges {
    /// The changes, by file.
    #[serde(flatten)]
    pub diff: SessionDiff,
    /// The commits, oldest first.
    pub commits: Vec<ListedCommit>,
    /// The pull requests.
    pub pull_requests: Vec<PullRequest>,
}

/// A commit among [`SessionChanges`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListedCommit {
    /// The commit.
    #[serde(flatten)]
    pub commit: SessionCommit,
    /// Whether a subagent made it, so that its locator is not one of this session's.
    pub by_subagent: bool,
}

/// Asks what was done in a period: by default the 24 hours before `until`, or before now.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GetReport {
    /// Whose work, and when. The limit keeps the latest sessions.
    #[serde(flatten)]
    pub filters: Filters,
    /// At most 100 regular expressions for secrets, beside those of the machine that answers.
    pub mask: Vec<String>,
}
