use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Action, Background, FailureCause, Job, Mode, Phase, Receipt, TurnOutcome, Wait, WaitOutcome};
use crate::{Facts, NativeId, ProviderId, RequestId, RunId, SessionId, Usage};

/// One line of a session's journal: something that Longhouse did to it, or saw of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JournalEntry {
    /// When it happened.
    pub at: Timestamp,
    /// The run that it happened in, if that is known.
    pub run: Option<RunId>,
    /// What happened.
    #[serde(flatten)]
    pub event: JournalEvent,
}

impl JournalEntry {
    /// Makes an entry.
    pub fn new(at: Timestamp, run: Option<RunId>, event: JournalEvent) -> Self {
        Self { at, run, event }
    }

    /// Adds what this entry shows to its session's facts. Only `Ready` makes a session or sets its
    /// mode, so a launch that failed does neither.
    pub(crate) fn tell(self, facts: &mut Facts) {
        match self.event {
            JournalEvent::Started { cwd, .. } => facts.cwd = facts.cwd.take().or(Some(cwd)),
            JournalEvent::Ready { mode } => {
                facts.is_session = true;
                facts.mode = Some(mode);
                facts.note_activity(self.at);
            }
            _ => {}
        }
    }
}

/// What a [`JournalEntry`] records. The text of an input is never here: the provider keeps that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
pub enum JournalEvent {
    /// A run became the session's owner.
    Started { provider: ProviderId, native_id: NativeId, cwd: String },
    /// The provider confirmed the session and can take input.
    Ready { mode: Mode },
    /// The phase changed.
    Phase { phase: Phase },
    /// A command was claimed, and is about to be carried out.
    Claimed { request_id: RequestId, action: Action },
    /// What became of that command. With no state, nothing reached the provider.
    Receipt { request_id: RequestId, state: Option<Receipt> },
    /// The session began to wait for a person.
    Asked { wait: Wait },
    /// That wait is over.
    Settled { wait: String, outcome: WaitOutcome },
    /// The provider's list of background work changed.
    Background { work: Background },
    /// A background job reached its final status.
    JobFinished { job: Job },
    /// The tokens of a Console turn, from a provider whose own files keep none.
    Spent { response: String, model: Option<String>, usage: Usage },
    /// A turn is over. Its reply is not here: the provider keeps that.
    TurnEnded { outcome: TurnOutcome, cause: Option<FailureCause>, message: Option<String> },
    /// The run is over.
    Ended { end: End },
    /// An event that a later release wrote, and this one does not know.
    #[serde(other)]
    Unknown,
}

/// Why a run is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum End {
    /// The provider ended by itself, or the person quit it.
    Exited {
        /// Its exit status, as a shell gives it: 128 and the number of a signal that killed it.
        code: i32,
    },
    /// Longhouse ended it, when asked.
    Terminated,
    /// It could not start or go on.
    Failed {
        /// The cause, and what to do about it.
        message: String,
    },
    /// The process went on to another session, as when the person clears the conversation.
    Moved {
        /// That session.
        to: SessionId,
    },
    /// Its processes are gone, and nothing saw how they ended.
    Lost,
}
