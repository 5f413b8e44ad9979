//! The messages that wait for a session to be idle. Only the session's owner writes them.

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_core::control::{Command, Receipt};
use longhouse_core::{ErrorCode, RequestId, SessionId};
use serde::{Deserialize, Serialize};

use crate::claims::Claim;
use crate::store::{self, Durability, Store};
use crate::{Error, Result, logging};

const MAX_MESSAGES: usize = 32;

/// A queued message that the provider has not been seen to take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct HeldMessage {
    /// The request id of its send.
    pub request_id: RequestId,
    /// The prompt.
    pub text: String,
    /// When it was queued.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub queued_at: Timestamp,
    /// Whether it will still be sent.
    pub state: HeldState,
    /// Why the last try to send it was refused. It is tried again, and those behind it wait.
    pub obstacle: Option<String>,
}

/// Whether a [`HeldMessage`] will still be sent. In any state it is listed until it is delivered or cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HeldState {
    /// It is sent once the session is idle.
    Waiting,
    /// Its run ended first. No later run sends it, unless it is queued again.
    Unsent,
    /// It was sent, and the provider did not acknowledge it. It is never sent again.
    Unconfirmed,
}

impl HeldMessage {
    pub(crate) fn is_waiting(&self) -> bool {
        self.state == HeldState::Waiting
    }

    pub(crate) fn command(&self) -> Command {
        Command::Send(self.text.clone())
    }
}

/// One session's held messages, oldest first.
#[derive(Clone, Debug)]
pub(crate) struct Queue {
    store: Store,
    session: SessionId,
    pub(crate) messages: Vec<HeldMessage>,
}

pub(crate) fn path(store: &Store, session: &SessionId) -> Utf8PathBuf {
    store.session(session).join("queue.json")
}

pub(crate) fn damaged_path(store: &Store, session: &SessionId) -> Utf8PathBuf {
    path(store, session).with_extension("damaged")
}

impl Queue {
    /// The queue as its owner last wrote it.
    pub(crate) fn read(store: &Store, session: &SessionId) -> Result<Self> {
        let messages = store::read_json(&path(store, session))?.unwrap_or_default();
        Ok(Self { store: store.clone(), session: session.clone(), messages })
    }

    /// The queue once its supervisor is gone. That may have died in the middle of a send, so the claims
    /// say what became of each message.
    pub(crate) fn left_over(store: &Store, session: &SessionId) -> Result<Self> {
        let mut queue = Self::read(store, session)?;
        queue.messages.retain_mut(|message| {
            let claim = Claim::new(store, session, &message.request_id, &message.command());
            message.state = match claim.and_then(|claim| claim.earlier()) {
                Ok(None) => HeldState::Unsent,
                Ok(Some(delivery)) if delivery.state != Receipt::Unconfirmed => return false,
                // The request id was cancelled, or taken by another command.
                Err(Error::Refused { .. }) => HeldState::Unsent,
                _ => HeldState::Unconfirmed,
            };
            message.obstacle = None;
            true
        });
        Ok(queue)
    }

    /// The queue for a new run. A file that cannot be read is set aside, and does not keep the run from starting.
    pub(crate) fn take_over(store: &Store, session: &SessionId) -> Self {
        let queue = Self::left_over(store, session).unwrap_or_else(|error| {
            logging::warn(error);
            std::fs::rename(path(store, session), damaged_path(store, session)).ok();
            Self { store: store.clone(), session: session.clone(), messages: Vec::new() }
        });
        if !queue.messages.is_empty() {
            queue.write().unwrap_or_else(logging::warn);
        }
        queue
    }

    /// Whether this very command waits here. Another command under its request id is refused.
    pub(crate) fn holds(&self, request: &RequestId, command: &Command) -> Result<bool> {
        match self.messages.iter().find(|message| message.request_id == *request) {
            Some(message) if message.command() != *command => Err(crate::claims::conflict()),
            found => Ok(found.is_some_and(HeldMessage::is_waiting)),
        }
    }

    /// Adds a message at the end. It takes the place of an unsent one with the same text.
    pub(crate) fn push(&mut self, request: &RequestId, text: String) -> Result<()> {
        self.messages.retain(|message| message.state != HeldState::Unsent || message.text != text);
        if self.messages.len() >= MAX_MESSAGES {
            let reason = format!("{MAX_MESSAGES} messages are queued already; wait, or cancel some");
            return Err(Error::refused(ErrorCode::QueueFull, reason));
        }
        self.messages.push(HeldMessage {
            request_id: request.clone(),
            text,
            queued_at: Timestamp::now(),
            state: HeldState::Waiting,
            obstacle: None,
        });
        Ok(())
    }

    /// Takes out one message, or all, and returns them. A sender that tries again cannot bring one back.
    pub(crate) async fn cancel(&mut self, request: Option<&RequestId>) -> Result<Vec<HeldMessage>> {
        let is_named = |message: &mut HeldMessage| request.is_none_or(|request| *request == message.request_id);
        let cancelled: Vec<_> = self.messages.extract_if(.., is_named).collect();
        if cancelled.is_empty() {
            let reason = "no such message is queued; it may have been sent, and the session's status lists the rest";
            return if request.is_some() { Err(Error::refused(ErrorCode::NotQueued, reason)) } else { Ok(cancelled) };
        }
        for message in cancelled.iter().filter(|message| message.state != HeldState::Unconfirmed) {
            Claim::new(&self.store, &self.session, &message.request_id, &message.command())?.cancel().await?;
        }
        self.save().await.map(|()| cancelled)
    }

    pub(crate) async fn save(&self) -> Result<()> {
        let queue = self.clone();
        // A sync can take long, and keystrokes share this thread.
        tokio::task::spawn_blocking(move || queue.write()).await.map_err(Error::of("the queue"))?
    }

    pub(crate) fn write(&self) -> Result<()> {
        store::write_json(&path(&self.store, &self.session), &self.messages, Durability::Synced)
    }
}
