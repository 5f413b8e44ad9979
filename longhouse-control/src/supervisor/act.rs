//! Carrying out a command: observe, authorize, claim, perform, record.

use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::control::{
    Action, Command, ControlError, Delivery, End, JournalEvent, Observation, Receipt, Refusal, RunState, WaitOutcome,
    authorize,
};
use longhouse_core::{ErrorCode, RequestId, SessionId};
use tokio::time::timeout;

use super::Supervisor;
use crate::claims::Claim;
use crate::run::Session;
use crate::{Error, Result, RouteReceipt, lock, logging};

const PERFORM_TIMEOUT: Duration = Duration::from_secs(30);

impl Supervisor {
    /// Carries out a command and logs its outcome. `None` if this supervisor does not hold the session.
    pub(super) async fn act(
        &self,
        id: &SessionId,
        request: &RequestId,
        command: Command,
        by: Option<String>,
    ) -> Result<Option<Delivery>> {
        let action = command.action();
        let result = self.carry_out(id, request, command, by).await;
        // An error's message is left out, since a provider may quote the command's text in it.
        let outcome = match &result {
            Ok(Some(delivery)) => format!("{:?}", delivery.state),
            Ok(None) => "NotHeld".to_owned(),
            Err(Error::Refused { code, .. }) => format!("Refused({code})"),
            Err(_) => "Failed".to_owned(),
        };
        tracing::info!(?action, request = request.as_str(), %outcome, "command");
        result
    }

    async fn carry_out(
        &self,
        id: &SessionId,
        request: &RequestId,
        command: Command,
        by: Option<String>,
    ) -> Result<Option<Delivery>> {
        let claim = Claim::new(&self.run.spec().store, id, request, &command)?;
        if command == Command::Terminate {
            return self.terminate(id, &claim).await;
        }
        let _acting = self.acting.lock().await;
        if let Some(first) = claim.earlier()? {
            return Ok(Some(first));
        }
        if self.in_session(id, |session| session.queue.holds(request, &command)).transpose()? == Some(true) {
            return Ok(Some(Receipt::Queued.into()));
        }
        let wait = command.wait().map(str::to_owned);
        let settler = match (&wait, by) {
            (None, _) => "by an interrupt".to_owned(),
            (Some(_), Some(name)) => format!("by {name}"),
            (Some(_), None) => "by a Longhouse command".to_owned(),
        };
        let may_settle = wait.is_some() || command == Command::Interrupt;
        let pending = self.in_session(id, |session| session.pending_waits()).filter(|_| may_settle).unwrap_or_default();
        let performed = self.perform(id, request, command, claim).await;
        let performed = performed.map_err(|error| self.explain_lateness(id, wait.as_deref(), error))?;
        if performed.is_some() {
            self.in_session(id, |session| session.note_settler(pending, &settler));
            // A message that an earlier run left unsent may be sent directly, under its own request id.
            self.remove_delivered(id, request).await;
        }
        Ok(performed)
    }

    /// If an answer was refused because its wait is over, says who settled that, and how.
    fn explain_lateness(&self, id: &SessionId, wait: Option<&str>, error: Error) -> Error {
        let Some(wait) = wait.filter(|_| error.code() == Some(&ErrorCode::NotPending)) else { return error };
        let outcome = self.in_session(id, |session| session.describe_outcome(wait)).flatten();
        outcome.map_or(error, |outcome| Error::refused(ErrorCode::NotPending, outcome))
    }

