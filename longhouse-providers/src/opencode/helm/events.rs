//! The server's events, as far as they bear on control. Any other is skipped.

use longhouse_core::NativeId;
use serde::Deserialize;
use serde_json::Value;

use super::waits::{Permission, Questions};

#[derive(Debug, Deserialize)]
#[serde(tag = "type", content = "properties")]
pub(super) enum Event {
    #[serde(rename = "server.connected")]
    Connected {},
    #[serde(rename = "session.status")]
    SessionStatus(InSession<StatusChange>),
    #[serde(rename = "session.error")]
    Failed(InSession<Failure>),
    #[serde(rename = "message.updated")]
    Message { info: InSession<Message> },
    #[serde(rename = "message.part.updated")]
    Tool { part: InSession<ToolPart> },
    #[serde(rename = "permission.asked")]
    Permission(InSession<Permission>),
    #[serde(rename = "question.asked")]
    Questions(InSession<Questions>),
    #[serde(rename = "permission.replied", alias = "question.replied")]
    Replied(Reply),
    #[serde(rename = "question.rejected")]
    Dismissed(Reply),
}

/// A payload, and the session that it belongs to.
#[derive(Debug, Deserialize)]
pub(super) struct InSession<T> {
    #[serde(rename = "sessionID")]
    pub(super) session: NativeId,
    #[serde(flatten)]
    pub(super) payload: T,
}

#[derive(Debug, Deserialize)]
pub(super) struct StatusChange {
    pub(super) status: SessionStatus,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum SessionStatus {
    Idle,
    /// The model failed, and will be asked again.
    Retry {
        message: String,
    },
    #[serde(other)]
    Busy,
}

#[derive(Debug, Deserialize)]
pub(super) struct Failure {
    pub(super) error: Value,
}

#[derive(Debug, Deserialize)]
pub(super) struct Message {
    pub(super) id: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct ToolPart {
    pub(super) id: String,
    pub(super) state: ToolState,
}

#[derive(Debug, Deserialize)]
pub(super) struct ToolState {
    pub(super) status: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Reply {
    #[serde(rename = "requestID")]
    pub(super) request: String,
    pub(super) reply: Option<String>,
}
