//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Api, Block, OPAQUE, Reply, RequestMessage, Speaker, ToolCall, content, event, list, role_of};

pub(super) struct Responses;

impl Api for Responses {
    fn messages(&self, body: &Value) -> Vec<RequestMessage> {
        let mut messages = content(Speaker::System, &body["instructions"]);
        if body["input"].is_string() {
            messages.extend(content(Speaker::User, &body["input"]));
        }
        for item in list(&body["input"]) {
            match item["type"].as_str().unwrap_or("message") {
                kind if kind.ends_with("_output") => messages.extend(content(Speaker::Tool, &item["output"])),
                kind if kind.ends_with("_call") => messages.extend(content(Speaker::Assistant, &Value::Null)),
                kind if kind.ends_with("message") => messages.extend(content(role_of(item), &item["content"])),
                _ => {}
            }
        }
        messages
    }

    fn opening(&self, reply: &Reply) -> String {
        event(&json!({"type": "response.created", "response": {"id": reply.id("resp")}}))
    }

    fn block_start(&self, reply: &Reply, block: &Block) -> String {
        let index = reply.next_index();
        let mut empty = item(reply, index, block);
        match block {
            Block::Text(_) => empty["content"] = json!([]),
            Block::Reasoning(_) => empty["summary"] = json!([]),
            Block::Call(_) => return String::new(),
        }
        event(&json!({"type": "response.output_item.added", "output_index": index, "item": empty}))
    }

    fn block_delta(&self, reply: &Reply, block: &Block, piece: &str) -> String {
        let mut delta = match block {
            Block::Text(_) => json!({"type": "response.output_text.delta"}),
            Block::Reasoning(_) => json!({"type": "response.reasoning_summary_text.delta", "summary_index": 0}),
            Block::Call(_) => return String::new(),
        };
        delta["item_id"] = item(reply, reply.next_index(), block)["id"].take();
        delta["delta"] = json!(piece);
        event(&delta)
    }

    fn block_end(&self, reply: &Reply, block: &Block) -> String {
        let index = reply.next_index();
        event(&json!({"type": "response.output_item.done", "output_index": index, "item": item(reply, index, block)}))
    }

    fn closing(&self, reply: &Reply) -> String {
        event(&json!({"type": "response.completed", "response": self.whole(reply)}))
    }

    fn whole(&self, reply: &Reply) -> Value {
        let items: Vec<_> = reply.blocks.iter().enumerate().map(|(index, block)| item(reply, index, block)).collect();
        let usage = reply.usage;
        json!({
            "id": reply.id("resp"),
            "object": "response",
            "status": "completed",
            "model": reply.model,
            "output": items,
            "usage": {
                "input_tokens": usage.input_with_cache(),
                "input_tokens_details": {"cached_tokens": usage.cache_read},
                "output_tokens": usage.output,
                "output_tokens_details": {"reasoning_tokens": usage.reasoning},
                "total_tokens": usage.input_with_cache() + usage.output,
            },
        })
    }
}

fn item(reply: &Reply, index: usize, block: &Block) -> Value {
    match block {
        Block::Text(text) => json!({
            "type": "message",
            "id": reply.block_id("msg", index),
            "role": "assistant",
            "phase": if reply.calls_tool { "commentary" } else { "final_answer" },
            "content": [{"type": "output_text", "text": text}],
        }),
        Block::Reasoning(text) => json!({
            "type": "reasoning",
            "id": reply.block_id("rs", index),
            "summary": [{"type": "summary_text", "text": text}],
            "encrypted_content": OPAQUE,
        }),
        Block::Call(call) => call_item(reply, index, call),
    }
}

fn call_item(reply: &Reply, index: usize, call: &ToolCall) -> Value {
    let mut item = match &call.input {
        Value::String(input) => json!({"type": "custom_tool_call", "id": reply.block_id("ctc", index), "input": input}),
        _ => json!({"type": "function_call", "id": reply.block_id("fc", index), "arguments": call.input_json()}),
    };
    item["call_id"] = json!(reply.block_id("call", index));
    item["status"] = json!("completed");
    item["name"] = json!(call.name);
    if let Some((namespace, name)) = call.name.rsplit_once('.') {
        item["namespace"] = json!(namespace);
        item["name"] = json!(name);
    }
    for (name, value) in &call.item_fields {
        item[name] = value.clone();
    }
    item
}
