//! Commands to a session, and waiting for what follows.

use std::time::{Duration, Instant};

use longhouse_archive::{Session, SyncOptions};
use longhouse_control::{Acted, HeldMessage, Until};
use longhouse_core::control::{Command, LastTurn, RunState};
use longhouse_core::{ErrorCode, RequestId, SessionId};
use serde::{Deserialize, Serialize};

use super::notes::REFUSED_WHEN_CLOSED;
use super::{Error, Result, Service, Status};

/// However little of a wait's time is left, another process's import gets this long to finish.
const SHORTEST_IMPORT_WAIT: Duration = Duration::from_secs(1);

/// A person's reply to a wait.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reply {
    /// Grants a permission, or approves a plan.
    Allow,
    /// Grants a permission, and the like of it until the run ends.
    AllowAlways,
    /// Refuses either, or dismisses a question, with what to tell the model.
    Deny(Option<String>),
    /// One answer for each question. Several for a single question are words of one answer, or its picks.
    Answers(Vec<String>),
}

impl Service {
    /// Sends, steers, interrupts, answers or terminates, at most once for each `request` id.
    pub async fn act(&self, id: &str, command: Command, request: Option<RequestId>) -> Result<Acted> {
        let session = self.session(id).await?;
        let notes = self.note_state(&session).await?;
        if command.wait().is_some_and(|wait| notes.ledger.knows(wait)) {
            return self.answer_durable(session, command, request).await;
        }
        if REFUSED_WHEN_CLOSED.contains(&command.action()) {
            notes.require_open()?;
        }
        Ok(self.control.act(self.controllable(&session)?, command, request).await?)
    }

    /// Has the session's supervisor hold a prompt, and send it once the session is idle.
    pub async fn enqueue(&self, id: &str, text: String, request: Option<RequestId>) -> Result<Acted> {
        let session = self.session(id).await?;
        self.note_state(&session).await?.require_open()?;
        Ok(self.control.enqueue(self.controllable(&session)?, text, request).await?)
    }

    /// Takes one held message out of a session's queue, or all of them, and returns what it took.
    pub async fn cancel_queued(&self, id: &str, request: Option<RequestId>) -> Result<Vec<HeldMessage>> {
        let session = self.session(id).await?;
        Ok(self.control.cancel_queued(self.controllable(&session)?, request).await?)
    }

    /// Replies to the wait with this id, or else to the only one that is pending.
    ///
    /// To retry under a `request` id, name the wait: by then it is no longer pending.
    pub async fn answer(
        &self,
        id: &str,
        reply: Reply,
        wait: Option<String>,
        request: Option<RequestId>,
    ) -> Result<Acted> {
        let Status { session, state } = self.status(id).await?;
        let wait = match (wait, &state.waits[..]) {
            (Some(named), _) => named,
            (None, [only]) => only.id.clone(),
            // No wait has this id, so the gate gives the first reason that applies.
            (None, []) => String::new(),
            (None, several) => {
                let ids = several.iter().map(|wait| wait.id.as_str()).collect::<Vec<_>>().join(", ");
                return Err(Error::refused(ErrorCode::SeveralWaits, format!("several are pending; name one of {ids}")));
            }
        };
        let pending = state.waits.iter().find(|pending| pending.id == wait);
        let command = match reply {
            Reply::Allow => Command::Allow { wait },
            Reply::AllowAlways => Command::AllowAlways { wait },
            Reply::Deny(reason) => Command::Deny { wait, reason },
            Reply::Answers(words) => match pending.map(|pending| &pending.questions[..]) {
                Some([only]) => Command::Answer { wait, answers: vec![only.answer_from(&words)] },
                _ => Command::Answer { wait, answers: words },
            },
        };
        self.act(session.id.as_str(), command, request).await
    }

    /// Waits until any of the conditions holds. It is refused if the run ends first.
    ///
    /// It then imports what is new, so that the reply of a turn that is over can be read.
    pub async fn wait(&self, id: &str, until: &[Until], timeout: Option<Duration>) -> Result<Status> {
        let session = self.session(id).await?;
        let began = Instant::now();
        let run = self.control.wait(self.controllable(&session)?, until, timeout).await?;
        self.import_within(timeout.map(|timeout| timeout.saturating_sub(began.elapsed()))).await;
        self.status_of_run(run).await
    }

    /// Waits for the end of the turn that the send with this request id starts, and then imports what is new.
    pub async fn wait_for_turn(&self, id: &str, request: &RequestId, timeout: Duration) -> Result<LastTurn> {
        let session = self.session(id).await?;
        let began = Instant::now();
        let turn = self.control.wait_for_turn(self.controllable(&session)?, request, timeout).await?;
        self.import_within(Some(timeout.saturating_sub(began.elapsed()))).await;
        Ok(turn)
    }

    /// An archive that cannot be written must not fail a wait. Whoever reads it next is told.
    async fn import_within(&self, left: Option<Duration>) {
        let mut options = SyncOptions::default();
        options.timeout = left.map(|left| left.max(SHORTEST_IMPORT_WAIT));
        self.with_archive(move |archive| Ok(archive.sync_with(&options, |_| {})?)).await.ok();
    }

    /// The sessions that Longhouse runs now, here or on a machine that reports, hidden ones too.
    pub async fn running(&self) -> Vec<SessionId> {
        let here = self.control.list().await.into_iter().filter(|run| run.run != RunState::Ended);
        let elsewhere = self.reported_states.iter().filter(|(_, state)| state.is_live() && state.run_id.is_some());
        here.map(|run| run.session.id).chain(elsewhere.map(|(id, _)| id.clone())).collect()
    }

    pub(super) fn controllable<'a>(&self, session: &'a Session) -> Result<&'a SessionId> {
        self.require_local(session).map(|()| &session.id)
    }
}
