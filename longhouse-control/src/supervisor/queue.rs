//! Holding messages, and sending each once the session is idle. Every change is made under the lock
//! of a command, so a message is never both cancelled and sent.

use std::convert::Infallible;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::control::{Action, Command, Connection, Delivery, Phase, Receipt, Refusal, availability};
use longhouse_core::{RequestId, SessionId};
use tokio::time::sleep;

use super::Supervisor;
use crate::claims::Claim;
use crate::queue::Queue;
use crate::{HeldMessage, HeldState, Result, RunStatus, logging};

/// After a refusal, as when the person has a draft in the way, the pause doubles between these.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

impl Supervisor {
    /// The message is on disk before this returns. `None` if this supervisor does not hold the session.
    pub(super) async fn enqueue(&self, id: &SessionId, request: &RequestId, text: String) -> Result<Option<Delivery>> {
        let command = Command::Send(text.clone());
        command.check_text()?;
        let _acting = self.acting.lock().await;
        if let Some(first) = Claim::new(&self.run.spec().store, id, request, &command)?.earlier()? {
            return Ok(Some(first));
        }
        let Some((facts, _)) = self.observe_session(Some(id)).await else { return Ok(None) };
        match availability(self.run.driver(), &facts, Action::Send, Timestamp::now()) {
            Err(refusal) if !Refusal::TEMPORARY.contains(&refusal) => return Err(refusal.into()),
            _ => {}
        }
        let Some(mut queue) = self.queue_of(id) else { return Ok(None) };
        if !queue.holds(request, &command)? {
            queue.push(request, text)?;
            queue.save().await?;
            self.replace_queue(id, queue);
            tracing::info!(request = request.as_str(), "message queued");
        }
        Ok(Some(Receipt::Queued.into()))
    }

    pub(super) async fn unqueue(
        &self,
        id: &SessionId,
        request: Option<&RequestId>,
    ) -> Result<Option<Vec<HeldMessage>>> {
        let _acting = self.acting.lock().await;
        let Some(mut queue) = self.queue_of(id).filter(|_| !self.is_ending()) else { return Ok(None) };
        let cancelled = queue.cancel(request).await?;
        self.replace_queue(id, queue);
        Ok(Some(cancelled))
    }

    /// Wakes [`deliver_queue`](Self::deliver_queue) if this status has a message that can go.
    pub(super) fn review_queue(&self, status: &RunStatus) {
        if next_due(status).is_some() {
            self.message_due.notify_one();
        }
    }

    pub(super) async fn deliver_queue(&self) -> Infallible {
        let mut pause = FIRST_PAUSE;
        loop {
            self.message_due.notified().await;
            if self.deliver_next().await.is_ok() {
                pause = FIRST_PAUSE;
            } else {
                sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
    }

    async fn deliver_next(&self) -> Result<()> {
        let _acting = self.acting.lock().await;
        let Some((_, status)) = self.observe().await else { return Ok(()) };
        let (id, Some(message)) = (&status.session.id, next_due(&status)) else { return Ok(()) };
        let request = &message.request_id;
        let claim = Claim::new(&self.run.spec().store, id, request, &message.command())?;
        let sent = match claim.earlier() {
            Ok(None) => self.perform(id, request, message.command(), claim).await,
            earlier => earlier,
        };
        let receipt = sent.as_ref().ok().and_then(|delivery| Some(delivery.as_ref()?.state));
        tracing::info!(request = request.as_str(), ?receipt, "queued message offered");
        match (&sent, receipt) {
            (Err(error), _) => self.amend(id, request, |message| message.obstacle = Some(error.to_string())),
            (_, None) => {}
            (_, Some(Receipt::Unconfirmed)) => self.amend(id, request, |message| {
                message.state = HeldState::Unconfirmed;
                message.obstacle = None;
            }),
            (_, Some(_)) => self.remove_delivered(id, request).await,
        }
        sent.map(drop)
    }

    /// The caller holds the lock of a command. If the file cannot be written, the claim still says that it went.
    pub(super) async fn remove_delivered(&self, id: &SessionId, request: &RequestId) {
        let Some(mut queue) = self.queue_of(id) else { return };
        if queue.messages.extract_if(.., |message| message.request_id == *request).count() > 0 {
            queue.save().await.unwrap_or_else(logging::warn);
            self.replace_queue(id, queue);
        }
    }

    /// This is not written down: a later reader of the file learns it from the claim.
    fn amend(&self, id: &SessionId, request: &RequestId, change: impl FnOnce(&mut HeldMessage)) {
        self.in_session(id, |session| {
            session.queue.messages.iter_mut().find(|message| message.request_id == *request).map(change)
        });
    }

    fn queue_of(&self, id: &SessionId) -> Option<Queue> {
        self.in_session(id, |session| session.queue.clone())
    }

    fn replace_queue(&self, id: &SessionId, queue: Queue) {
        self.in_session(id, |session| session.queue = queue);
        self.run.changed();
    }
}

fn next_due(status: &RunStatus) -> Option<&HeldMessage> {
    let is_idle = status.phase == Phase::Idle && status.waits.is_empty() && status.queued.is_empty();
    status
        .held
        .iter()
        .find(|message| message.is_waiting())
        .filter(|_| is_idle && status.connection == Connection::Connected)
}
