//! What sessions are doing, and commands to them.

use std::time::Duration;

use jiff::Timestamp;
use longhouse_control::{Acted, Until};
use longhouse_core::SessionId;
use longhouse_core::control::Receipt;
use longhouse_core::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Filters;
use super::operation::{new_from_id, session_requests};
use crate::Error;

/// The longest that one request waits. A host does not notice until then that its client has gone.
pub const LONGEST_WAIT: Duration = Duration::from_secs(30);

session_requests! {
    /// Asks what a session is doing.
    GetStatus,
    /// Asks what a session's terminal UI shows. It is refused if the session has none open.
    GetScreen,
    /// Closes a session, and dismisses its durable questions.
    Close,
    /// Opens a closed session again.
    Reopen,
    /// Asks for a session's durable questions.
    ListQuestions,
}

new_from_id!(CancelQueued, Interrupt, Terminate, Answer);

/// Asks for the sessions that wait, run or ran lately; 50 by default, and at most 200.
///
/// If the archive has failed, it gives the runs that Longhouse has on record, each with the failure as its note.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Wall {
    /// Which ones.
    #[serde(flatten)]
    pub filters: Filters,
}

/// What a terminal UI shows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Screen {
    /// Its rows, as plain text with no escape sequence. It is untrusted and unmasked.
    pub text: String,
}

/// Waits for a session. [`Longhouse::wait_until`](crate::Longhouse::wait_until) has no limit on the time.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    /// The session.
    pub id: String,
    /// What to wait for. With several, the first to come.
    #[serde(default)]
    pub until: Vec<Until>,
    /// How long to wait: at most 30000, which is the default.
    pub timeout_ms: Option<u64>,
}

/// Starts a turn in a session that is idle.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SendText {
    /// The session.
    pub id: String,
    /// The prompt, of at most 64 KiB.
    pub text: String,
    /// Hold it until the session is idle, and then send it once. The receipt is `queued`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub queue: bool,
    /// A name for this command. A repeat under it gets the first receipt, and does nothing.
    pub request_id: Option<String>,
}

impl SendText {
    /// This prompt, for this session.
    pub fn new(id: impl ToString, text: impl Into<String>) -> Self {
        Self { id: id.to_string(), text: text.into(), ..Self::default() }
    }
}

/// Waits for the end of the turn that a send starts, even if that is still queued. The latest 16 are on record.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct WaitForTurn {
    /// The session.
    pub id: String,
    /// The request id in the send's receipt.
    pub request_id: String,
    /// How long to wait: at most 30000, which is the default.
    pub timeout_ms: Option<u64>,
}

/// Takes messages out of a session's queue. None of them is sent afterwards.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CancelQueued {
    /// The session.
    pub id: String,
    /// The request id of one message; by default, all.
    // It is left out, because `Remote` takes a null for a command that has no name yet, and gives it one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
}

/// Adds to the turn that a session is running.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Steer {
    /// The session.
    pub id: String,
    /// At most 64 KiB.
    pub text: String,
    /// A name for this command. A repeat under it gets the first receipt, and does nothing.
    pub request_id: Option<String>,
}

/// Stops the turn that a session is running.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Interrupt {
    /// The session.
    pub id: String,
    /// A name for this command. A repeat under it gets the first receipt, and does nothing.
    pub request_id: Option<String>,
}

/// Ends a session's processes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Terminate {
    /// The session.
    pub id: String,
    /// A name for this command. A repeat under it gets the first receipt, and does nothing.
    pub request_id: Option<String>,
}

/// Ends several sessions at once. Give either `sessions` or `all`. If an id names no session, none is ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TerminateMany {
    /// Their ids.
    #[serde(default)]
    pub sessions: Vec<String>,
    /// Every session that Longhouse runs, hidden ones too. On a host, that covers its linked machines.
    #[serde(default)]
    pub all: bool,
    /// A name for this command. A repeat under it does nothing to a session that it has ended.
    pub request_id: Option<String>,
}

/// What became of one session of a [`TerminateMany`]. It has either a receipt or an error.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Termination {
    /// The session.
    pub id: SessionId,
    /// The receipt.
    #[serde(flatten)]
    pub receipt: Option<Acted>,
    /// Why it was not ended.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "crate::error::nested")]
    #[schemars(with = "Option<crate::error::nested::NestedError>")]
    pub error: Option<Error>,
}

/// Resolves what a session waits for. Give either `allow` or `answers`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    /// The session.
    pub id: String,
    /// The wait's id; by default, the only one that is pending.
    pub wait: Option<String>,
    /// Grants or refuses a permission or a plan. False also dismisses a question.
    pub allow: Option<bool>,
    /// With `allow`: also grant all that the wait's `always` lists, until the run ends.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub always: bool,
    /// What to tell the model with a refusal, where the provider can.
    pub reason: Option<String>,
    /// One answer for each question. Where several options may be picked, one on each line.
    pub answers: Option<Vec<String>>,
    /// Who answers, to be told to whoever answers too late. A host puts the name of the caller's token here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// A name for this command. A repeat under it gets the first receipt, and does nothing.
    pub request_id: Option<String>,
}

/// Adds context to a session's history. It is refused during a turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Inject {
    /// The session.
    pub id: String,
    /// At most 1 MiB.
    pub text: String,
}

/// What became of injected context.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Injected {
    /// Whether the provider confirmed it.
    pub state: Receipt,
}

/// Opens a durable question, which outlives any run. It is answered like any other wait.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Ask {
    /// The session.
    pub id: String,
    /// What is asked.
    pub prompt: String,
    /// The answers that it suggests.
    #[serde(default)]
    pub options: Vec<String>,
    /// Names it for ever, so that asking again gives the same question.
    pub request_key: Option<String>,
    /// When it expires.
    #[schemars(with = "Option<DateTime>")]
    pub deadline: Option<Timestamp>,
}
