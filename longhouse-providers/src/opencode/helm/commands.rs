//! Prompts, interrupts and answers. Text goes as JSON, so it needs no guard and arrives unchanged.

use std::io;
use std::time::Duration;

use longhouse_core::control::{Command, ControlError, Phase, Receipt, Refusal, WaitKind, WaitOutcome};
use longhouse_core::{NativeId, RequestId};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::timeout;

use super::activity::{Activity, Pending, Sent};
use super::session::Session;
use crate::opencode::server::{Client, HttpError, Prompt};

/// For each request, and then for the events that confirm it.
const TIMEOUT: Duration = Duration::from_secs(9);

impl Session {
    /// A prompt is posted once and never again: the server would run a repeat.
    pub(super) async fn send(&self, text: &str, request: Option<&RequestId>) -> Result<Receipt, ControlError> {
        let session = self.run.bound().ok_or(Refusal::Ended)?;
        let client = self.client.within(TIMEOUT);
        let info = client.session(&session).await.map_err(|error| io::Error::other(error.to_string()))?;
        let choice = self.activity.borrow().choice.clone();
        let Prompt { id, body } = Prompt::new(text, &info, &choice).map_err(io::Error::other)?;
        // The server would add it to a turn that the person has started meanwhile.
        if self.activity.borrow().phase(&session) != Phase::Idle {
            return Err(Refusal::Busy.into());
        }
        let sent = Sent { session: session.clone(), message: id, stored: false, reported: None };
        self.change(|activity| {
            activity.sent = Some(sent);
            activity.last_receipt = None;
        });

        if let Err(error) = client.post::<IgnoredAny>(&Client::session_path(&session, "/prompt_async"), &body).await {
            self.change(|activity| activity.sent = None);
            return unconfirmed(error);
        }
        self.until(|activity| activity.sent.is_none()).await;
        let receipt = self.change(|activity| match &mut activity.sent {
            Some(sent) => {
                sent.reported = request.cloned();
                Some(Receipt::Queued)
            }
            None => activity.last_receipt,
        });
        Ok(receipt.unwrap_or(Receipt::Unconfirmed))
    }

    pub(super) async fn interrupt(&self) -> Result<Receipt, ControlError> {
        let session = self.run.bound().ok_or(Refusal::Ended)?;
        if !self.until(|activity| activity.sent.is_none()).await {
            return Err(ControlError::Rejected("OpenCode has not started the turn yet; try again".into()));
        }
        self.abort(&session).await.or_else(unconfirmed)
    }

    /// The server answers `true` whatever it did, so only the end of the turn counts.
    pub(super) async fn abort(&self, session: &NativeId) -> Result<Receipt, HttpError> {
        self.client.within(TIMEOUT).post::<IgnoredAny>(&Client::session_path(session, "/abort"), &json!({})).await?;
        let stopped = self.until(|activity| !activity.turns.contains_key(session)).await;
        Ok(if stopped { Receipt::Delivered } else { Receipt::Unconfirmed })
    }

    pub(super) async fn answer(&self, command: Command) -> Result<Receipt, ControlError> {
        let wait = command.wait().ok_or(Refusal::NotPending)?;
        let Pending { kind, questions, .. } =
            self.activity.borrow().waits.get(wait).cloned().ok_or(Refusal::NotPending)?;
        let permission = format!("/permission/{wait}/reply");
        let (path, body) = match (&command, kind) {
            (Command::AllowAlways { .. }, WaitKind::Permission) => (permission, json!({"reply": "always"})),
            (Command::Allow { .. }, WaitKind::Permission) => (permission, json!({"reply": "once"})),
            (Command::Deny { reason: None, .. }, WaitKind::Permission) => (permission, json!({"reply": "reject"})),
            (Command::Deny { reason, .. }, WaitKind::Permission) => {
                (permission, json!({"reply": "reject", "message": reason}))
            }
            (Command::Deny { .. }, _) => (format!("/question/{wait}/reject"), json!({})),
            (Command::Answer { answers, .. }, WaitKind::Question) => {
                let picks: Vec<_> = questions.iter().zip(answers).map(|(asked, answer)| asked.picks(answer)).collect();
                (format!("/question/{wait}/reply"), json!({"answers": picks}))
            }
            _ => return Err(Refusal::NotAnswerable.into()),
        };
        match self.client.within(TIMEOUT).post(&path, &body).await {
            Ok(true) => {
                let denied = matches!(command, Command::Deny { .. });
                self.close(wait, if denied { WaitOutcome::Rejected } else { WaitOutcome::Resolved });
                Ok(Receipt::Delivered)
            }
            Ok(false) => Ok(Receipt::Unconfirmed),
            Err(error) if error.is_not_found() => Err(Refusal::NotPending.into()),
            Err(error) => unconfirmed(error),
        }
    }

    /// Whether `holds` came true in time.
    async fn until(&self, holds: impl FnMut(&Activity) -> bool) -> bool {
        timeout(TIMEOUT, self.activity.subscribe().wait_for(holds)).await.is_ok_and(|held| held.is_ok())
    }
}

/// An error only if the request surely had no effect.
fn unconfirmed(error: HttpError) -> Result<Receipt, ControlError> {
    match error {
        HttpError::Unreachable(error) => Err(error.into()),
        HttpError::Refused(..) => Err(ControlError::Rejected(error.to_string())),
        HttpError::Unanswered(_) => Ok(Receipt::Unconfirmed),
    }
}
