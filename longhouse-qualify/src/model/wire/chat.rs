//! OpenAI's Chat Completions API.

use serde_json::{Value, json};

use super::{Api, Block, Message, Reply, ToolCall, content, list, role_of};

pub(super) struct Chat;

impl Api for Chat {
    fn messages(&self, body: &Value) -> Vec<Message> {
        list(&body["messages"]).iter().flat_map(|message| content(role_of(message), &message["content"])).collect()
    }

    fn opening(&self, reply: &Reply) -> String {
        format!("data: {}\n\n", chunk(reply, &json!({"role": "assistant"}), None))
    }

    fn block(&self, reply: &Reply, index: usize, block: &Block) -> String {
        let delta = match block {
            Block::Text(text) => json!({"content": text}),
            Block::Call(call) => json!({"tool_calls": [tool_call(reply, index, call)]}),
        };
        format!("data: {}\n\n", chunk(reply, &delta, None))
    }

    fn closing(&self, reply: &Reply) -> String {
        let mut last = chunk(reply, &json!({}), Some(finish_reason(reply)));
        last["usage"] = usage(reply);
        format!("data: {last}\n\ndata: [DONE]\n\n")
    }

    fn whole(&self, reply: &Reply) -> Value {
        let mut message = json!({"role": "assistant"});
        let mut said = String::new();
        for (index, block) in reply.blocks.iter().enumerate() {
            match block {
                Block::Text(text) => said += text,
                Block::Call(call) => message["tool_calls"] = json!([tool_call(reply, index, call)]),
            }
        }
        message["content"] = json!(said);
        json!({
            "id": reply.id("chatcmpl"),
            "object": "chat.completion",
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
        "model": reply.model,
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    })
}

/// A response has at most one call, so its index among calls is 0.
fn tool_call(reply: &Reply, index: usize, call: &ToolCall) -> Value {
    let function = json!({"name": call.name, "arguments": call.input.to_string()});
    json!({"index": 0, "id": reply.block_id("call", index), "type": "function", "function": function})
}

fn finish_reason(reply: &Reply) -> &'static str {
    if reply.calls_tool { "tool_calls" } else { "stop" }
}

fn usage(reply: &Reply) -> Value {
    let (prompt, completion) = (reply.input_tokens(), reply.output_tokens());
    json!({"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion})
}
