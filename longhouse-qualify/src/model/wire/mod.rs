//! The three model APIs.

mod chat;
mod messages;
mod responses;

use serde_json::{Value, json};

use super::{Message, Request, Role, ToolCall};

/// How one API writes a conversation and a reply. The parts of a stream are server-sent events.
pub(super) trait Api: Sync {
    fn messages(&self, body: &Value) -> Vec<Message>;
    fn opening(&self, reply: &Reply) -> String;
    fn block(&self, reply: &Reply, index: usize, block: &Block) -> String;
    fn closing(&self, reply: &Reply) -> String;
    /// The reply for a client that wants no stream.
    fn whole(&self, reply: &Reply) -> Value;
}

pub(super) fn api_at(path: &str) -> Option<&'static dyn Api> {
    match path {
        "/v1/messages" => Some(&messages::Messages),
        "/v1/responses" => Some(&responses::Responses),
        "/v1/chat/completions" => Some(&chat::Chat),
        _ => None,
    }
}

pub(super) enum Block {
    Text(String),
    Call(ToolCall),
}

pub(super) struct Reply {
    number: usize,
    model: Value,
    calls_tool: bool,
    pub(super) blocks: Vec<Block>,
}

impl Reply {
    pub(super) fn new(request: &Request, calls_tool: bool) -> Self {
        Self { number: request.number, model: request.body["model"].clone(), calls_tool, blocks: Vec::new() }
    }

    fn id(&self, prefix: &str) -> String {
        format!("{prefix}_scripted{:06}", self.number)
    }

    fn block_id(&self, prefix: &str, index: usize) -> String {
        format!("{}_{index}", self.id(prefix))
    }

    // Usage differs for each response, so that one counted twice or not at all shows in a total.
    fn input_tokens(&self) -> usize {
        1000 + 10 * self.number
    }

    fn output_tokens(&self) -> usize {
        20 + self.number
    }
}

/// An error body that clients of all three APIs understand.
pub(super) fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}

pub(super) fn tool_names(body: &Value) -> Vec<String> {
    let name = |tool: &Value| tool["name"].as_str().or(tool["function"]["name"].as_str()).map(str::to_owned);
    list(&body["tools"]).iter().filter_map(name).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The messages in a content field, which is a string or a list of parts. There is always one.
fn content(role: Role, content: &Value) -> Vec<Message> {
    let message = |text: &Value| Message { role, text: text.as_str().unwrap_or_default().to_owned() };
    match list(content) {
        [] => vec![message(content)],
        parts => parts.iter().map(|part| message(&part["text"])).collect(),
    }
}

fn role_of(message: &Value) -> Role {
    match message["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("assistant") => Role::Assistant,
        Some("tool") => Role::Tool,
        _ => Role::User,
    }
}

/// An event that is named after its `type`.
fn event(data: &Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}
