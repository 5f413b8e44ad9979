//! Cancelling held messages, and waiting for the turn that a send starts.

use std::time::Duration;

use longhouse_core::control::{End, FailureCause, LastTurn, Mode, Phase, Receipt, Refusal};
use longhouse_core::{ErrorCode, RequestId, SessionId};
use tokio::time::{Instant, sleep};

use super::{ACT_TIMEOUT, Control, NoAnswer, POLL, STATUS_TIMEOUT, unsupervised};
use crate::ownership::{Lock, Record};
use crate::queue::Queue;
use crate::wire::Request;
use crate::{Error, HeldMessage, HeldState, Liveness, Result, RunStatus, sent_turns};

impl Control {
    /// Takes one held message out of a session's queue, or all of them, and returns what it took.
    pub async fn cancel_queued(&self, id: &SessionId, request: Option<RequestId>) -> Result<Vec<HeldMessage>> {
        let record = self.record(id)?.ok_or(Refusal::NotOwned)?;
        let id = &record.contract.session.id;
        if record.end.is_none() && record.mode == Mode::Helm {
            let cancel = Request::CancelQueued { session: id.clone(), request: request.clone() };
            match self.ask::<Result<Option<Vec<HeldMessage>>>>(&record, &cancel, ACT_TIMEOUT).await {
                Ok(Ok(Some(cancelled))) => return Ok(cancelled),
                Ok(Err(error)) => return Err(error),
                Err(NoAnswer::Late) => {
                    return Err(Error::TimedOut("its supervisor did not answer; see what its status lists".into()));
                }
                _ => record.require_owner_runs()?,
            }
        }
        let _lock = Lock::take(&self.store, id).await?;
        Queue::left_over(&self.store, id)?.cancel(request.as_ref()).await
    }

    /// What the queue's file says, for when no supervisor answers.
    pub(super) fn with_recorded_queue(&self, record: &Record, status: RunStatus) -> RunStatus {
        let id = &record.contract.session.id;
        let is_owned =
            record.end.is_none() && record.mode == Mode::Helm && record.supervisor.liveness() != Liveness::Gone;
        match if is_owned { Queue::read(&self.store, id) } else { Queue::left_over(&self.store, id) } {
            Ok(queue) => RunStatus { held: queue.messages, ..status },
            Err(error) => RunStatus { note: status.note.or(Some(error.to_string())), ..status },
        }
    }

    /// Waits for the end of the turn that the send with this request id starts, even if that is still queued.
    pub async fn wait_for_turn(&self, id: &SessionId, request: &RequestId, timeout: Duration) -> Result<LastTurn> {
        let recorded = self.record(id)?.ok_or(Refusal::NotOwned)?.contract.session.id;
        let started = Instant::now();
        loop {
            // The status comes first: a turn is written down before the session is seen to be idle.
            let status = self.observe(id, STATUS_TIMEOUT).await?.ok_or(Refusal::NotOwned)?;
            if let Some(turn) = sent_turns::find(&self.store, &recorded, request) {
                return Ok(turn);
            }
            match (status.held.iter().find(|held| held.request_id == *request).map(|held| held.state), &status.end) {
                (Some(HeldState::Waiting), _) => {}
                (Some(HeldState::Unsent), _) => {
                    let reason = "the run ended before the message was sent; resume the session, and queue it again";
                    return Err(Error::refused(ErrorCode::Ended, reason));
                }
                (Some(HeldState::Unconfirmed), _) => return Err(unconfirmed()),
                (None, None) if status.queued.contains(request) => {}
                (None, end) => match (self.receipt(&recorded, request)?, end) {
                    (None, _) => {
                        let reason = "no message was sent under that request id, or it was cancelled";
                        return Err(Error::refused(ErrorCode::NotQueued, reason));
                    }
                    (Some(Receipt::Unconfirmed), _) => return Err(unconfirmed()),
                    (_, Some(End::Lost)) => {
                        return Ok(LastTurn::failed(FailureCause::ProcessEnded, "nothing saw how the turn ended"));
                    }
                    (_, Some(end)) => return Err(unsupervised::ended(end)),
                    _ if status.phase == Phase::Idle => {
                        return Err(Error::Failed("how that turn ended is not on record; look at the session".into()));
                    }
                    _ => {}
                },
            }
            if started.elapsed() >= timeout {
                return Err(Error::TimedOut(format!("the turn did not end within {timeout:?}")));
            }
            sleep(POLL).await;
        }
    }
}

fn unconfirmed() -> Error {
    Error::Failed(
        "it was sent, and the provider has not confirmed it; look at the session before you send it again".into(),
    )
}
