//! Permissions, questions and plans. Each holds its `PermissionRequest` hook until we answer, while
//! the terminal shows its own dialog; the first answer wins.

mod always;
mod describe;

use std::time::{Duration, Instant};

use longhouse_control::{Run, random_uuid};
use longhouse_core::control::{
    Command, ControlError, Expiry, Phase, Question, Receipt, Refusal, Wait, WaitKind, WaitOutcome,
};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use self::always::Offer;
pub(super) use self::describe::describe;
use super::hooks::Payload;
use super::session::{Session, State};

pub(super) const QUESTION_TOOL: &str = "AskUserQuestion";
pub(super) const PLAN_TOOL: &str = "ExitPlanMode";

const TIMEOUT: Duration = Duration::from_secs(10);

/// After a denial at the terminal the hook is killed, and after an allow it is left running. This
/// is how long the first takes to show.
const VERDICT_DELAY: Duration = Duration::from_millis(300);

pub(super) struct Pause {
    pub(super) call: Option<String>,
    wait: Wait,
    input: Value,
    /// The permission updates that allowing it always makes.
    updates: Vec<Value>,
    /// `None` once the hook has returned, leaving the pause to the dialog.
    reply: Option<oneshot::Sender<Value>>,
    dialog: Dialog,
}

#[derive(Clone, Copy)]
enum Dialog {
    /// A background subagent's shows only once the hook returns.
    Withheld,
    NotSeen,
    Open,
    ClosedAt(Instant),
}

impl State {
    pub(super) fn close_pause(&mut self, run: &Run, which: impl Fn(&Pause) -> bool, outcome: WaitOutcome) {
        self.pauses.extract_if(.., |pause| which(pause)).for_each(|pause| run.close_wait(&pause.wait.id, outcome));
    }

    /// Releases the hooks that keep a dialog from showing at the terminal. Each wait is replaced by one that
    /// can be answered only there.
    pub(super) fn reveal_pauses(&mut self, run: &Run) {
        for pause in self.pauses.iter_mut().filter(|pause| matches!(pause.dialog, Dialog::Withheld)) {
            pause.reply = None;
            pause.dialog = Dialog::NotSeen;
            run.close_wait(&pause.wait.id, WaitOutcome::Expired(Expiry::Superseded));
            pause.wait.id.push_str("-shown");
            pause.wait.answerable = false;
            run.open_wait(pause.wait.clone());
        }
    }

    /// Closes the pauses that were answered at the terminal, given the registry's phase.
    pub(super) fn review_pauses(&mut self, run: &Run, phase: Phase) {
        for pause in &mut self.pauses {
            pause.dialog = match (pause.dialog, phase) {
                (Dialog::Withheld, Phase::Blocked) => Dialog::Withheld,
                (_, Phase::Blocked) => Dialog::Open,
                (Dialog::Open, Phase::Thinking) | (Dialog::Open | Dialog::NotSeen | Dialog::Withheld, Phase::Idle) => {
                    Dialog::ClosedAt(Instant::now())
                }
                (dialog, _) => dialog,
            };
        }
        self.close_pause(
            run,
            |pause| pause.reply.as_ref().is_some_and(oneshot::Sender::is_closed),
            WaitOutcome::Rejected,
        );
        let closed = |pause: &Pause| matches!(pause.dialog, Dialog::ClosedAt(at) if at.elapsed() >= VERDICT_DELAY);
        self.close_pause(run, closed, if phase == Phase::Idle { WaitOutcome::Rejected } else { WaitOutcome::Resolved });
    }
}

