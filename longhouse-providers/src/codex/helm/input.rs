//! Sending, steering and interrupting. Text goes in as a JSON string and never meets the UI, so it
//! needs no guard and disturbs no draft.

use std::time::Duration;

use longhouse_control::random_uuid;
use longhouse_core::RequestId;
use longhouse_core::control::{ControlError, Receipt, Refusal};
use serde_json::{Value, json};

use super::session::{Session, Thread};
use crate::common::calls::Failure;
use crate::common::json::text;

const TIMEOUT: Duration = Duration::from_secs(15);

/// Text of ours that the server has yet to show in the conversation.
pub(super) struct Sent {
    /// The server repeats this with the message.
    mark: String,
    /// The turn that took it.
    turn: Option<String>,
    arrived: bool,
    /// Set once its receipt has said that it is queued.
    queued_as: Option<RequestId>,
}

impl Session {
    /// Starts a turn, in the collaboration `mode` if one is given.
    pub(super) async fn send(
        &self,
        prompt: &str,
        request: Option<&RequestId>,
        mode: Option<Value>,
    ) -> Result<Receipt, ControlError> {
        let starting = self.starting.lock().await;
        if self.state().thread.is_in_turn() {
            return Err(Refusal::Busy.into());
        }
        let (mark, mut params) = self.prepare(prompt, request)?;
        params["collaborationMode"] = json!(mode);
        let turn = self.start_turn(params).await;
        drop(starting);
        self.confirm(&mark, turn, request).await
    }

    /// The server refuses if that turn has ended, so a steer never starts one.
    pub(super) async fn steer(&self, prompt: &str, request: &RequestId) -> Result<Receipt, ControlError> {
        let turn = self.running_turn().await?;
        let (mark, mut params) = self.prepare(prompt, Some(request))?;
        params["expectedTurnId"] = json!(turn);
        let steered = self.link.call("turn/steer", params).await;
        self.confirm(&mark, steered.map(|_| turn), Some(request)).await
    }

    pub(super) async fn interrupt(&self) -> Result<Receipt, ControlError> {
        let turn = self.running_turn().await?;
        let params = json!({"threadId": self.state().thread.id, "turnId": turn});
        if let Err(failure) = self.link.call("turn/interrupt", params).await {
            return failure.verdict();
        }
        let ended = self.until(TIMEOUT, |thread| thread.finished_turns.contains(&turn)).await;
        Ok(if ended { Receipt::Delivered } else { Receipt::Unconfirmed })
    }

    pub(super) async fn start_turn(&self, params: Value) -> Result<String, Failure> {
        let thread = text(&params["threadId"]).to_owned();
        let started = self.link.call("turn/start", params).await?;
        let turn = text(&started["turn"]["id"]);
        self.turn_began(&thread, turn);
        Ok(turn.to_owned())
    }

    /// A turn that began before we joined the thread has to be looked up.
    async fn running_turn(&self) -> Result<String, Refusal> {
        let params = match &self.state().thread {
            Thread { turn: Some(turn), .. } => return Ok(turn.clone()),
            thread if thread.is_in_turn() => json!({"threadId": thread.id, "limit": 1}),
            _ => return Err(Refusal::NoActiveTurn),
        };
        let turns = self.link.call("thread/turns/list", params).await.map_err(|_| Refusal::NotConnected)?;
        let latest = &turns["data"][0];
        (latest["status"] == "inProgress").then(|| text(&latest["id"]).to_owned()).ok_or(Refusal::NoActiveTurn)
    }

    fn prepare(&self, prompt: &str, request: Option<&RequestId>) -> Result<(String, Value), ControlError> {
        let mark = random_uuid().map_err(std::io::Error::other)?;
        let thread = &mut self.state().thread;
        thread.unseen.extend(request.map(|request| (mark.clone(), request.clone())));
        thread.sent.push(Sent { mark: mark.clone(), turn: None, arrived: false, queued_as: None });
        let params =
            json!({"threadId": thread.id, "clientUserMessageId": mark, "input": [{"type": "text", "text": prompt}]});
        Ok((mark, params))
    }

    async fn confirm(
        &self,
        mark: &str,
        turn: Result<String, Failure>,
        request: Option<&RequestId>,
    ) -> Result<Receipt, ControlError> {
        if let Ok(turn) = &turn {
            let awaited = |thread: &Thread| thread.sent.iter().any(|sent| sent.mark == mark && !sent.arrived);
            self.until(TIMEOUT, |thread| !awaited(thread) || thread.finished_turns.contains(turn)).await;
        }
        let thread = &mut self.state().thread;
        let sent = thread.sent.extract_if(.., |sent| sent.mark == mark).next();
        match (sent, turn) {
            (Some(sent), _) if sent.arrived => Ok(Receipt::Delivered),
            (_, Err(failure)) => failure.verdict(),
            (Some(sent), Ok(turn)) if request.is_some() && !thread.finished_turns.contains(&turn) => {
                thread.sent.push(Sent { turn: Some(turn), queued_as: request.cloned(), ..sent });
                Ok(Receipt::Queued)
            }
            _ => Ok(Receipt::Unconfirmed),
        }
    }

    pub(super) fn delivered(&self, mark: &str) {
        self.change(|state| {
            for sent in &mut state.thread.sent {
                sent.arrived |= sent.mark == mark;
            }
        });
        self.settle(|sent| sent.arrived, Receipt::Delivered);
        let request = self.state().thread.unseen.remove(mark);
        if let Some(request) = &request {
            self.run.confirm_input(request);
        }
    }

    pub(super) fn give_up_on_inputs(&self, turn: &str) {
        self.settle(|sent| sent.turn.as_deref() == Some(turn), Receipt::Unconfirmed);
    }

    fn settle(&self, which: impl Fn(&Sent) -> bool, receipt: Receipt) {
        let settled: Vec<_> =
            self.state().thread.sent.extract_if(.., |sent| sent.queued_as.is_some() && which(sent)).collect();
        settled.iter().flat_map(|sent| &sent.queued_as).for_each(|request| self.run.settle_input(request, receipt));
    }
}
