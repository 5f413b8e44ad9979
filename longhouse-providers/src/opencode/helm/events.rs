//! The server's events, as far as they bear on control. Any other is skipped.

use longhouse_core::NativeId;
use longhouse_core::control::{Question, Wait};
use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Deserialize)]
#[serde(tag = "type", content = "properties")]
pub(super) enum Event {
    #[serde(rename = "server.connected")]
    Connected {},
    #[serde(rename = "session.status")]
    Status(Of<StatusChange>),
    #[serde(rename = "session.error")]
    Failed(Of<Failure>),
    #[serde(rename = "message.updated")]
    Message { info: Of<Message> },
    #[serde(rename = "message.part.updated")]
    Tool { part: Of<ToolPart> },
    #[serde(rename = "permission.asked")]
    Permission(Of<Permission>),
    #[serde(rename = "question.asked")]
    Questions(Of<Questions>),
    #[serde(rename = "permission.replied", alias = "question.replied")]
    Replied(Reply),
    #[serde(rename = "question.rejected")]
    Dismissed(Reply),
}

/// Something of one session's.
#[derive(Debug, Deserialize)]
pub(super) struct Of<T> {
    #[serde(rename = "sessionID")]
    pub(super) session: NativeId,
    #[serde(flatten)]
    pub(super) it: T,
}

#[derive(Debug, Deserialize)]
pub(super) struct StatusChange {
    pub(super) status: Status,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Status {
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
    error: Value,
}

impl Failure {
    /// Its first line, since a stack trace may follow. An abort is no failure.
    pub(super) fn message(&self) -> Option<String> {
        let name = self.error["name"].as_str().filter(|name| *name != "MessageAbortedError")?;
        self.error["data"]["message"].as_str().unwrap_or(name).lines().next().map(str::to_owned)
    }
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
pub(super) struct Permission {
    pub(super) id: String,
    permission: String,
    #[serde(default)]
    patterns: Vec<String>,
    #[serde(default)]
    metadata: Value,
}

impl From<Permission> for Wait {
    /// The patterns of a shell call are its separate commands. What is shown is the whole line.
    fn from(Permission { id, permission, patterns, metadata }: Permission) -> Self {
        let command = metadata["command"].as_str().filter(|_| permission == "bash");
        let mut shown = command.map_or_else(|| patterns.join("\n"), str::to_owned);
        if let Some(diff) = metadata["diff"].as_str() {
            shown = format!("{shown}\n{diff}");
        }
        Self::permission(id, permission, shown)
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Questions {
    id: String,
    questions: Vec<Asked>,
}

#[derive(Debug, Deserialize)]
struct Asked {
    question: String,
    #[serde(default)]
    options: Vec<Labelled>,
}

#[derive(Debug, Deserialize)]
struct Labelled {
    label: String,
}

impl From<Questions> for Wait {
    fn from(Questions { id, questions }: Questions) -> Self {
        let question =
            |asked: Asked| Question::new(asked.question, asked.options.into_iter().map(|o| o.label).collect());
        Self::questions(id, questions.into_iter().map(question).collect())
    }
}

#[derive(Debug, Deserialize)]
pub(super) struct Reply {
    #[serde(rename = "requestID")]
    pub(super) request: String,
    pub(super) reply: Option<String>,
}