impl Session {
    /// Opens a wait, and returns the hook's output once it is answered here.
    pub(super) async fn hold(&self, request: Payload) -> Option<String> {
        let mut wait = describe(random_uuid().ok()?, &request.tool_name, &request.tool_input, request.cwd.as_deref());
        wait.answerable = request.agent_id.is_none() || !self.terminal.is_attached();
        let can_be_always = wait.kind == WaitKind::Permission && wait.answerable;
        let Offer { phrases, updates } =
            if can_be_always { Offer::new(&request.permission_suggestions) } else { Offer::default() };
        wait.always = phrases;
        let dialog = if request.agent_id.is_some() && wait.answerable { Dialog::Withheld } else { Dialog::NotSeen };
        let (reply, decision) = oneshot::channel();
        {
            let mut state = self.state();
            let call = state.call_for(&request);
            let reply = wait.answerable.then_some(reply);
            state.pauses.push(Pause { call, wait: wait.clone(), input: request.tool_input, updates, reply, dialog });
        }
        self.run.open_wait(wait);
        self.refresh();
        let decision = decision.await.ok()?;
        Some(json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}).to_string())
    }

    pub(super) async fn answer(&self, command: &Command) -> Result<Receipt, ControlError> {
        self.refresh();
        let pause = {
            let pauses = &mut self.state().pauses;
            let open =
                |pause: &Pause| Some(&*pause.wait.id) == command.wait() && !matches!(pause.dialog, Dialog::ClosedAt(_));
            pauses.remove(pauses.iter().position(open).ok_or(Refusal::NotPending)?)
        };
        if pause
            .reply
            .is_none_or(|reply| reply.send(decide(command, &pause.wait, pause.input, &pause.updates)).is_err())
        {
            self.run.close_wait(&pause.wait.id, WaitOutcome::Expired(Expiry::ProviderContinued));
            return Err(Refusal::NotPending.into());
        }
        // The hook prints the decision once this task yields.
        tokio::time::sleep(Duration::from_millis(20)).await;
        let finished =
            |state: &State| pause.call.as_ref().is_some_and(|id| state.calls.iter().all(|call| call.id != *id));
        let asks_again = |state: &State| !state.pauses.is_empty();
        let went_on = |phase, state: &State| {
            !matches!(phase, Phase::Blocked | Phase::Unknown) || finished(state) || asks_again(state)
        };
        Ok(if self.until(TIMEOUT, went_on).await { Receipt::Delivered } else { Receipt::Unconfirmed })
    }
}

fn decide(command: &Command, wait: &Wait, mut input: Value, updates: &[Value]) -> Value {
    match command {
        Command::Answer { answers, .. } => {
            // Its own dialog joins several picks in this way.
            let keyed = |(asked, answer): (&Question, &String)| (asked.text.clone(), asked.picks(answer).join(", "));
            input["answers"] = wait.questions.iter().zip(answers).map(keyed).collect();
        }
        // In 2.1.358 a plan's dialog stays open after an allow that has no `updatedInput`.
        Command::Allow { .. } if wait.kind == WaitKind::PlanApproval => {}
        // With one, the input is checked afresh, and an `ask` rule keeps a permission's dialog open.
        Command::Allow { .. } => return json!({"behavior": "allow"}),
        Command::AllowAlways { .. } => return json!({"behavior": "allow", "updatedPermissions": updates}),
        Command::Deny { reason: Some(reason), .. } => return json!({"behavior": "deny", "message": reason}),
        _ => return json!({"behavior": "deny", "message": "The user declined this."}),
    }
    json!({"behavior": "allow", "updatedInput": input})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_question_is_shown_and_answered_under_its_own_text() {
        let options = json!([{"label": "A", "description": "The first"}, {"label": "B"}]);
        let asked = |question, several| json!({"question": question, "multiSelect": several, "options": options});
        let input = json!({"questions": [asked("Colour?", false), asked("Sizes?", true)]});
        let wait = describe("w".into(), QUESTION_TOOL, &input, None);
        assert_eq!(wait.prompt, "Colour?\nSizes?");
        assert_eq!([&wait.options, &wait.questions[0].descriptions], [&["A", "B"], &["The first", ""]]);
        let answer = Command::Answer { wait: "w".into(), answers: vec!["Teal".into(), "A\nB".into()] };
        assert_eq!(
            decide(&answer, &wait, input, &[])["updatedInput"]["answers"],
            json!({"Colour?": "Teal", "Sizes?": "A, B"})
        );
    }
}
