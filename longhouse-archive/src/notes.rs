//! What an owner records about a session, as opposed to what its provider wrote. Notes are only ever added.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::control::JournalEntry;
use longhouse_core::{RequestId, SessionId};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::{Archive, Session};

/// One record of the owner's. It outlasts syncs and rebuilds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Note {
    /// The session was closed at this time.
    Closed(Timestamp),
    /// It was opened again at this time.
    Reopened(Timestamp),
    /// A durable question was asked or settled.
    Interaction(JournalEntry),
    /// A durable question was answered, or dismissed with no answers.
    Answered {
        /// The wait's id.
        wait: String,
        /// The reply's request id.
        request: RequestId,
        /// One answer for each of its questions.
        answers: Vec<String>,
    },
}

impl Archive {
    /// A session's notes, oldest first.
    pub fn notes(&self, session: &Session) -> Result<Vec<Note>> {
        self.catalog.notes(session.key)
    }

    /// The notes of every session that has any.
    pub fn all_notes(&self) -> Result<BTreeMap<SessionId, Vec<Note>>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        self.catalog.all_notes()?.into_iter().for_each(|(id, note)| all.entry(id).or_default().push(note));
        Ok(all)
    }

    /// Lets `decide` add to a session's notes while no one else can. If it fails, nothing is added.
    pub fn annotate<T, E: From<Error>>(
        &mut self,
        session: &Session,
        decide: impl FnOnce(&[Note]) -> Result<(Vec<Note>, T), E>,
    ) -> Result<T, E> {
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| {
            let key = self.session(session.id.as_str())?.key;
            let decided = decide(&self.catalog.notes(key)?);
            decided.iter().flat_map(|(new, _)| new).try_for_each(|note| self.catalog.add_note(key, note))?;
            Ok(decided.map(|(_, value)| value))
        })?
    }
}
