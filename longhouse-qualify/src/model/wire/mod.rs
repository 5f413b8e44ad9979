//! The four model APIs.

mod chat;
mod gemini;
mod messages;
mod responses;

use serde::Serialize;
use serde_json::{Value, json};

use super::usage::Usage;
use super::{Request, RequestMessage, Speaker, ToolCall};

/// How one API writes a conversation and a reply. The parts of a stream are server-sent events.
pub(super) trait Api: Sync {
    fn messages(&self, body: &Value) -> Vec<RequestMessage>;
    fn opening(&self, reply: &Reply) -> String;
    /// In this method and the next two, `reply` holds the blocks that came before `block`.
    fn block_start(&self, reply: &Reply, block: &Block) -> String;
    /// `piece` is the next part of [`Block::content`].
    fn block_delta(&self, reply: &Reply, block: &Block, piece: &str) -> String;
    fn block_end(&self, reply: &Reply, block: &Block) -> String;
    fn closing(&self, reply: &Reply) -> String;
    /// The reply for a client that wants no stream.
    fn whole(&self, reply: &Reply) -> Value;
    /// The body of a scripted failure.
    fn error(&self, status: u16, message: &str) -> Value {
        error(status, message)
    }
}

/// The API that a request speaks, and the options that one API has in its path and the others in the body.
pub(super) struct Route {
    pub(super) api: &'static dyn Api,
    pub(super) wants_stream: bool,
    model: Value,
}

impl Route {
    pub(super) fn of(path: &str, body: &Value) -> Option<Self> {
        let api: &dyn Api = match path {
            "/v1/messages" => &messages::Messages,
            "/v1/responses" => &responses::Responses,
            "/v1/chat/completions" => &chat::Chat,
            _ => return Self::of_gemini(path),
        };
        Some(Self { api, wants_stream: body["stream"] == true, model: body["model"].clone() })
    }

    fn of_gemini(path: &str) -> Option<Self> {
        let (model, method) = path.strip_prefix("/v1beta/models/")?.rsplit_once(':')?;
        let wants_stream = match method {
            "streamGenerateContent" => true,
            "generateContent" => false,
            _ => return None,
        };
        Some(Self { api: &gemini::Gemini, wants_stream, model: json!(model) })
    }
}

/// The answer to a request that only asks how many tokens its body has.
pub(super) fn token_count(path: &str, body: &[u8]) -> Option<Value> {
    let tokens = body.len() / 4;
    if path.ends_with("/count_tokens") {
        Some(json!({"input_tokens": tokens}))
    } else {
        path.ends_with(":countTokens").then(|| json!({"totalTokens": tokens}))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Block {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
}

impl Block {
    /// The text, or a call's input as JSON.
    pub(super) fn content(&self) -> String {
        match self {
            Self::Text(text) | Self::Reasoning(text) => text.clone(),
            Self::Call(call) => call.input_json(),
        }
    }
}

/// Stands for the opaque data that comes with reasoning: a signature, or its encrypted form.
const OPAQUE: &str = "c2NyaXB0ZWQ=";

pub(super) struct Reply {
    id: String,
    model: Value,
    /// In seconds since 1970.
    created: i64,
    calls_tool: bool,
    pub(super) usage: Usage,
    pub(super) blocks: Vec<Block>,
}

impl Reply {
    pub(super) fn new(request: &Request, route: &Route, id_stem: &str, usage: Usage, calls_tool: bool) -> Self {
        let id = format!("{id_stem}{:06}", request.number);
        let created = jiff::Timestamp::now().as_second();
        Self { id, model: route.model.clone(), created, calls_tool, usage, blocks: Vec::new() }
    }

    pub(super) fn id(&self, prefix: &str) -> String {
        format!("{prefix}_{}", self.id)
    }

    fn block_id(&self, prefix: &str, index: usize) -> String {
        format!("{}_{index}", self.id(prefix))
    }

    fn next_index(&self) -> usize {
        self.blocks.len()
    }
}

/// An error body that clients of Anthropic's and OpenAI's APIs understand.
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
    let tools = list(&body["tools"]).iter();
    let declared = tools.flat_map(|tool| tool.get("functionDeclarations").map_or(std::slice::from_ref(tool), list));
    declared.filter_map(name).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The messages in a content field, which is a string or a list of parts. It gives at least one.
fn content(role: Speaker, content: &Value) -> Vec<RequestMessage> {
    let message = |text: &Value| RequestMessage { role, text: text.as_str().unwrap_or_default().to_owned() };
    match list(content) {
        [] => vec![message(content)],
        // The Responses API may carry a subagent's task as `encrypted_content`.
        parts => parts.iter().map(|part| message(part.get("text").unwrap_or(&part["encrypted_content"]))).collect(),
    }
}

fn role_of(message: &Value) -> Speaker {
    match message["role"].as_str() {
        Some("system" | "developer") => Speaker::System,
        Some("assistant") => Speaker::Assistant,
        Some("tool") => Speaker::Tool,
        _ => Speaker::User,
    }
}

/// An event that is named after its `type`.
fn event(data: &Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}
