use longhouse_core::{EventKind, Transcript, Usage};
use longhouse_providers::gemini::provider;
use serde_json::{Value, json};

use crate::scratch::{assert_typed_tools, lines, read_conforming, recorded, shown};

const FILE: &str = ".gemini/tmp/shop/chats/session-a.jsonl";

fn header() -> Value {
    json!({"sessionId": "s", "projectHash": "h", "startTime": "2026-12-01T10:00:00Z"})
}

fn read(records: &[Value]) -> Transcript {
    read_conforming(provider, &[(FILE, lines(&[&[header()], records].concat()))]).remove(0)
}

fn user(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "user", "timestamp": "2026-12-01T10:00:01Z", "content": [{"text": text}]})
}

fn reply(id: &str, text: &str) -> Value {
    let tokens = json!({"input": 100, "cached": 30, "output": 7, "thoughts": 2, "tool": 1});
    json!({"id": id, "type": "gemini", "timestamp": "2026-12-01T10:00:02Z", "content": text, "model": "m", "tokens": tokens})
}

/// A reply as the CLI writes it again from the model's history.
fn copied_reply(id: &str, text: &str) -> Value {
    json!({"id": id, "type": "gemini", "content": [{"text": text}]})
}

fn ran(id: &str, report: &str) -> Value {
    let result = json!([{"functionResponse": {"id": id, "name": "run_shell_command", "response": {"output": report}}}]);
    let mut message = reply(id, "");
    message["toolCalls"] = json!([{"id": id, "name": "run_shell_command", "args": {"command": "make"}, "status": "success", "result": result}]);
    message
}

#[test]
fn recorded_calls_have_their_commands_codes_and_edits() {
    assert_typed_tools(&recorded("gemini/tools", provider));
}

#[test]
fn a_history_that_is_written_again_is_shown_once_and_can_still_be_rewound() {
    let first = [user("u1", "Go."), reply("r1", "One."), user("u2", "Go."), reply("r2", "Two.")];
    let copies = [user("u3", "Go."), copied_reply("r3", "One."), user("u4", "Go."), copied_reply("r4", "Two.")];
    let patched = [&copies[..], &[json!({"$patch": {"removeIds": ["u1", "r1", "u2", "r2"]}})]].concat();
    for rewrite in [patched, vec![json!({"$set": {"messages": copies}})]] {
        let session = read(&[&first[..], &rewrite, &[json!({"$rewindTo": "u4"}), user("u5", "Stop.")]].concat());
        assert_eq!(shown(&session), ["Prompt: Go.", "Reply: One.", "(Prompt: Go.)", "(Reply: Two.)", "Prompt: Stop."]);
        assert_eq!(session.summary.usage, Some(Usage::new(142, 18, 60)));
    }
}

#[test]
fn a_summary_without_its_tags_is_still_no_prompt() {
    let session = read(&[
        user("u1", "Go."),
        reply("r1", "Gone."),
        user("s", "They went."),
        copied_reply("a", "Got it. Thanks for the additional context!"),
        json!({"$patch": {"removeIds": ["u1", "r1"]}}),
    ]);
    assert_eq!(shown(&session), ["Prompt: Go.", "Reply: Gone.", "Compaction: They went."]);
}

#[test]
fn only_what_is_removed_from_the_end_was_undone() {
    let session = read(&[
        user("u1", "/etc/hosts is wrong"),
        reply("r1", "Mended."),
        user("u2", "Wait"),
        json!({"id": "i", "type": "info", "content": "Request cancelled."}),
        json!({"$patch": {"removeIds": ["u1", "u2", "i"]}}),
    ]);
    let expected = ["Prompt: /etc/hosts is wrong", "Reply: Mended.", "(Prompt: Wait)", "Notice: Request cancelled."];
    assert_eq!(shown(&session), expected);
}

#[test]
fn an_older_file_and_the_log_that_a_resume_made_of_it_are_one_conversation() {
    let messages = [user("u1", "Build."), ran("c", "Output: built")];
    let mut document = header();
    document["messages"] = json!(messages);
    document["summary"] = json!("The build");
    let again = json!({"id": "c_response", "type": "user", "content": messages[1]["toolCalls"][0]["result"]});
    let log = lines(&[&[header()], &messages[..], &[reply("r", "Built."), again]].concat());
    let older = (FILE.trim_end_matches('l'), format!("{document:#}"));

    let expected = ["Prompt: Build.", "ToolCall: command: make", "ToolResult: built", "Reply: Built."];
    let alone = read_conforming(provider, std::slice::from_ref(&older)).remove(0);
    assert_eq!(
        (shown(&alone), alone.summary.title.as_deref()),
        (expected.map(str::to_owned)[..3].to_vec(), Some("The build"))
    );
    let both = read_conforming(provider, &[older, (FILE, log)]).remove(0);
    assert_eq!(shown(&both), expected);
    assert_eq!(both.summary.usage, Some(Usage::new(142, 18, 60)));
}

#[test]
fn every_form_of_the_shells_report_gives_the_output_and_the_code() {
    let full = "Command: make\nDirectory: (root)\nOutput: a\nb\nError: (none)\nExit Code: 2\nSignal: (none)\n\
                Background PIDs: (none)\nProcess Group PGID: 7";
    for (report, output, code) in [
        (full, "a\nb", Some(2)),
        ("Output: (empty)\nProcess Group PGID: 7", "", Some(0)),
        ("Output: a\nSignal: 9\nProcess Group PGID: 7", "a\nSignal: 9", None),
        ("Command moved to background (PID: 7).", "Command moved to background (PID: 7).", None),
    ] {
        let result = read(&[ran("c", report)]).events.pop().unwrap();
        assert_eq!((result.text.as_str(), result.exit_code, result.is_error), (output, code, code == Some(2)));
    }
}

#[test]
fn what_the_cli_says_in_the_persons_name_is_no_prompt() {
    let displayed = |mut message: Value, text: &str| {
        message["displayContent"] = json!([{"text": text}]);
        message
    };
    let session = read(&[
        user("a", "<session_context>\n- **Workspace Directories:**\n  - /shop\n</session_context>"),
        user("b", "Here is the user's editor context as a JSON object."),
        user("f", "[Function Response: read_many_files]--- a.txt ---"),
        user("c", "<hook_context>It is late.</hook_context>\n\nPlease continue."),
        displayed(user("d", "Please continue."), "Please go on."),
        displayed(user("e", "Review the diff."), "/review"),
    ]);
    let texts = |kind| session.events.iter().filter(move |event| event.kind == kind).map(|event| event.text.as_str());
    assert_eq!(texts(EventKind::Prompt).collect::<Vec<_>>(), ["Please continue."]);
    assert_eq!(texts(EventKind::Command).collect::<Vec<_>>(), ["/review"]);
    assert_eq!(session.summary.cwd.as_deref(), Some("/shop"));
}

#[test]
fn a_file_with_only_the_opening_context_is_no_session() {
    let mut idle = header();
    idle["sessionId"] = json!("idle");
    let idle = lines(&[idle, user("a", "<session_context>Hello.</session_context>")]);
    let files = [(FILE, lines(&[header(), user("u", "Go.")])), (".gemini/tmp/shop/chats/session-b.jsonl", idle)];
    assert_eq!(read_conforming(provider, &files).len(), 1);
}
