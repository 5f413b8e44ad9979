//! What the server is doing, as its events have told it.

use std::collections::{HashMap, HashSet};

use longhouse_core::control::{LastTurn, Phase, Question, Receipt, WaitKind};
use longhouse_core::{NativeId, RequestId};

use super::events::SessionStatus;
use crate::opencode::server::Choice;

#[derive(Debug, Default)]
pub(super) struct Activity {
    /// False while events may be missed.
    pub(super) listening: bool,
    /// The sessions that are in a turn.
    pub(super) turns: HashMap<NativeId, ActiveTurn>,
    /// The waits of the session that the run holds, and of its subagents.
    pub(super) waits: HashMap<String, Pending>,
    /// Every wait ever seen. The server goes on listing those of an aborted turn.
    pub(super) seen: HashSet<String>,
    pub(super) sent: Option<Sent>,
    /// What became of the prompt that was last in `sent`.
    pub(super) last_receipt: Option<Receipt>,
    /// What the launch asked for, until the first turn. From then on the session remembers.
    pub(super) choice: Choice,
    /// The failure of the present or the last turn.
    pub(super) failure: Option<LastTurn>,
    /// Why the person's move to another session was not followed.
    pub(super) bind_error: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct ActiveTurn {
    pub(super) retrying: Option<String>,
    pub(super) running_tools: HashSet<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Pending {
    pub(super) asker: NativeId,
    pub(super) kind: WaitKind,
    pub(super) questions: Vec<Question>,
}

/// A prompt of ours whose turn has not been seen to start.
#[derive(Debug)]
pub(super) struct Sent {
    pub(super) session: NativeId,
    pub(super) message: String,
    pub(super) stored: bool,
    /// The request whose receipt said that it is queued.
    pub(super) reported: Option<RequestId>,
}

impl Activity {
    pub(super) fn phase(&self, session: &NativeId) -> Phase {
        match self.turns.get(session) {
            _ if !self.waits.is_empty() => Phase::Blocked,
            Some(ActiveTurn { retrying: Some(_), .. }) => Phase::Stalled,
            Some(turn) if !turn.running_tools.is_empty() => Phase::Executing,
            Some(_) => Phase::Thinking,
            // The server says idle for a moment after it has taken a prompt.
            None if self.sent.is_some() => Phase::Thinking,
            None => Phase::Idle,
        }
    }

    pub(super) fn note(&self, session: &NativeId) -> Option<String> {
        let retrying = self.turns.get(session).and_then(|turn| turn.retrying.as_ref());
        let failure = self.failure.as_ref().and_then(|turn| turn.message.as_ref());
        let note = retrying.map(|why| format!("OpenCode is retrying: {why}")).or_else(|| self.bind_error.clone());
        note.or_else(|| failure.map(|why| format!("its last turn failed: {why}")))
    }

    /// Takes in a status, and returns the waits that it ends: no event withdraws those of an aborted turn.
    pub(super) fn set_status(&mut self, session: &NativeId, status: SessionStatus) -> Vec<String> {
        let retrying = match status {
            SessionStatus::Busy => None,
            SessionStatus::Retry { message } => Some(message),
            SessionStatus::Idle => {
                self.turns.remove(session);
                return self.waits.extract_if(|_, wait| wait.asker == *session).map(|(id, _)| id).collect();
            }
        };
        self.turns.entry(session.clone()).or_default().retrying = retrying;
        Vec::new()
    }
}
