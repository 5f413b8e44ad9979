use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::NativeId;

/// One session's share of one source: a transcript, a sidecar, or its lines in a shared index.
///
/// A session can have many parts, and a source can feed parts of many sessions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Part {
    /// The session that it belongs to.
    pub session: NativeId,
    /// Its identity within the session. It must stay the same when the file is moved or compressed.
    pub name: String,
    /// Where it lies under the provider's root, and so where a raw export writes it.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub path: Utf8PathBuf,
    /// What it is to the session.
    pub role: Role,
    /// How its bytes divide into records.
    pub framing: Framing,
}

impl Part {
    /// A transcript with one record on each line.
    pub fn transcript(session: NativeId, name: impl Into<String>) -> Self {
        Self::new(session, name.into(), Role::Transcript, Framing::Lines)
    }

    /// A file beside the transcript that is one record.
    pub fn sidecar(session: NativeId, name: impl Into<String>) -> Self {
        Self::new(session, name.into(), Role::Sidecar, Framing::Whole)
    }

    /// The session's lines in a file that all sessions share.
    pub fn index(session: NativeId, name: impl Into<String>) -> Self {
        Self::new(session, name.into(), Role::Index, Framing::Lines)
    }

    /// Longhouse's own journal of the session, with a [`JournalEntry`](crate::control::JournalEntry) on each line.
    pub fn journal(session: NativeId) -> Self {
        Self::new(session, "longhouse-journal.jsonl".into(), Role::Journal, Framing::Lines)
    }

    fn new(session: NativeId, name: String, role: Role, framing: Framing) -> Self {
        Self { session, path: name.clone().into(), name, role, framing }
    }

    /// Sets the path, which is otherwise the name.
    #[must_use]
    pub fn at(self, path: impl Into<Utf8PathBuf>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Sets the framing.
    #[must_use]
    pub fn framed(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }
}

/// What a [`Part`] is to its session. Where parts disagree on a fact, the later role here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "PartRole"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Longhouse's own journal of the session. No renderer sees it, and it is no file of the provider's.
    Journal,
    /// Repeats some of the conversation in a file shared by all sessions. Its clock is a last resort.
    Index,
    /// The conversation. The session's source is present while one of these is.
    Transcript,
    /// Completes a transcript: metadata, or output that was too large for it.
    Sidecar,
}

/// How a [`Part`] divides into records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Framing {
    /// One record on each line. Blank lines, CRLF and a BOM are allowed.
    Lines,
    /// All of it is one record.
    Whole,
    /// A log of [`Row`](crate::Row) versions, as [`RecordSink::rows`](crate::RecordSink::rows) writes it.
    Rows,
}
