//! What rows mean, where no recording shows it.

use longhouse_core::EventKind::{Command, Compaction, Context, Gap, Notice, Prompt, Reply, ToolCall, ToolResult};
use longhouse_core::GapReason;
use serde_json::{Value, json};

use super::home::{Home, kinds, text, texts};

pub(super) fn answer_with(parts: &[Value]) -> Home {
    let home = Home::new();
    home.message("m1", 2000, json!({ "role": "assistant" }), parts);
    home
}

pub(super) fn tool(name: &str, state: Value) -> Value {
    json!({ "type": "tool", "tool": name, "callID": "c", "state": state })
}

fn api_turn(home: &Home, seq: i64, created: i64, kind: &str, data: Value) {
    home.sql(&format!(
        "INSERT INTO session_message VALUES ('t{seq}', 'ses_a', '{kind}', {seq}, {created}, 0, '{data}')"
    ));
}

#[test]
fn messages_are_ordered_by_time_whatever_their_ids() {
    let home = Home::new();
    home.says("msg_a", 3000, "assistant", "answer");
    home.says("msg_chosen_by_a_client", 2000, "user", "question");
    let session = home.session();
    assert_eq!(texts(&session), ["question", "answer"]);
    assert_eq!((session.summary.title.as_deref(), session.summary.titled), (Some("question"), false));
}

#[test]
fn odd_rows_are_gaps_in_place_and_odd_fields_are_not() {
    let odd_fields = json!({ "type": "text", "text": "kept", "time": "noon", "synthetic": null, "name": 7 });
    let home = answer_with(&[json!({ "type": "hologram" }), odd_fields, text("torn"), text("half")]);
    home.sql(
        r#"UPDATE part SET data = '{"type":' WHERE id = 'm1.2';
           UPDATE part SET data = '{"type":"text","text":"half \ud83d"}' WHERE id = 'm1.3'"#,
    );
    let session = home.session();
    let reasons: Vec<_> = session.events.iter().map(|event| event.reason).collect();
    assert_eq!(reasons, [Some(GapReason::UnknownKind), None, Some(GapReason::Malformed), None]);
    assert_eq!((&*session.events[1].text, &*session.events[3].text), ("kept", "half \u{fffd}"));
}

#[test]
fn half_an_emoji_in_a_result_is_replaced() {
    let home = answer_with(&[tool("bash", json!({ "status": "completed", "output": "cut HALF" }))]);
    home.sql(r"UPDATE part SET data = replace(data, 'HALF', '\ud83d')");
    assert_eq!(texts(&home.session()), ["", "cut \u{fffd}"]);
}

#[test]
fn reasoning_tokens_are_counted_once_in_either_convention() {
    let output = |tokens: Value| {
        let home = Home::new();
        home.message("m1", 2000, json!({ "role": "assistant", "tokens": tokens }), &[]);
        home.session().summary.usage.map(|usage| usage.output)
    };
    assert_eq!(output(json!({ "total": 150, "input": 100, "output": 40, "reasoning": 10 })), Some(50));
    assert_eq!(output(json!({ "total": 150, "input": 100, "output": 50, "reasoning": 10 })), Some(50));
    assert_eq!(output(json!({ "input": -3, "output": 50, "reasoning": 10 })), Some(50));
    assert_eq!(output(json!({ "input": 0, "output": 0 })), None);
}

#[test]
fn a_killed_turn_shows_its_call_and_no_empty_reply() {
    let home = answer_with(&[text(""), tool("bash", json!({ "status": "running", "input": { "command": "make" } }))]);
    assert_eq!(texts(&home.session()), ["command: make"]);
}

#[test]
fn a_persons_shell_command_is_a_command() {
    let home = Home::new();
    let mark = json!({ "type": "text", "synthetic": true, "text": "The following tool was executed by the user" });
    let call = tool("bash", json!({ "status": "completed", "input": { "command": "ls" }, "output": "prices.txt" }));
    home.message("m1", 2000, json!({ "role": "user" }), &[mark]);
    home.message("m2", 2001, json!({ "role": "assistant", "parentID": "m1" }), &[call]);
    let session = home.session();
    assert_eq!(kinds(&session), [Command, ToolResult]);
    assert_eq!(texts(&session), ["ls", "prices.txt"]);
}

