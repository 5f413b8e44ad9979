//! Plan approvals. The server asks for none: a turn in Plan mode proposes a plan and ends, and the UI
//! then shows a dialog of its own. To approve is to leave Plan mode and ask for the work.

use std::time::{Duration, Instant};

use longhouse_control::Key;
use longhouse_core::control::{Command, ControlError, Receipt, Refusal, Wait, WaitOutcome};
use serde_json::json;

use super::session::Session;

/// What the UI sends when the person approves.
const APPROVAL_PROMPT: &str = "Implement the plan.";

/// A choice in the dialog that has started no turn after this long was "No".
const VERDICT_DELAY: Duration = Duration::from_secs(3);

/// How long the UI gets to open its dialog, and to close it.
const DRAW_DELAY: Duration = Duration::from_millis(300);

pub(super) struct Plan {
    wait: String,
    dialog: Dialog,
}

#[derive(Clone, Copy)]
enum Dialog {
    Absent,
    OpenedAt(Instant),
    ClosedAt(Instant),
}

impl Plan {
    pub(super) fn mark_dialog_closed(&mut self) {
        self.dialog = Dialog::Absent;
    }
}

impl Session {
    pub(super) fn offer_plan(&self, turn: &str, plan: &str) {
        let wait = Wait::plan(format!("plan-{turn}"), plan);
        self.change(|state| {
            let dialog = if state.terminal.is_some() { Dialog::OpenedAt(Instant::now()) } else { Dialog::Absent };
            state.thread.plan = Some(Plan { wait: wait.id.clone(), dialog });
        });
        self.run.open_wait(wait);
    }

    pub(super) fn is_plan(&self, wait: Option<&str>) -> bool {
        self.state().thread.plan.as_ref().is_some_and(|plan| Some(plan.wait.as_str()) == wait)
    }

    /// Declining sends the server nothing, so only the person's keys show it.
    pub(super) fn pressed(&self, key: Key) {
        if let Some(Plan { dialog: dialog @ Dialog::OpenedAt(_), .. }) = &mut self.state().thread.plan
            && matches!(key, Key::Enter | Key::Escape | Key::Ctrl('c') | Key::Char('1'..='3'))
        {
            *dialog = Dialog::ClosedAt(Instant::now());
        }
    }

    pub(super) fn review_plan(&self) {
        let declined = |plan: &mut Plan| matches!(plan.dialog, Dialog::ClosedAt(at) if at.elapsed() > VERDICT_DELAY);
        let plan = self.state().thread.plan.take_if(declined);
        if let Some(plan) = plan {
            self.run.close_wait(&plan.wait, WaitOutcome::Rejected);
        }
    }

    /// A new turn settles the plan: outside Plan mode it is carried out, and inside it is revised.
    pub(super) fn close_plan_for_new_turn(&self) {
        let (plan, is_planning) = self.change(|state| (state.thread.plan.take(), state.thread.mode["mode"] == "plan"));
        let outcome = if is_planning { WaitOutcome::Rejected } else { WaitOutcome::Resolved };
        if let Some(plan) = plan {
            self.run.close_wait(&plan.wait, outcome);
        }
    }

    pub(super) async fn decide_plan(&self, command: Command) -> Result<Receipt, ControlError> {
        self.dismiss_dialog().await?;
        match command {
            Command::Allow { .. } => {
                let settings = {
                    let thread = &self.state().thread;
                    json!({"model": thread.mode["settings"]["model"], "reasoning_effort": thread.usual_effort})
                };
                self.send(APPROVAL_PROMPT, None, Some(json!({"mode": "default", "settings": settings}))).await
            }
            Command::Deny { reason: Some(reason), .. } => self.send(&reason, None, None).await,
            _ => match self.change(|state| state.thread.plan.take()) {
                Some(_) => Ok(Receipt::Delivered),
                None => Err(Refusal::NotPending.into()),
            },
        }
    }

    /// In 0.177.3 the dialog outlasts another client's turn, and Enter would then run the plan again.
    async fn dismiss_dialog(&self) -> Result<(), ControlError> {
        let terminal = self.state().terminal.clone();
        let Some(terminal) = terminal else { return Ok(()) };
        let mut keyboard = terminal.keyboard().await;
        let dialog = self.state().thread.plan.as_ref().map(|plan| plan.dialog);
        match dialog {
            Some(Dialog::Absent) => Ok(()),
            Some(Dialog::ClosedAt(_)) | None => Err(Refusal::NotPending.into()),
            Some(Dialog::OpenedAt(at)) => {
                tokio::time::sleep(DRAW_DELAY.saturating_sub(at.elapsed())).await;
                keyboard.write(b"\x1b").await?;
                if let Some(plan) = &mut self.state().thread.plan {
                    plan.mark_dialog_closed();
                }
                tokio::time::sleep(DRAW_DELAY).await;
                Ok(())
            }
        }
    }
}
