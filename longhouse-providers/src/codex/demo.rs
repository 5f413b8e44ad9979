//! A made-up session as a rollout.

use jiff::Timestamp;
use longhouse_core::{Environment, NativeId};
use serde_json::{Value, json};

use crate::common::json::json_lines;
use crate::demo::{RecordedStep, SessionFiles, Step, Story};

const ITEM: &str = "response_item";
const EVENT: &str = "event_msg";

pub(crate) fn files(story: &Story, environment: &Environment, now: Timestamp) -> SessionFiles {
    let thread = story.uuid();
    let start = story.start(now);
    let record = |at: Timestamp, (kind, payload)| json!({"timestamp": at, "type": kind, "payload": payload});
    let header = json!({"id": thread, "timestamp": start, "cwd": story.cwd(), "git": {"branch": story.branch}});
    let mut records = vec![record(start, ("session_meta", header))];
    let mut total = [0; 3];
    for recorded in story.recorded_steps(now) {
        let mut payloads = payloads_of(story, &recorded);
        if !matches!(recorded.step, Step::Prompt(_)) {
            let last =
                [recorded.usage.input + recorded.usage.cache_read, recorded.usage.cache_read, recorded.usage.output];
            total = std::array::from_fn(|index| total[index] + last[index]);
            let info = json!({"total_token_usage": tokens(total), "last_token_usage": tokens(last)});
            payloads.push((EVENT, json!({"type": "token_count", "info": info})));
        }
        records.extend(payloads.into_iter().map(|payload| record(recorded.at, payload)));
    }
    let name = format!("sessions/{}-{thread}.jsonl", start.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S"));
    (NativeId::new(thread), vec![(super::root(environment).join(name), json_lines(&records))])
}

fn tokens([input, cached, output]: [u64; 3]) -> Value {
    json!({"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output, "total_tokens": input + output})
}

fn payloads_of(story: &Story, RecordedStep { step, id, .. }: &RecordedStep<'_>) -> Vec<(&'static str, Value)> {
    let message = |role: &str, kind: &str, text: &str| {
        (ITEM, json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]}))
    };
    match step {
        Step::Prompt(text) => vec![
            ("turn_context", json!({"turn_id": id, "cwd": story.cwd(), "model": story.model})),
            message("user", "input_text", text),
            (EVENT, json!({"type": "user_message", "message": text})),
        ],
        Step::Thought(text) => {
            vec![(ITEM, json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]}))]
        }
        Step::Reply(text) => vec![message("assistant", "output_text", text)],
        Step::Run { command, output, fails } => {
            let arguments = json!({"cmd": command}).to_string();
            let output = format!("Process exited with code {}\nOutput:\n{output}", u8::from(*fails));
            vec![
                (ITEM, json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments})),
                (ITEM, json!({"type": "function_call_output", "call_id": id, "output": output})),
            ]
        }
        Step::Edit(edit) => {
            let path = story.cwd().join(&edit.path);
            let diff = format!("@@\n{}", edit.diff().join("\n"));
            let patch = format!("*** Begin Patch\n*** Update File: {path}\n{diff}\n*** End Patch");
            let changes = json!({path.as_str(): {"type": "update", "unified_diff": diff}});
            vec![
                (ITEM, json!({"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": patch})),
                (EVENT, json!({"type": "patch_apply_end", "call_id": id, "success": true, "changes": changes})),
                (ITEM, json!({"type": "custom_tool_call_output", "call_id": id, "output": "The file was updated."})),
            ]
        }
    }
}
