use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use camino::Utf8Path;
use longhouse_core::{Billing, Environment, Tier, Transcript, Usage};
use longhouse_providers::copilot::provider;
use serde_json::{Value, json};

use crate::scratch::{assert_typed_tools, lines, read_conforming, recorded, shown};

/// A session with these events, each a type and its data, a second apart.
fn read(events: &[(&str, Value)]) -> Transcript {
    let start = ("session.start", json!({"sessionId": "s", "selectedModel": "big", "context": {"cwd": "/shop"}}));
    let line = |(number, (kind, data)): (usize, &(&str, Value))| json!({"type": kind, "data": data, "id": format!("e{number}"), "timestamp": format!("2026-12-01T10:00:{number:02}Z")});
    let events: Vec<_> = [start].iter().chain(events).enumerate().map(line).collect();
    read_conforming(provider, &[(".copilot/session-state/s.jsonl", lines(&events))]).remove(0)
}

fn reply(output: u64) -> (&'static str, Value) {
    ("assistant.message", json!({"content": "Done.", "outputTokens": output}))
}

fn shutdown(requests: u64, input: u64, output: u64) -> (&'static str, Value) {
    let usage = json!({"inputTokens": input, "outputTokens": output, "cacheReadTokens": input / 10});
    ("session.shutdown", json!({"modelMetrics": {"big": {"requests": {"count": requests}, "usage": usage}}}))
}

#[test]
fn recorded_calls_have_their_commands_codes_and_edits() {
    assert_typed_tools(&recorded("copilot/tools", provider));
}

#[test]
fn totals_count_once_whether_a_resume_carries_them_on_or_not() {
    for second in [shutdown(1, 2000, 30), shutdown(2, 3000, 50)] {
        let summary = read(&[reply(20), shutdown(1, 1000, 20), reply(30), second]).summary;
        assert_eq!((summary.usage, summary.usage_tier), (Some(Usage::new(2700, 50, 300)), Some(Tier::TurnEnded)));
    }
    let idle_resume = read(&[reply(20), shutdown(1, 1000, 20), shutdown(1, 1000, 20)]);
    assert_eq!(idle_resume.summary.usage, Some(Usage::new(900, 20, 100)));
}

#[test]
fn a_process_that_was_killed_has_only_its_output_counted() {
    assert_eq!(read(&[reply(20), shutdown(1, 1000, 20), reply(7)]).summary.usage, Some(Usage::new(900, 27, 100)));
}

#[test]
fn a_requests_own_record_replaces_every_other_count() {
    let record = |kind: &str| {
        let usage = json!({
            "model": "big", "inputTokens": 100, "outputTokens": 5, "cacheReadTokens": 30, "cacheWriteTokens": 20,
            "isByok": false, "interactionType": kind,
        });
        ("session.usage_record", json!({"usage": usage}))
    };
    let compacted = ("session.compaction_complete", json!({"compactionTokensUsed": {"inputTokens": 100}}));
    let session = read(&[
        record("conversation-agent"),
        reply(5),
        record("conversation-compaction"),
        compacted,
        shutdown(2, 200, 10),
    ]);
    assert_eq!(session.summary.usage, Some(Usage::new(100, 10, 60).with_cache_writes(40, 0)));
    assert!(session.responses.iter().all(|response| response.billing == Some(Billing::Subscription)));
}

#[test]
fn injected_text_is_context_and_an_unknown_event_is_a_gap() {
    let session = read(&[
        ("user.message", json!({"content": "Go.", "transformedContent": "<current_datetime/> Go."})),
        ("user.message", json!({"content": "A skill.", "source": "skill-pdf"})),
        ("user.message", json!({"content": "Go on.", "isAutopilotContinuation": true})),
        ("assistant.reasoning", json!({"content": "Hm."})),
        ("assistant.message", json!({"content": "Yes.", "reasoningText": "Hm."})),
        ("hook.start", json!({})),
        ("session.hologram", json!({})),
    ]);
    let gap = r#"Gap: unknown event type "session.hologram""#;
    assert_eq!(
        shown(&session),
        ["Prompt: Go.", "Context: A skill.", "Context: Go on.", "Reasoning: Hm.", "Reply: Yes.", gap]
    );
}

#[test]
fn patches_and_the_tools_of_early_releases_are_typed() {
    let patch = "*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch";
    let replace = json!({"command": "str_replace", "path": "b.txt", "old_str": "x", "new_str": "y"});
    let calls = [
        ("apply_patch", json!(patch), "Added."),
        ("str_replace_editor", replace, "Updated."),
        ("bash", json!({"command": "make"}), "no rule\n<exited with exit code 2>"),
    ];
    let events = calls.into_iter().flat_map(|(tool, arguments, output)| {
        [
            (
                "assistant.message",
                json!({"toolRequests": [{"toolCallId": tool, "name": tool, "arguments": arguments}]}),
            ),
            ("tool.execution_start", json!({"toolCallId": tool, "toolName": tool, "arguments": arguments})),
            ("tool.execution_complete", json!({"toolCallId": tool, "success": true, "result": {"content": output}})),
        ]
    });
    let events = read(&events.collect::<Vec<_>>()).events;
    let diffs: Vec<_> = events.iter().filter_map(|event| event.edit.as_ref()).map(|edit| &edit.diff).collect();
    assert_eq!(diffs, ["@@ -0,0 +1,1 @@\n+one", "@@ -1,1 +1,1 @@\n-x\n+y"]);
    let last = events.last().unwrap();
    assert_eq!((last.text.as_str(), last.exit_code, last.is_error), ("no rule", Some(2), true));
}

#[test]
fn the_version_of_an_npm_installation_is_read_without_running_it() {
    let folder = tempfile::tempdir().unwrap();
    let prefix: &Utf8Path = folder.path().try_into().unwrap();
    let package = prefix.join("node_modules/@github/copilot");
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("package.json"), r#"{"version": "1.0.102"}"#).unwrap();
    fs::write(package.join("loader"), "#!/bin/sh\necho 'GitHub Copilot CLI 9.9.9.'").unwrap();
    fs::set_permissions(package.join("loader"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink(package.join("loader"), prefix.join("copilot")).unwrap();

    let provider = provider(&Environment::new("/nonexistent").with("PATH", prefix.as_str()));
    let installation = provider.installation().unwrap();
    let version = || installation.version(&installation.program().unwrap()).unwrap();
    assert_eq!(version(), "1.0.102");
    fs::remove_file(package.join("package.json")).unwrap();
    assert_eq!(version(), "9.9.9");
}
