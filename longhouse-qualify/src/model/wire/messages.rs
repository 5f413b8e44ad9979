//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Api, Block, Message, Reply, Role, content, event, list, role_of};

pub(super) struct Messages;

impl Api for Messages {
    fn messages(&self, body: &Value) -> Vec<Message> {
        let mut messages = content(Role::System, &body["system"]);
        for message in list(&body["messages"]) {
            let role = role_of(message);
            match list(&message["content"]) {
                [] => messages.extend(content(role, &message["content"])),
                blocks => messages.extend(blocks.iter().flat_map(|block| match block["type"].as_str() {
                    Some("tool_result") => content(Role::Tool, &block["content"]),
                    _ => content(role, &block["text"]),
                })),
            }
        }
        messages
    }

    fn opening(&self, reply: &Reply) -> String {
        // The true output count comes only at the end, as with the real API.
        event(&json!({"type": "message_start", "message": message(reply, None, 1)}))
    }

    fn block(&self, reply: &Reply, index: usize, block: &Block) -> String {
        let mut start = finished(reply, index, block);
        let delta = match block {
            Block::Text(text) => {
                start["text"] = json!("");
                json!({"type": "text_delta", "text": text})
            }
            Block::Call(call) => {
                start["input"] = json!({});
                json!({"type": "input_json_delta", "partial_json": call.input.to_string()})
            }
        };
        event(&json!({"type": "content_block_start", "index": index, "content_block": start}))
            + &event(&json!({"type": "content_block_delta", "index": index, "delta": delta}))
            + &event(&json!({"type": "content_block_stop", "index": index}))
    }

    fn closing(&self, reply: &Reply) -> String {
        let delta = json!({"stop_reason": stop_reason(reply), "stop_sequence": null});
        event(&json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": reply.output_tokens()}}))
            + &event(&json!({"type": "message_stop"}))
    }

    fn whole(&self, reply: &Reply) -> Value {
        message(reply, Some(stop_reason(reply)), reply.output_tokens())
    }
}

fn message(reply: &Reply, stop_reason: Option<&str>, output_tokens: usize) -> Value {
    let blocks: Vec<_> = reply.blocks.iter().enumerate().map(|(index, block)| finished(reply, index, block)).collect();
    json!({
        "id": reply.id("msg"),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": blocks,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {"input_tokens": reply.input_tokens(), "output_tokens": output_tokens},
    })
}

fn finished(reply: &Reply, index: usize, block: &Block) -> Value {
    match block {
        Block::Text(text) => json!({"type": "text", "text": text}),
        Block::Call(call) => {
            json!({"type": "tool_use", "id": reply.block_id("toolu", index), "name": call.name, "input": call.input})
        }
    }
}

fn stop_reason(reply: &Reply) -> &'static str {
    if reply.calls_tool { "tool_use" } else { "end_turn" }
}
