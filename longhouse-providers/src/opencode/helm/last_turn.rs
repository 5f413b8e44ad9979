//! How a turn ended, as its last message tells it.

use longhouse_core::control::{FailureCause, LastTurn};
use serde_json::Value;

use crate::common::json::text;

/// `failure` is the last error that the server announced during the turn. It counts only if no answer
/// was finished, since OpenCode recovers from some, such as a full context window.
pub(super) fn from_message(message: &Value, failure: Option<LastTurn>) -> LastTurn {
    let info = &message["info"];
    if info["error"].is_object() {
        return from_error(&info["error"]);
    }
    // After a denied permission or an abort between two steps, the model was not asked again.
    if info["role"] != "assistant" || info["finish"].is_null() || info["finish"] == "tool-calls" {
        return failure.unwrap_or_else(LastTurn::interrupted);
    }
    let parts = message["parts"].as_array().into_iter().flatten();
    let texts: Vec<&str> = parts.filter(|part| part["type"] == "text").map(|part| text(&part["text"])).collect();
    LastTurn::completed(Some(&texts.join("\n")))
}

pub(super) fn from_error(error: &Value) -> LastTurn {
    let name = text(&error["name"]);
    // A stack trace may follow the first line.
    let message = error["data"]["message"].as_str().and_then(|message| message.lines().next()).unwrap_or(name);
    let cause = match (name, FailureCause::of_message(message), error["data"]["statusCode"].as_u64()) {
        ("MessageAbortedError", ..) => return LastTurn::interrupted(),
        ("ProviderAuthError", ..) => FailureCause::Unauthorized,
        ("ContextOverflowError", ..) => FailureCause::ContextFull,
        (_, FailureCause::Other, Some(status)) => FailureCause::of_status(status),
        (_, cause, _) => cause,
    };
    LastTurn::failed(cause, message)
}
