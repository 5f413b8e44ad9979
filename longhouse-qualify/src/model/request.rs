//! A request, in the same terms for every API.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

/// One request that the model received.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Its place among all requests, from 0.
    pub number: usize,
    /// Whether the CLI made it for itself, as for a title. Scripts ignore such requests.
    pub own: bool,
    /// Its headers, with names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The system prompt and the conversation, oldest first.
    pub messages: Arc<[RequestMessage]>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The whole body.
    pub body: Arc<Value>,
    /// The state of its response.
    pub outcome: RequestOutcome,
}

/// One block of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RequestMessage {
    /// Where it came from.
    pub role: Speaker,
    /// Its text, which is empty for a tool call or an image.
    pub text: String,
}

/// Where a [`RequestMessage`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Speaker {
    /// The CLI's instructions.
    System,
    /// A prompt, or context that the CLI sends as one.
    User,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
}

/// Whether a response is still open, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RequestOutcome {
    /// It is being sent, or held.
    Open,
    /// It was played to its end.
    Complete,
    /// The script failed it with this HTTP status.
    Failed(u16),
    /// The client hung up first.
    Dropped,
}

impl Request {
    /// All that follows the model's last response: prompts, context and tool results.
    pub fn new_input(&self) -> &[RequestMessage] {
        let last_response = self.messages.iter().rposition(|message| message.role == Speaker::Assistant);
        &self.messages[last_response.map_or(0, |index| index + 1)..]
    }

    /// Whether this is part of a turn, and has `text` in its new input.
    pub fn brings(&self, text: &str) -> bool {
        !self.own && self.new_input().iter().any(|message| message.text.contains(text))
    }

    /// Whether `text` is anywhere in the conversation, as it is when a turn sees an earlier one.
    pub fn mentions(&self, text: &str) -> bool {
        self.messages.iter().any(|message| message.text.contains(text))
    }

    /// Whether a tool of this name is on offer.
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }
}