    /// The caller holds the lock of a command, and has found the claim free.
    pub(super) async fn perform(
        &self,
        id: &SessionId,
        request: &RequestId,
        command: Command,
        claim: Claim,
    ) -> Result<Option<Delivery>> {
        let Some((facts, status)) = self.observe_session(Some(id)).await else { return Ok(None) };
        let outcome =
            if matches!(command, Command::Deny { .. }) { WaitOutcome::Rejected } else { WaitOutcome::Resolved };
        let answer = command.wait().map(|wait| (wait.to_owned(), outcome));
        let action = command.action();
        let permit = authorize(self.run.driver(), &facts, command, Timestamp::now());
        let permit = permit.map_err(|refusal| match (refusal, status.note) {
            (Refusal::NotConnected, Some(note)) => Error::refused(refusal.code(), format!("{refusal}: {note}")),
            _ => refusal.into(),
        })?;
        let Some(surface) = self.started().await else { return Ok(None) };

        claim.take().await?;
        let claimed = self.in_session(id, |session| {
            session.owner.note(JournalEvent::Claimed { request_id: request.clone(), action });
            session.queued.push(request.clone());
            if action == Action::Send {
                session.owner.expect_turn(request);
            }
            session.answering.clone_from(&answer);
        });
        if claimed.is_none() {
            return claim.release().map(|()| None);
        }
        let performed = tokio::select! {
            performed = timeout(PERFORM_TIMEOUT, surface.perform(permit, request)) => performed.ok(),
            () = self.ending() => None,
        };
        let performed = performed.unwrap_or(Ok(Receipt::Unconfirmed.into()));

        self.note_route(action, performed.as_ref());
        let state = performed.as_ref().ok().map(|delivery| delivery.state);
        self.in_session(id, |session| {
            session.answering = None;
            session.settle_input(request, state);
            if let Some(((wait, outcome), state)) = answer.zip(state) {
                session.settle_wait(&wait, if state == Receipt::Unconfirmed { WaitOutcome::Failed } else { outcome });
            }
        });
        self.run.changed();
        match performed {
            Ok(delivery) => {
                lock(&self.receipts).insert(request.clone(), (claim.clone(), delivery.clone()));
                Ok(Some(save_receipt(&claim, delivery).await))
            }
            Err(error) => claim.release().and(Err(error.into())),
        }
    }

    /// Turns the unconfirmed receipts of inputs that the provider has since shown into delivered ones.
    pub(super) async fn settle_late_confirmations(&self) {
        // A command that is under way has not written its receipt yet. This runs again once it has.
        let Ok(_acting) = self.acting.try_lock() else { return };
        let confirmed = std::mem::take(&mut self.run.state().confirmed);
        for request in confirmed {
            let (claim, delivery) = match lock(&self.receipts).get_mut(&request) {
                Some((claim, delivery)) if delivery.state == Receipt::Unconfirmed => {
                    delivery.state = Receipt::Delivered;
                    (claim.clone(), delivery.clone())
                }
                _ => continue,
            };
            self.note_route(Action::Send, Ok(&save_receipt(&claim, delivery).await));
            let settled = JournalEvent::Receipt { request_id: request.clone(), state: Some(Receipt::Delivered) };
            let session = self.run.with_session(|session| {
                session.owner.note(settled);
                session.owner.id().clone()
            });
            if let Some(id) = session {
                self.remove_delivered(&id, &request).await;
            }
        }
    }

    /// It takes no lock and asks the driver nothing, so that it works however stuck the run is.
    async fn terminate(&self, id: &SessionId, claim: &Claim) -> Result<Option<Delivery>> {
        if let Some(first) = claim.earlier()?.filter(|first| first.state == Receipt::Delivered) {
            return Ok(Some(first));
        }
        let Some(mode) = self.in_session(id, |session| session.owner.record.mode) else { return Ok(None) };
        let now = Timestamp::now();
        let mut facts = Observation::new(id.clone(), mode, now);
        facts.run = RunState::Running;
        authorize(self.run.driver(), &facts, Command::Terminate, now)?;
        self.run.end(End::Terminated);
        self.finished().await;
        let state = if self.run.bound().is_none() { Receipt::Delivered } else { Receipt::Unconfirmed };
        self.note_route(Action::Terminate, Ok(&state.into()));
        let _acting = self.acting.lock().await;
        claim.take().await.unwrap_or_else(logging::warn);
        Ok(Some(save_receipt(claim, state.into()).await))
    }

    fn note_route(&self, action: Action, performed: Result<&Delivery, &ControlError>) {
        let spec = self.run.spec();
        RouteReceipt::note(&spec.store, &spec.provider, action, performed);
    }

    pub(super) fn in_session<T>(&self, id: &SessionId, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.run.with_session(|session| (session.owner.id() == id).then(|| change(session))).flatten()
    }
}

/// The command has run, so the caller gets its receipt even if that cannot be written down.
async fn save_receipt(claim: &Claim, delivery: Delivery) -> Delivery {
    claim.record(delivery.clone()).await.unwrap_or_else(logging::warn);
    delivery
}
