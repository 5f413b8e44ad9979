//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Api, Block, OPAQUE, Reply, RequestMessage, Speaker, content, event, list, role_of};

pub(super) struct Messages;

impl Api for Messages {
    fn messages(&self, body: &Value) -> Vec<RequestMessage> {
        let mut messages = content(Speaker::System, &body["system"]);
        for message in list(&body["messages"]) {
            let role = role_of(message);
            match list(&message["content"]) {
                [] => messages.extend(content(role, &message["content"])),
                blocks => messages.extend(blocks.iter().flat_map(|block| match block["type"].as_str() {
                    Some("tool_result") => content(Speaker::Tool, &block["content"]),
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

    fn block_start(&self, reply: &Reply, block: &Block) -> String {
        let index = reply.next_index();
        let empty = match block {
            Block::Text(_) => json!({"type": "text", "text": ""}),
            Block::Reasoning(_) => json!({"type": "thinking", "thinking": "", "signature": ""}),
            Block::Call(call) => {
                json!({"type": "tool_use", "id": reply.block_id("toolu", index), "name": call.name, "input": {}})
            }
        };
        event(&json!({"type": "content_block_start", "index": index, "content_block": empty}))
    }

    fn block_delta(&self, reply: &Reply, block: &Block, piece: &str) -> String {
        let delta = match block {
            Block::Text(_) => json!({"type": "text_delta", "text": piece}),
            Block::Reasoning(_) => json!({"type": "thinking_delta", "thinking": piece}),
            Block::Call(_) => json!({"type": "input_json_delta", "partial_json": piece}),
        };
        delta_event(reply, &delta)
    }

    fn block_end(&self, reply: &Reply, block: &Block) -> String {
        let mut events = String::new();
        if let Block::Reasoning(_) = block {
            events += &delta_event(reply, &json!({"type": "signature_delta", "signature": OPAQUE}));
        }
        events + &event(&json!({"type": "content_block_stop", "index": reply.next_index()}))
    }

    fn closing(&self, reply: &Reply) -> String {
        let delta = json!({"stop_reason": stop_reason(reply), "stop_sequence": null});
        event(&json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": reply.usage.output}}))
            + &event(&json!({"type": "message_stop"}))
    }

    fn whole(&self, reply: &Reply) -> Value {
        message(reply, Some(stop_reason(reply)), reply.usage.output)
    }
}

fn delta_event(reply: &Reply, delta: &Value) -> String {
    event(&json!({"type": "content_block_delta", "index": reply.next_index(), "delta": delta}))
}

fn message(reply: &Reply, stop_reason: Option<&str>, output_tokens: u64) -> Value {
    let blocks: Vec<_> = reply.blocks.iter().enumerate().map(|(index, block)| finished(reply, index, block)).collect();
    json!({
        "id": reply.id("msg"),
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": blocks,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {
            "input_tokens": reply.usage.input,
            "output_tokens": output_tokens,
            "cache_read_input_tokens": reply.usage.cache_read,
            "cache_creation_input_tokens": reply.usage.cache_write(),
            "cache_creation": {
                "ephemeral_5m_input_tokens": reply.usage.cache_write_5m,
                "ephemeral_1h_input_tokens": reply.usage.cache_write_1h,
            },
            "service_tier": "standard",
        },
    })
}

fn finished(reply: &Reply, index: usize, block: &Block) -> Value {
    match block {
        Block::Text(text) => json!({"type": "text", "text": text}),
        Block::Reasoning(text) => json!({"type": "thinking", "thinking": text, "signature": OPAQUE}),
        Block::Call(call) => {
            json!({"type": "tool_use", "id": reply.block_id("toolu", index), "name": call.name, "input": call.input})
        }
    }
}

fn stop_reason(reply: &Reply) -> &'static str {
    if reply.calls_tool { "tool_use" } else { "end_turn" }
}
