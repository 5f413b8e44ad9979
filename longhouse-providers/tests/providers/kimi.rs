//! Kimi Code, on composed files.

use longhouse_core::{EditAction, Transcript, Usage};
use longhouse_providers::kimi::provider;
use longhouse_providers::registry;
use serde_json::{Value, json};

use crate::scratch::{Scratch, assert_pears_were_put_up, commands, edits, first_recorded, shown};

fn read(records: &[Value]) -> Transcript {
    let home = Scratch::new();
    let header = json!({"type": "metadata", "protocol_version": "1.0", "created_at": 1});
    let path = home.put_lines("wire.jsonl", &[&[header], records].concat());
    registry(&home.environment()).parse(&path).unwrap().remove(0)
}

fn user(texts: &[&str], origin: Value) -> Value {
    let content: Vec<_> = texts.iter().map(|text| json!({"type": "text", "text": text})).collect();
    json!({"type": "context.append_message", "message": {"role": "user", "content": content, "origin": origin}})
}

#[test]
fn recorded_calls_have_their_commands_and_edits() {
    assert_pears_were_put_up(&first_recorded("kimi/tools", provider));
}

#[test]
fn an_undo_counts_prompts_and_slash_commands_but_no_steer() {
    let skill = json!({"kind": "skill_activation", "trigger": "user-slash", "skillName": "tidy", "skillArgs": "src"});
    let session = read(&[
        user(&["How to count", "Count."], json!({"kind": "user", "skillActivations": [{}]})),
        user(&["How to tidy"], skill),
        user(&["Weigh."], json!({"kind": "user"})),
        user(&["In grams."], json!({"kind": "user", "inTurn": true})),
        user(&["A task ended."], json!({"kind": "task"})),
        json!({"type": "context.undo", "count": 2}),
        json!({"type": "hologram.shown"}),
    ]);
    assert_eq!(
        shown(&session),
        [
            "Prompt: Count.",
            "Context: How to count",
            "(Command: /skill:tidy src)",
            "(Context: How to tidy)",
            "(Prompt: Weigh.)",
            "(Prompt: In grams.)",
            "(Context: A task ended.)",
            r#"Gap: unknown record type "hologram.shown""#,
        ]
    );
}

#[test]
fn whole_messages_of_the_first_protocol_give_calls_edits_and_tokens() {
    let call = |id: &str, name: &str, arguments: Value| json!({"id": id, "function": {"name": name, "arguments": arguments.to_string()}});
    let message = |message: Value| json!({"type": "context.append_message", "message": message});
    let result = |id: &str, text: &str, failed: bool| {
        message(
            json!({"role": "tool", "toolCallId": id, "isError": failed, "content": [{"type": "text", "text": text}]}),
        )
    };
    let replace = json!({"path": "a", "old_string": "x", "new_string": "y"});
    let calls = [
        call("1", "Bash", json!({"command": "serve"})),
        call("2", "Edit", replace.clone()),
        call("3", "Edit", replace),
        call("4", "Write", json!({"path": "b", "content": "z\n"})),
    ];
    let usage = json!({"inputOther": 1, "output": 2, "inputCacheRead": 3, "inputCacheCreation": 4});
    let session = read(&[
        message(json!({"role": "assistant", "content": [], "toolCalls": calls})),
        result("1", "task_id: bash-1", false),
        result("2", "Replaced 3 occurrences in a", false),
        result("3", "old_string not found", true),
        result("4", "Wrote 2 bytes to b", false),
        json!({"type": "usage.record", "model": "kimi-code/k3", "usage": usage}),
    ]);
    assert_eq!(commands(&session), [("serve", None)]);
    assert_eq!(
        edits(&session),
        [("a", EditAction::Modified, Some(3), Some(3)), ("b", EditAction::Modified, Some(1), None)]
    );
    assert_eq!(session.summary.usage, Some(Usage::new(1, 2, 3).with_cache_writes(4, 0)));
    assert_eq!(session.summary.model.as_deref(), Some("kimi-code/k3"));
}
