//! Grok Build, on composed files.

use std::fs;
use std::os::unix::fs::symlink;

use longhouse_core::{MemoryStore, Tier, Usage};
use longhouse_providers::grok::provider;
use longhouse_providers::registry;
use serde_json::{Value, json};

use crate::scratch::{Scratch, assert_pears_were_put_up, commands, first_recorded, shown};

/// The lines of a session, a second apart from `start`.
fn lines(session: &str, start: usize, updates: &[Value]) -> Vec<Value> {
    let line =
        |(count, update)| json!({"timestamp": start + count, "params": {"sessionId": session, "update": update}});
    updates.iter().enumerate().map(line).collect()
}

fn user(text: &str, meta: Value) -> Value {
    json!({"sessionUpdate": "user_message_chunk", "content": {"type": "text", "text": text}, "_meta": meta})
}

fn reply(text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})
}

fn end(prompt: &str, models: Value) -> Value {
    json!({"sessionUpdate": "turn_completed", "prompt_id": prompt, "usage": {"modelUsage": models}})
}

#[test]
fn recorded_calls_have_their_commands_and_edits() {
    assert_pears_were_put_up(&first_recorded("grok/tools", provider));
}

#[test]
fn what_was_typed_is_told_from_what_was_injected() {
    let mut own_command = user("ls", json!({}));
    own_command["content"]["_meta"] = json!({"bash_command": "ls"});
    let output = json!([{"type": "content", "content": {"type": "text", "text": "pears"}}]);
    let updates = [
        user("Count.", json!({"promptIndex": 0})),
        user("Never mind.", json!({"promptIndex": 1})),
        json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "run", "kind": "execute", "rawInput": {"command": "serve"}}),
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "content": output, "rawOutput": {"signal": "backgrounded", "exit_code": -1}}),
        user("A note:\n<user_query>\nAlso figs.\n</user_query>", json!({})),
        user("The task ended.", json!({"promptIndex": 2, "hideFromScrollback": true})),
        own_command,
        json!({"sessionUpdate": "tool_call", "toolCallId": "bash-mode-1", "title": "Execute"}),
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "bash-mode-1", "status": "completed", "content": output}),
    ];
    let home = Scratch::new();
    let path = home.put_lines("anywhere.jsonl", &lines("s", 1, &updates));
    let session = registry(&home.environment()).parse(&path).unwrap().remove(0);
    assert_eq!(commands(&session), [("serve", None)]);
    assert_eq!(
        shown(&session),
        [
            "Prompt: Count.",
            "Prompt: Never mind.",
            "ToolCall: command: serve",
            "ToolResult: pears",
            "Prompt: Also figs.",
            "Context: The task ended.",
            "Command: !ls",
            "Context: pears",
        ]
    );
}

#[test]
fn early_releases_have_no_envelope_and_no_indexes_and_are_rewound_by_count() {
    let rewind = |target: u64| json!({"sessionUpdate": "rewind_marker", "target_prompt_index": target});
    let turn = |text| [user(text, json!({})), reply("Yes.")];
    let updates = [&turn("A")[..], &[rewind(0)], &turn("B"), &turn("C"), &turn("D"), &[rewind(1)], &turn("E")].concat();
    let bare: Vec<_> = updates.iter().map(|update| json!({"sessionId": "s", "update": update})).collect();
    let home = Scratch::new();
    home.put_lines(".grok/sessions/shop/s/updates.jsonl", &bare);
    let session = home.read(provider).remove(0);
    let prompts: Vec<_> = shown(&session).into_iter().step_by(2).collect();
    assert_eq!(prompts, ["(Prompt: A)", "Prompt: B", "(Prompt: C)", "(Prompt: D)", "Prompt: E"]);
    assert_eq!(session.summary.title.as_deref(), Some("B"));
}

#[test]
fn a_subagents_tokens_and_cost_are_taken_from_the_turn_that_includes_them_and_from_no_other() {
    let counts =
        |input: u64| json!({"inputTokens": input, "outputTokens": input / 10, "costUsdTicks": input * 100_000_000});
    let of = |kind: &str, child: &str| json!({"sessionUpdate": kind, "child_session_id": child});
    let parent = [
        user("Go.", json!({"promptIndex": 0, "modelId": "big"})),
        of("subagent_spawned", "quick"),
        of("subagent_spawned", "slow"),
        of("subagent_finished", "quick"),
        end("1", json!({"big": counts(130), "small": counts(50)})),
        of("subagent_finished", "slow"),
        end("2", json!({"big": counts(1000)})),
    ];
    let home = Scratch::new();
    let path = home.put_lines(".grok/sessions/shop/top/updates.jsonl", &lines("top", 100, &parent[..4]));
    let quick = [user("Help.", json!({})), end("q", json!({"big": counts(30), "small": counts(50)}))];
    let quick = home.put_lines(".grok/sessions/worktree/quick/updates.jsonl", &lines("quick", 101, &quick));
    let provider = provider(&home.environment());
    let (source, mut store) = (provider.source().unwrap(), MemoryStore::default());
    let checkpoint = source.read(&path, None, &mut store).unwrap();
    home.put_lines(".grok/sessions/shop/top/updates.jsonl", &lines("top", 100, &parent));
    source.read(&path, checkpoint.as_ref(), &mut store).unwrap();
    fs::remove_file(quick).unwrap();
    source.read(&path, None, &mut store).unwrap();

    let top = store.render(&provider).remove(0);
    assert_eq!((top.summary.usage, top.summary.usage_tier), (Some(Usage::new(1100, 110, 0)), Some(Tier::TurnEnded)));
    assert_eq!((top.billed_usd, top.summary.model.as_deref()), (Some(11.0), Some("big")));
}

#[test]
fn the_count_of_requests_says_whether_a_subagent_that_has_only_just_ended_is_included() {
    let end = |input: u64, requests: u64| {
        let usage = json!({"inputTokens": input, "modelCalls": requests, "numTurns": 1});
        json!({"sessionUpdate": "turn_completed", "usage": usage})
    };
    for (total, requests) in [(100, 1), (130, 2)] {
        let home = Scratch::new();
        let spawned = json!({"sessionUpdate": "subagent_spawned", "child_session_id": "b"});
        let parent = [user("Go.", json!({})), spawned, end(total, requests)];
        home.put_lines(".grok/sessions/shop/a/updates.jsonl", &lines("a", 100, &parent));
        home.put_lines(
            ".grok/sessions/shop/b/updates.jsonl",
            &lines("b", 101, &[user("Help.", json!({})), end(30, 1)]),
        );
        let inputs: Vec<_> = home.read(provider).iter().map(|session| session.summary.usage.unwrap().input).collect();
        assert_eq!(inputs, [100, 30]);
    }
}

#[test]
fn npms_launcher_is_not_run_for_its_version() {
    let home = Scratch::new();
    home.put("@xai-official/grok/package.json", r#"{"name": "@xai-official/grok", "version": "1.2.3"}"#);
    let link = home.path().join("grok");
    symlink(home.put("@xai-official/grok/bin/grok", "not a program"), &link).unwrap();
    assert_eq!(provider(&home.environment()).installation().unwrap().version(&link).unwrap(), "1.2.3");
}
