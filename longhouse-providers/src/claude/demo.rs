//! A made-up session as a transcript.

use jiff::Timestamp;
use longhouse_core::{Environment, NativeId};
use serde_json::{Value, json};

use super::layout::PROJECTS;
use crate::common::json::json_lines;
use crate::demo::{RecordedStep, SessionFiles, Step, Story};

pub(crate) fn files(story: &Story, environment: &Environment, now: Timestamp) -> SessionFiles {
    let session = story.uuid();
    let cwd = story.cwd();
    let mut records = vec![json!({"type": "ai-title", "aiTitle": story.title, "sessionId": session})];
    for recorded in story.recorded_steps(now) {
        for mut record in records_of(story, &recorded) {
            record["parentUuid"] = records.last().map_or(Value::Null, |parent| parent["uuid"].clone());
            record["uuid"] = json!(format!("{}-{}", recorded.id, records.len()));
            record["sessionId"] = json!(session);
            record["timestamp"] = json!(recorded.at);
            record["cwd"] = json!(cwd);
            record["gitBranch"] = json!(story.branch);
            records.push(record);
        }
    }
    let folder = super::root(environment).join(PROJECTS).join(cwd.as_str().replace('/', "-"));
    (NativeId::new(&session), vec![(folder.join(format!("{session}.jsonl")), json_lines(&records))])
}

fn records_of(story: &Story, RecordedStep { step, id, usage, .. }: &RecordedStep<'_>) -> Vec<Value> {
    let usage = json!({
        "input_tokens": usage.input, "output_tokens": usage.output, "cache_read_input_tokens": usage.cache_read,
    });
    let response = |block: Value| {
        let message = json!({"id": id, "role": "assistant", "model": story.model, "content": [block], "usage": usage});
        json!({"type": "assistant", "message": message})
    };
    let call = |name: &str, input: Value| response(json!({"type": "tool_use", "id": id, "name": name, "input": input}));
    let user = |content: Value| json!({"type": "user", "message": {"role": "user", "content": content}});
    let result = |text: &str, failed: bool| {
        user(json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed}]))
    };
    match step {
        Step::Prompt(text) => vec![user(json!(text))],
        Step::Thought(text) => vec![response(json!({"type": "thinking", "thinking": text}))],
        Step::Reply(text) => vec![response(json!({"type": "text", "text": text}))],
        Step::Run { command, output, fails } => vec![call("Bash", json!({"command": command})), result(output, *fails)],
        Step::Edit(edit) => {
            let path = story.cwd().join(&edit.path);
            let hunk = json!({
                "oldStart": edit.line, "oldLines": edit.old.lines().count(),
                "newStart": edit.line, "newLines": edit.new.lines().count(),
                "lines": edit.diff(),
            });
            let mut done = result("The file has been updated.", false);
            done["toolUseResult"] = json!({"filePath": path, "structuredPatch": [hunk]});
            vec![call("Edit", json!({"file_path": path, "old_string": edit.old, "new_string": edit.new})), done]
        }
    }
}
