//! What an owner records about a session, as opposed to what its provider wrote. Notes are only ever added,
//! but `forget` blanks a message.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::control::JournalEntry;
use longhouse_core::{ProviderId, RequestId, SessionId};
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
    Interaction(Box<JournalEntry>),
    /// A durable question was answered, or dismissed with no answers.
    Answered {
        /// The wait's id.
        wait: String,
        /// The reply's request id.
        request: RequestId,
        /// One answer for each of its questions.
        answers: Vec<String>,
    },
    /// The session sent a message, or was sent one.
    Message(Box<Message>),
}

/// A message from one session to another. Each of the two keeps a copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Names it, and is the request id under which it is delivered.
    pub id: RequestId,
    /// The sender.
    pub from: SessionId,
    /// The sender's provider.
    pub provider: ProviderId,
    /// The receiver.
    pub to: SessionId,
    /// The message that it answers.
    pub reply_to: Option<RequestId>,
    /// The sender's own name for it.
    pub request: Option<RequestId>,
    /// What it says. It is untrusted.
    pub text: String,
    /// When it was sent.
    pub at: Timestamp,
}

impl Message {
    /// A message that answers none.
    pub fn new(id: RequestId, sender: &Session, to: SessionId, text: String, at: Timestamp) -> Self {
        let from = sender.id.clone();
        let provider = sender.summary.provider.clone();
        Self { id, from, provider, to, reply_to: None, request: None, text, at }
    }

    /// Whether the other session was forgotten. The message then only keeps its place, and has no text.
    pub fn is_forgotten(&self) -> bool {
        self.text.is_empty()
    }
}

impl Archive {
    /// A session's notes, oldest first.
    pub fn notes(&self, session: &Session) -> Result<Vec<Note>> {
        match self.catalog.find_session(&session.id)? {
            Some(stored) => self.catalog.notes(stored.key),
            None => Ok(Vec::new()),
        }
    }

    /// The notes of every session that has any.
    pub fn all_notes(&self) -> Result<BTreeMap<SessionId, Vec<Note>>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (id, note) in self.catalog.all_notes()? {
            all.entry(id).or_default().push(note);
        }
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
            let key = self.require(&session.id)?.key;
            let (new_notes, value) = match decide(&self.catalog.notes(key)?) {
                Ok(decided) => decided,
                Err(refusal) => return Ok(Err(refusal)),
            };
            for note in &new_notes {
                self.catalog.add_note(key, note)?;
            }
            Ok(Ok(value))
        })?
    }
}
