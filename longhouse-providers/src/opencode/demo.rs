//! A made-up session as the JSON files of `storage/`.

use jiff::Timestamp;
use longhouse_core::{Environment, NativeId};
use serde_json::{Value, json};

use crate::demo::{RecordedStep, SessionFiles, Step, Story};

pub(crate) fn files(story: &Story, environment: &Environment, now: Timestamp) -> SessionFiles {
    let storage = super::OPENCODE.root(environment).join("storage");
    let file = |folder: String, id: &str, mut object: Value| {
        object["id"] = json!(id);
        (storage.join(folder).join(format!("{id}.json")), object.to_string())
    };
    let created = |at: Timestamp| json!({"created": at.as_millisecond()});
    let session = format!("ses_{}", story.uuid().replace('-', ""));
    let about = json!({"title": story.title, "directory": story.cwd(), "time": created(story.start(now))});
    let mut files = vec![file("session/global".into(), &session, about)];
    for RecordedStep { step, id, at, usage } in story.recorded_steps(now) {
        let tokens = json!({"input": usage.input, "output": usage.output, "cache": {"read": usage.cache_read}});
        let message = match step {
            Step::Prompt(_) => json!({"role": "user", "time": created(at)}),
            _ => json!({"role": "assistant", "time": created(at), "modelID": story.model, "tokens": tokens}),
        };
        files.push(file(format!("message/{session}"), &format!("msg_{id}"), message));
        files.push(file(format!("part/msg_{id}"), &format!("prt_{id}"), part(story, step, &id)));
    }
    (NativeId::new(session), files)
}

fn part(story: &Story, step: &Step, id: &str) -> Value {
    let tool = |name: &str, input: Value, output: &str, failed: bool| {
        let metadata = json!({"exit": u8::from(failed)});
        let state = json!({"status": "completed", "input": input, "output": output, "metadata": metadata});
        json!({"type": "tool", "tool": name, "callID": id, "state": state})
    };
    match step {
        Step::Prompt(text) | Step::Reply(text) => json!({"type": "text", "text": text}),
        Step::Thought(text) => json!({"type": "reasoning", "text": text}),
        Step::Run { command, output, fails } => tool("bash", json!({"command": command}), output, *fails),
        Step::Edit(edit) => {
            let input = json!({"filePath": story.cwd().join(&edit.path), "oldString": edit.old, "newString": edit.new});
            tool("edit", input, "The edit was applied.", false)
        }
    }
}