#[test]
fn attachments_are_named_and_never_inlined() {
    let image = json!({ "type": "file", "mime": "image/png", "url": "data:image/png;base64,AAAA" });
    let file = json!({ "type": "file", "mime": "text/plain", "filename": "a b", "url": "file:///shop/a%20b?start=2" });
    let read = tool("read", json!({ "status": "completed", "output": "Image read", "attachments": [image] }));
    let session = answer_with(&[image, file, read]).session();
    assert_eq!(texts(&session), ["[image]", "[file] a b", "", "Image read\n[image]"]);
    assert_eq!(session.events[1].files[0].path, "/shop/a b");
}

#[test]
fn only_edits_that_succeeded_change_files() {
    let patch = "*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n+*** Add File: no.rs\n*** End Patch";
    let home = answer_with(&[
        tool("write", json!({ "status": "error", "input": { "filePath": "denied.rs" }, "error": "denied" })),
        tool("apply_patch", json!({ "status": "completed", "input": { "patchText": patch }, "output": "done" })),
    ]);
    let changed: Vec<_> =
        home.session().events.into_iter().flat_map(|event| event.files).map(|file| file.path).collect();
    assert_eq!(changed, ["a.rs", "b.rs"]);
}

#[test]
fn a_spill_outlives_its_file_and_names_no_other() {
    let cut =
        |path| tool("bash", json!({ "status": "completed", "output": "cut", "metadata": { "outputPath": path } }));
    let home = answer_with(&["/old/home/tool-output/tool_1", "tool_expired", "../auth.json", "tool_link"].map(cut));
    let full_output = home.write("tool-output/tool_1", "all of it");
    std::os::unix::fs::symlink(home.write("auth.json", "CANARY"), home.root().join("tool-output/tool_link")).unwrap();
    let mut importer = home.importer();
    importer.sync().unwrap();
    std::fs::remove_file(full_output).unwrap();
    home.sql("UPDATE session SET title = 'A week later'");
    importer.sync().unwrap();
    assert_eq!(texts(&importer.sessions()[0]), ["", "all of it", "", "cut", "", "cut", "", "cut"]);
    assert!(!importer.holds("CANARY"));
}

#[test]
fn api_turns_follow_their_sequence_among_ordinary_ones() {
    let home = Home::new();
    home.says("m1", 2000, "user", "ordinary");
    let state = json!({ "status": "completed", "content": [text("cut")], "outputPaths": ["/x/tool_2"] });
    let call = json!({ "type": "tool", "id": "c", "name": "bash", "state": state });
    let error = json!({ "type": "unknown", "message": "overloaded" });
    home.write("tool-output/tool_2", "whole");
    api_turn(&home, 1, 3500, "assistant", json!({ "content": [text("reply"), call], "error": error }));
    api_turn(&home, 2, 3000, "user", json!({ "text": "queued" }));
    api_turn(&home, 3, 3600, "model-switched", json!({}));
    api_turn(&home, 4, 3600, "shell", json!({ "command": "ls", "output": "a" }));
    api_turn(&home, 5, 3600, "synthetic", json!({ "text": "note" }));
    api_turn(&home, 6, 3600, "compaction", json!({ "summary": "so far" }));
    api_turn(&home, 7, 3600, "hologram", json!({}));
    home.says("m2", 4000, "user", "ordinary again");
    let session = home.session();
    let api = [Reply, ToolCall, ToolResult, Notice, Prompt, Command, ToolResult, Context, Compaction, Gap];
    assert_eq!(kinds(&session), [&[Prompt][..], &api, &[Prompt]].concat());
    assert_eq!(texts(&session)[3..5], ["whole", "overloaded"]);
}

#[test]
fn an_api_undo_keeps_the_message_that_it_marks() {
    let home = Home::new();
    api_turn(&home, 1, 2000, "user", json!({ "text": "stays" }));
    api_turn(&home, 2, 3000, "user", json!({ "text": "goes" }));
    home.sql(r#"UPDATE session SET revert = '{"messageID":"t1"}'"#);
    assert_eq!(texts(&home.session()), ["stays", "(goes)"]);
}

#[test]
fn an_api_result_without_content_shows_its_structure() {
    let read = |structured| json!({ "type": "tool", "name": "read", "state": { "status": "completed", "content": [], "structured": structured } });
    let image = json!({ "content": "AAAA", "encoding": "base64", "mime": "image/png" });
    let home = Home::new();
    api_turn(&home, 1, 2000, "assistant", json!({ "content": [read(json!({ "content": "pear 4" })), read(image)] }));
    assert_eq!(texts(&home.session()), ["", "content: pear 4", "", "[image]"]);
}
