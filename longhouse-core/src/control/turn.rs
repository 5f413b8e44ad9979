//! How a turn ended.

use serde::{Deserialize, Serialize};

use super::MAX_TEXT_BYTES;

const MAX_MESSAGE_BYTES: usize = 500;

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TurnOutcome {
    /// The provider said that it was done.
    Completed,
    /// It said that it had failed, or there is no evidence that it finished.
    Failed,
    /// Someone interrupted or terminated it.
    Interrupted,
}

/// Why a turn failed, as far as a script needs to tell whether to try again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureCause {
    /// A rate limit or a usage limit was reached.
    RateLimited,
    /// The model's server did not accept the login or the key.
    Unauthorized,
    /// The account has no credit.
    Billing,
    /// The conversation no longer fits the model's context window.
    ContextFull,
    /// The model's server refused the request as it was.
    BadRequest,
    /// The model's server failed, or is overloaded.
    ServerError,
    /// The model's server could not be reached.
    Network,
    /// The provider's process ended in the middle of the turn.
    ProcessEnded,
    /// Anything else.
    #[serde(other)]
    Other,
}

impl FailureCause {
    /// The cause that an HTTP status of the model's server stands for.
    pub fn of_status(status: u64) -> Self {
        match status {
            401 | 403 => Self::Unauthorized,
            402 => Self::Billing,
            408 => Self::Network,
            413 => Self::ContextFull,
            429 => Self::RateLimited,
            400..=499 => Self::BadRequest,
            500..=599 => Self::ServerError,
            _ => Self::Other,
        }
    }

    /// The cause that an error's text names, for a provider that gives nothing better.
    pub fn of_message(message: &str) -> Self {
        const PHRASES: &[(FailureCause, &[&str])] = &[
            (FailureCause::ContextFull, &["context window", "context length", "prompt is too long"]),
            (FailureCause::Billing, &["credit balance", "insufficient quota"]),
            (FailureCause::RateLimited, &["rate limit", "usage limit", "too many requests"]),
            (FailureCause::Unauthorized, &["unauthorized", "api key", "not logged in", "authentication"]),
            (FailureCause::ServerError, &["overloaded", "high demand", "internal server error"]),
            (FailureCause::Network, &["connection", "unable to connect", "timed out", "stream disconnected"]),
        ];
        let message = message.to_lowercase().replace('_', " ");
        if let Some((cause, _)) = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|it| message.contains(it))) {
            return *cause;
        }
        // A number is a status only at the start, or after a word that announces one.
        let words = || message.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let mut pairs = std::iter::once("status").chain(words()).zip(words());
        let status = pairs.find_map(|(before, word)| {
            let is_announced = matches!(before, "status" | "error" | "http" | "rejected");
            word.parse().ok().filter(|status| is_announced && (400..600).contains(status))
        });
        status.map_or(Self::Other, Self::of_status)
    }
}

/// The latest turn of a session that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LastTurn {
    /// How it ended.
    pub outcome: TurnOutcome,
    /// Why it failed.
    pub cause: Option<FailureCause>,
    /// The provider's words for that failure.
    pub message: Option<String>,
    /// The model's last message in a turn that completed. Beyond 64 KiB it is cut, and says so.
    pub reply: Option<String>,
}

impl LastTurn {
    /// A turn that the provider finished, with the model's last message if it had one.
    pub fn completed(reply: Option<&str>) -> Self {
        let reply = reply.filter(|reply| !reply.is_empty()).map(|reply| shortened(reply, MAX_TEXT_BYTES));
        Self { outcome: TurnOutcome::Completed, cause: None, message: None, reply }
    }

    /// A turn that failed, with the provider's words for why.
    pub fn failed(cause: FailureCause, message: &str) -> Self {
        let message = (!message.is_empty()).then(|| shortened(message, MAX_MESSAGE_BYTES));
        Self { outcome: TurnOutcome::Failed, cause: Some(cause), message, reply: None }
    }

    /// A turn that was stopped before its end.
    pub fn interrupted() -> Self {
        Self { outcome: TurnOutcome::Interrupted, cause: None, message: None, reply: None }
    }
}

fn shortened(text: &str, limit: usize) -> String {
    match text.split_at(text.floor_char_boundary(limit)) {
        (whole, "") => whole.to_owned(),
        (kept, cut) => format!("{kept}\n[{} more bytes are not shown]", cut.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::FailureCause::*;
    use super::*;

    #[test]
    fn a_message_names_its_cause_by_a_phrase_or_a_status() {
        for (message, cause) in [
            ("exceeded retry limit, last status: 429", RateLimited),
            ("API Error: 400 prompt is too long", ContextFull),
            ("API Error: 400 no such field", BadRequest),
            ("503 try later", ServerError),
            ("line 429 of the script is wrong", Other),
        ] {
            assert_eq!(FailureCause::of_message(message), cause, "{message}");
        }
    }
}
