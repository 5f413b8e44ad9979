//! How a turn ended, by the server's `turn/completed`.

use longhouse_core::control::{FailureCause, LastTurn};
use serde_json::Value;

use crate::common::json::text;

/// `reply` is the model's last message in that turn.
pub(super) fn of(turn: &Value, reply: Option<&str>) -> LastTurn {
    match text(&turn["status"]) {
        "completed" => LastTurn::completed(reply),
        "interrupted" => LastTurn::interrupted(),
        _ => LastTurn::failed(cause(&turn["error"]), text(&turn["error"]["message"])),
    }
}

/// `codexErrorInfo` is a word, or an object whose one field holds the HTTP status, if there was one.
fn cause(error: &Value) -> FailureCause {
    let info = &error["codexErrorInfo"];
    let status = info.as_object().and_then(|kinds| kinds.values().find_map(|kind| kind["httpStatusCode"].as_u64()));
    match (text(info), status) {
        ("contextWindowExceeded", _) => FailureCause::ContextFull,
        ("usageLimitExceeded" | "rateLimitExceeded", _) => FailureCause::RateLimited,
        ("unauthorized", _) => FailureCause::Unauthorized,
        ("badRequest", _) => FailureCause::BadRequest,
        ("serverOverloaded" | "internalServerError", _) => FailureCause::ServerError,
        (_, Some(status)) => FailureCause::of_status(status),
        _ => FailureCause::of_message(text(&error["message"])),
    }
}
