//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Api, Block, Message, Reply, Role, ToolCall, content, event, list, role_of};

pub(super) struct Responses;

impl Api for Responses {
    fn messages(&self, body: &Value) -> Vec<Message> {
        let mut messages = content(Role::System, &body["instructions"]);
        if body["input"].is_string() {
            messages.extend(content(Role::User, &body["input"]));
        }
        for item in list(&body["input"]) {
            match item["type"].as_str().unwrap_or("message") {
                kind if kind.ends_with("_output") => messages.extend(content(Role::Tool, &item["output"])),
                kind if kind.ends_with("_call") => messages.extend(content(Role::Assistant, &Value::Null)),
                kind if kind.ends_with("message") => messages.extend(content(role_of(item), &item["content"])),
                _ => {}
            }
        }
        messages
    }

    fn opening(&self, reply: &Reply) -> String {
        event(&json!({"type": "response.created", "response": {"id": reply.id("resp")}}))
    }

    fn block(&self, reply: &Reply, index: usize, block: &Block) -> String {
        let item = item(reply, index, block);
        let mut events = String::new();
        if let Block::Text(text) = block {
            let mut empty = item.clone();
            empty["content"] = json!([]);
            events += &event(&json!({"type": "response.output_item.added", "output_index": index, "item": empty}));
            events += &event(&json!({"type": "response.output_text.delta", "item_id": item["id"], "delta": text}));
        }
        events + &event(&json!({"type": "response.output_item.done", "output_index": index, "item": item}))
    }

    fn closing(&self, reply: &Reply) -> String {
        event(&json!({"type": "response.completed", "response": self.whole(reply)}))
    }

    fn whole(&self, reply: &Reply) -> Value {
        let items: Vec<_> = reply.blocks.iter().enumerate().map(|(index, block)| item(reply, index, block)).collect();
        let (input, output) = (reply.input_tokens(), reply.output_tokens());
        json!({
            "id": reply.id("resp"),
            "object": "response",
            "status": "completed",
            "model": reply.model,
            "output": items,
            "usage": {"input_tokens": input, "output_tokens": output, "total_tokens": input + output},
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
        Block::Call(call) => call_item(reply, index, call),
    }
}

fn call_item(reply: &Reply, index: usize, call: &ToolCall) -> Value {
    let mut item = match &call.input {
        Value::String(input) => json!({"type": "custom_tool_call", "id": reply.block_id("ctc", index), "input": input}),
        input => json!({"type": "function_call", "id": reply.block_id("fc", index), "arguments": input.to_string()}),
    };
    item["call_id"] = json!(reply.block_id("call", index));
    item["status"] = json!("completed");
    item["name"] = json!(call.name);
    if let Some((namespace, name)) = call.name.rsplit_once('.') {
        item["namespace"] = json!(namespace);
        item["name"] = json!(name);
    }
    item
}
