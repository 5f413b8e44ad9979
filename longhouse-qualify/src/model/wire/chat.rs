//! OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::{Api, Block, Reply, RequestMessage, ToolCall, content, list, role_of};

pub(super) struct Chat;

impl Api for Chat {
    fn messages(&self, body: &Value) -> Vec<RequestMessage> {
        list(&body["messages"]).iter().flat_map(|message| content(role_of(message), &message["content"])).collect()
    }

    fn opening(&self, reply: &Reply) -> String {
        format!("data: {}\n\n", chunk(reply, &json!({"role": "assistant"}), None))
    }

    fn block_start(&self, _: &Reply, _: &Block) -> String {
        String::new()
    }

    fn block_delta(&self, reply: &Reply, block: &Block, piece: &str) -> String {
        let delta = match block {
            Block::Text(_) => json!({"content": piece}),
            Block::Reasoning(_) => json!({"reasoning_content": piece}),
            Block::Call(call) => json!({"tool_calls": [tool_call(reply, reply.next_index(), call)]}),
        };
        format!("data: {}\n\n", chunk(reply, &delta, None))
    }

    fn block_end(&self, _: &Reply, _: &Block) -> String {
        String::new()
    }

    fn closing(&self, reply: &Reply) -> String {
        let mut last = chunk(reply, &json!({}), Some(finish_reason(reply)));
        last["usage"] = usage(reply);
        format!("data: {last}\n\ndata: [DONE]\n\n")
    }

    fn whole(&self, reply: &Reply) -> Value {
        let mut said = String::new();
        let mut reasoning = String::new();
        let mut calls = Vec::new();
        for (index, block) in reply.blocks.iter().enumerate() {
            match block {
                Block::Text(text) => said += text,
                Block::Reasoning(text) => reasoning += text,
                Block::Call(call) => calls.push(tool_call(reply, index, call)),
            }
        }
        let mut message = json!({"role": "assistant", "content": said});
        if !reasoning.is_empty() {
            message["reasoning_content"] = json!(reasoning);
        }
        if !calls.is_empty() {
            message["tool_calls"] = json!(calls);
        }
        json!({
            "id": reply.id("chatcmpl"),
            "object": "chat.completion",
            "created": reply.created,
            "model": reply.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason(reply)}],
            "usage": usage(reply),
        })
    }
}

fn chunk(reply: &Reply, delta: &Value, finish_reason: Option<&str>) -> Value {
    json!({
        "id": reply.id("chatcmpl"),
        "object": "chat.completion.chunk",
        "created": reply.created,
        "model": reply.model,
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    })
}

/// `index` counts all of the reply's blocks. The API counts only its calls.
fn tool_call(reply: &Reply, index: usize, call: &ToolCall) -> Value {
    let function = json!({"name": call.name, "arguments": call.input_json()});
    let earlier_calls = reply.blocks[..index].iter().filter(|block| matches!(block, Block::Call(_))).count();
    json!({"index": earlier_calls, "id": reply.block_id("call", index), "type": "function", "function": function})
}

fn finish_reason(reply: &Reply) -> &'static str {
    if reply.calls_tool { "tool_calls" } else { "stop" }
}

fn usage(reply: &Reply) -> Value {
    let usage = reply.usage;
    json!({
        "prompt_tokens": usage.input_with_cache(),
        "prompt_tokens_details": {"cached_tokens": usage.cache_read},
        "completion_tokens": usage.output,
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        "total_tokens": usage.input_with_cache() + usage.output,
    })
}
