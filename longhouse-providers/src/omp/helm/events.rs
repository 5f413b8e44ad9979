//! What omp's events say of its turn.

use jiff::{SignedDuration, Timestamp};
use longhouse_core::control::{Expiry, FailureCause, LastTurn, Question, Wait, WaitOutcome};
use serde_json::Value;

use super::session::Session;
use crate::common::json::{list, text};

impl Session {
    pub(super) fn handle_event(&self, event: &Value) {
        let mut state = self.state();
        match text(&event["type"]) {
            "agent_start" => {
                state.in_turn = true;
                state.between_attempts = false;
            }
            // With jobs running this is not `isTerminal`, yet omp takes a prompt.
            "agent_end" => {
                state.in_turn = false;
                state.is_identified = false;
                state.tools.clear();
            }
            "auto_compaction_start" | "auto_retry_start" => state.between_attempts = true,
            "auto_compaction_end" | "auto_retry_end" => state.between_attempts = false,
            "tool_execution_start" => {
                state.tools.insert(text(&event["toolCallId"]).into());
            }
            "tool_execution_end" => {
                state.tools.remove(text(&event["toolCallId"]));
            }
            "message_end" if event["message"]["role"] == "assistant" => {
                state.outcome = Some(outcome(&event["message"]))
            }
            "message_end" if event["message"]["role"] == "user" => {
                if let Some(sender) = state.sending.take() {
                    sender.send(Ok(())).ok();
                }
            }
            // A prompt is acknowledged at once, and may be refused by a second response.
            "response" if event["command"] == "prompt" && event["success"] == false => {
                if let Some(sender) = state.sending.take() {
                    sender.send(Err(text(&event["error"]).into())).ok();
                }
            }
            "command_output" => return state.command_output = Some(text(&event["text"]).into()),
            "extension_ui_request" if event["method"] == "cancel" => {
                for dialog in state.dialogs.extract_if(.., |dialog| event["targetId"] == *dialog.id) {
                    self.run.close_wait(&dialog.id, WaitOutcome::Expired(Expiry::ProviderContinued));
                }
            }
            "extension_ui_request" => {
                let Some(wait) = dialog(event) else { return };
                state.dialogs.push(wait.clone());
                self.run.open_wait(wait);
            }
            _ => return,
        }
        self.run.changed();
    }
}

/// How a turn ends if this message of the model's is its last.
fn outcome(message: &Value) -> LastTurn {
    match text(&message["stopReason"]) {
        "aborted" | "toolUse" => LastTurn::interrupted(),
        "error" => {
            let error = text(&message["errorMessage"]);
            let cause = message["errorStatus"].as_u64().map(FailureCause::of_status);
            LastTurn::failed(cause.unwrap_or_else(|| FailureCause::of_message(error)), error)
        }
        _ => {
            let texts: Vec<_> = list(&message["content"]).iter().filter_map(|block| block["text"].as_str()).collect();
            LastTurn::completed(Some(&texts.join("\n")))
        }
    }
}

/// The wait that a request opens, unless it only draws something.
fn dialog(request: &Value) -> Option<Wait> {
    if !matches!(text(&request["method"]), "select" | "confirm" | "input" | "editor") {
        return None;
    }
    let id = text(&request["id"]);
    let title = text(&request["title"]);
    let options = list(&request["options"]).iter().map(|option| text(option).to_owned());
    let mut wait = match title.strip_prefix("Allow tool: ") {
        Some(rest) => Wait::permission(id, rest.lines().next().unwrap_or_default(), title),
        None => Wait::questions(id, vec![Question::new(title, options.collect())]),
    };
    wait.answerable = false;
    let timeout = request["timeout"].as_i64().map(SignedDuration::from_millis);
    wait.deadline = timeout.and_then(|timeout| Timestamp::now().checked_add(timeout).ok());
    Some(wait)
}
