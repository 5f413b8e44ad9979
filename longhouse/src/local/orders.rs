//! A host's order, as the operation that it stands for.

use serde::Serialize;
use serde_json::Value;

use super::Local;
use crate::order::Order;
use crate::{Backend, CancelQueued, CheckResume, Inject, Launch, Result, Resume, SendText, Wait, WaitForTurn};

impl Local {
    /// Returns the operation's response as JSON. The caller has checked that the host may give this order.
    #[cfg_attr(not(feature = "remote"), expect(dead_code, reason = "only a link brings orders"))]
    pub(crate) fn carry_out(&self, order: Order) -> Result<Value> {
        match order {
            Order::Act { session, command, request } => json(self.act(session.as_str(), command, request)),
            Order::Answer { session, reply, wait, by, request } => {
                json(self.reply(session.as_str(), reply, wait, by, request))
            }
            Order::Enqueue { session, text, request } => {
                let send = SendText::new(session, text);
                json(self.send(SendText { queue: true, request_id: Some(request.to_string()), ..send }))
            }
            Order::CancelQueued { session, request } => {
                let request_id = request.map(|request| request.to_string());
                json(self.cancel_queued(CancelQueued { id: session.to_string(), request_id }))
            }
            Order::WaitForTurn { session, request, timeout } => json(self.wait_for_turn(WaitForTurn {
                id: session.to_string(),
                request_id: request.to_string(),
                timeout_ms: Some(timeout.as_millis() as u64),
            })),
            Order::Inject { session, text } => json(self.inject(Inject { id: session.to_string(), text })),
            Order::Wait { session, until, timeout } => {
                json(self.wait(Wait { id: session.to_string(), until, timeout_ms: Some(timeout.as_millis() as u64) }))
            }
            Order::Screen { session } => json(self.screen(crate::GetScreen::new(session))),
            Order::CheckResume { session } => json(self.check_resume(CheckResume::new(session))),
            Order::Resume { session } => json(self.resume(Resume::new(session))),
            Order::ResumeWithOptions { session, folder, args, accept_messages } => {
                json(self.resume(Resume { folder, args, accept_messages, ..Resume::new(session) }))
            }
            Order::ResumeFromElsewhere { session, folder, args, accept_messages } => {
                json(self.resume(Resume { folder: Some(folder), args, accept_messages, ..Resume::new(session) }))
            }
            Order::LaunchChoices => json(self.launch_choices(crate::GetLaunchChoices::default())),
            Order::ResumeAs { session, provider, folder, budget, args, accept_messages, request } => {
                let request_id = Some(request.to_string());
                let carry = crate::ResumeAs::new(session, provider.as_str());
                json(self.resume_as(crate::ResumeAs { folder, budget, args, accept_messages, request_id, ..carry }))
            }
            Order::Launch { provider, folder, args, request, accept_messages } => {
                let launch = Launch::new(provider.as_str(), folder);
                json(self.launch(Launch { args, accept_messages, request_id: Some(request.to_string()), ..launch }))
            }
            Order::Turn(turn) if turn.to_the_end => json(self.report_of_turn(&turn)),
            Order::Turn(turn) => json(self.session_of_turn(&turn)),
        }
    }
}

fn json(response: Result<impl Serialize>) -> Result<Value> {
    Ok(serde_json::to_value(response?)?)
}
