//! Google's Gemini API.

use serde_json::{Value, json};

use super::{Api, Block, OPAQUE, Reply, RequestMessage, Speaker, content, list};

pub(super) struct Gemini;

impl Api for Gemini {
    fn messages(&self, body: &Value) -> Vec<RequestMessage> {
        let instruction = &body["systemInstruction"];
        let mut messages = content(Speaker::System, instruction.get("parts").unwrap_or(instruction));
        for message in list(&body["contents"]) {
            let role = if message["role"] == "model" { Speaker::Assistant } else { Speaker::User };
            for part in list(&message["parts"]) {
                messages.extend(match part.get("functionResponse") {
                    Some(result) => content(Speaker::Tool, &result_text(&result["response"])),
                    None => content(role, &part["text"]),
                });
            }
        }
        messages
    }

    fn opening(&self, _: &Reply) -> String {
        String::new()
    }

    fn block_start(&self, _: &Reply, _: &Block) -> String {
        String::new()
    }

    fn block_delta(&self, reply: &Reply, block: &Block, piece: &str) -> String {
        format!("data: {}\n\n", response(reply, &[part(reply, reply.next_index(), block, piece)]))
    }

    fn block_end(&self, _: &Reply, _: &Block) -> String {
        String::new()
    }

    fn closing(&self, reply: &Reply) -> String {
        format!("data: {}\n\n", last_response(reply, &[json!({"text": ""})]))
    }

    fn whole(&self, reply: &Reply) -> Value {
        let blocks = reply.blocks.iter().enumerate();
        let parts: Vec<_> = blocks.map(|(index, block)| part(reply, index, block, &block.content())).collect();
        last_response(reply, &parts)
    }

    fn error(&self, status: u16, message: &str) -> Value {
        let name = match status {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        json!({"error": {"code": status, "message": message, "status": name}})
    }
}

/// A tool's response is any object. By convention its text is in `output` or `error`.
fn result_text(response: &Value) -> Value {
    let text = response["output"].as_str().or(response["error"].as_str());
    text.map_or_else(|| response.to_string(), str::to_owned).into()
}

/// A call is always sent whole, so it ignores `text`.
fn part(reply: &Reply, index: usize, block: &Block, text: &str) -> Value {
    match block {
        Block::Text(_) => json!({"text": text}),
        Block::Reasoning(_) => json!({"text": text, "thought": true}),
        Block::Call(call) => json!({
            "functionCall": {"id": reply.block_id("call", index), "name": call.name, "args": call.input},
            "thoughtSignature": OPAQUE,
        }),
    }
}

fn response(reply: &Reply, parts: &[Value]) -> Value {
    json!({
        "responseId": reply.id("resp"),
        "modelVersion": reply.model,
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}],
    })
}

fn last_response(reply: &Reply, parts: &[Value]) -> Value {
    let usage = reply.usage;
    let mut last = response(reply, parts);
    last["candidates"][0]["finishReason"] = json!("STOP");
    last["usageMetadata"] = json!({
        "promptTokenCount": usage.input_with_cache(),
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output.saturating_sub(usage.reasoning),
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.input_with_cache() + usage.output,
    });
    last
}
