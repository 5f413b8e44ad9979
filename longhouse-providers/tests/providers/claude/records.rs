//! What single records mean.

use longhouse_core::{NativeId, Usage};

use super::*;

fn meaning(record: Value) -> Vec<String> {
    shown(&session(&[record]).events)
}

fn title(records: &[Value]) -> String {
    session(records).summary.title.unwrap()
}

#[test]
fn the_harness_is_not_the_person() {
    let typed = |text: &str, fields| meaning(with(user("a", "", text), fields));
    assert_eq!(typed("x", json!({"isMeta": true})), ["Context: x"]);
    assert_eq!(typed("x", json!({"promptSource": "system"})), ["Context: x"]);
    assert_eq!(typed("x", json!({"origin": {"kind": "peer"}})), ["Context: x"]);
    assert_eq!(typed("<task-notification>x", json!({})), ["Context: <task-notification>x"]);
    assert_eq!(typed("<bash-stdout></bash-stdout><bash-stderr>no</bash-stderr>", json!({})), ["Context: no"]);
}

#[test]
fn a_person_may_type_what_looks_like_a_marker() {
    for text in ["<system-reminder> is a tag", "[Request interrupted by user] why?", "<command-name> means what?"] {
        let record = with(user("a", "", text), json!({"promptSource": "typed"}));
        assert_eq!(meaning(record), [format!("Prompt: {text}")]);
    }
}

#[test]
fn a_prompt_is_separated_from_its_image_and_from_what_an_editor_adds() {
    let image = json!({"type": "image", "source": {"type": "base64", "data": "AAAA"}});
    let selection = json!({"type": "text", "text": "<ide_selection>a</ide_selection>"});
    let record = user("a", "", json!([selection, image, {"type": "text", "text": "Why?"}]));
    let expected = ["Context: a", "Prompt: Why?", "Context: [image]"];
    assert_eq!(meaning(with(record, json!({"promptSource": "typed"}))), expected);
    assert_eq!(meaning(user("a", "", json!([image]))), ["Prompt: [image]"]);
}

#[test]
fn only_queued_input_from_a_person_is_a_prompt() {
    let attached = |attachment| meaning(with(record("attachment", "a", ""), json!({"attachment": attachment})));
    let queued = |fields| attached(with(json!({"type": "queued_command", "prompt": "x"}), fields));
    assert_eq!(queued(json!({"prompt": [{"type": "text", "text": "x"}]})), ["Prompt: x"]);
    assert_eq!(queued(json!({"commandMode": "task-notification"})), ["Context: x"]);
    assert_eq!(queued(json!({"commandMode": "prompt", "isMeta": true})), ["Context: x"]);
    assert!(attached(json!({"type": "hologram", "prompt": "x"})).is_empty());
}

#[test]
fn a_workflow_task_loses_its_frame_and_indentation() {
    let framed = "[Workflow harness — computed task] It follows:\n  Check:\n    the basket";
    assert_eq!(meaning(user("a", "", framed)), ["Prompt: Check:\n  the basket"]);
}

#[test]
fn unknown_types_are_gaps_beside_what_is_known() {
    let blocks = json!([{"type": "hologram"}, {"type": "redacted_thinking"}, {"type": "text", "text": "x"}]);
    assert_eq!(meaning(assistant("a", "", blocks)), ["UnknownKind", "Encrypted", "Reply: x"]);
    let output = json!([{"type": "text", "text": "x"}, {"type": "hologram"}]);
    assert_eq!(meaning(user("a", "", result("t", output))), ["ToolResult: x", "UnknownKind"]);
    assert_eq!(meaning(with(record("system", "a", ""), json!({"subtype": "hologram"}))), ["UnknownKind"]);
    assert_eq!(meaning(record("user", "a", "")), ["Malformed"]);
}

#[test]
fn an_odd_minor_field_does_not_cost_the_record() {
    let odd =
        json!({"timestamp": 5, "cwd": ["/"], "isMeta": "no", "origin": "human", "toolUseResult": [1], "summary": {}});
    assert_eq!(meaning(with(user("a", "", "x"), odd)), ["Prompt: x"]);
}

#[test]
fn half_an_emoji_is_replaced() {
    let line = lines(&[user("a", "", result("t", "cut HALF"))]).replace("HALF", r"\ud83d");
    assert_eq!(shown(&session_of_bytes(line).events), ["ToolResult: cut \u{fffd}"]);
}

#[test]
fn only_an_edit_that_succeeded_changes_a_file() {
    let changed = |is_error: bool| {
        let mut outcome = result("t", "done");
        outcome[0]["is_error"] = json!(is_error);
        let edit = assistant("a", "", call("t", "NotebookEdit", json!({"notebook_path": "/n.ipynb"})));
        let events = session(&[edit, user("b", "a", outcome)]).events;
        events.into_iter().flat_map(|event| event.files).map(|file| (file.path, file.changed)).collect::<Vec<_>>()
    };
    assert_eq!(changed(false), [("/n.ipynb".into(), true)]);
    assert_eq!(changed(true), []);
}

#[test]
fn a_response_counts_once_by_whichever_id_it_has() {
    let line = |uuid, parent, request: Option<&str>, output| {
        let usage = json!({"input_tokens": 10.0, "output_tokens": output, "cache_creation_input_tokens": 7});
        with(record("assistant", uuid, parent), json!({"requestId": request, "message": {"usage": usage}}))
    };
    let found = session(&[line("a", "", Some("r"), 2), line("b", "a", Some("r"), 30), line("c", "b", None, 400)]);
    assert_eq!(found.summary.usage, Some(Usage::new(20, 430, 0).with_cache_writes(14, 0)));
}

#[test]
fn a_fork_of_a_fork_has_the_last_maker_as_its_parent() {
    let made_by = |record, maker: &str| with(record, json!({"requestSessionId": maker}));
    let found = session(&[
        made_by(assistant("a", "", "one"), "grandparent"),
        made_by(assistant("b", "a", "two"), "parent"),
        made_by(assistant("c", "b", "three"), "s"),
    ]);
    assert_eq!(found.summary.parent_native_id, Some(NativeId::new("parent")));
    assert_eq!(found.summary.usage, Some(Usage::new(0, 1, 0)));
}

#[test]
fn a_summary_at_the_head_is_the_title_only_of_the_file_with_its_leaf() {
    let summary = |leaf: &str, text: &str| json!({"type": "summary", "leafUuid": leaf, "summary": text});
    assert_eq!(title(&[summary("a", "Ours"), summary("z", "Theirs"), user("a", "", "one")]), "Ours");
    assert_eq!(title(&[summary("z", "Theirs"), user("a", "", "one")]), "one");
    assert_eq!(title(&[user("a", "", "one"), summary("a", "Ours")]), "Ours");
}

#[test]
fn injected_text_is_never_the_title() {
    assert_eq!(title(&[user("a", "", "<system-reminder>x</system-reminder>"), user("b", "a", "one")]), "one");
}

#[test]
fn a_later_summary_of_another_session_is_not_the_title() {
    let summary = json!({"type": "summary", "leafUuid": "z", "summary": "Theirs"});
    assert_eq!(title(&[user("a", "", "one"), summary]), "one");
}

#[test]
fn a_plan_is_titled_by_its_name() {
    for plan in ["# Plan: Roof the shed\nNow.", "# Implementation Plan\n\n## Context\nRoof the shed"] {
        assert_eq!(title(&[user("a", "", format!("Implement the following plan:\n\n{plan}"))]), "Roof the shed");
    }
}

#[test]
fn a_first_prompt_that_was_taken_back_is_not_the_title() {
    assert_eq!(
        title(&[user("a", "", "Roof teh"), user("b", "", "Roof the shed"), user("c", "b", "x")]),
        "Roof the shed"
    );
}

#[test]
fn newer_records_and_blocks_are_no_gaps() {
    let fallback = json!({"type": "fallback", "from": {"model": "one"}, "to": {"model": "two"}});
    let advice = json!({"type": "advisor_tool_result", "content": {"type": "advisor_result", "text": "Wait."}});
    let mut records = vec![assistant("a", "", json!([fallback, advice]))];
    records.extend(["relocated", "frame-link", "fork-context-ref", "continued-in"].map(|kind| json!({"type": kind})));
    assert_eq!(shown(&session(&records).events), ["Notice: Fell back from one to two", "ToolResult: Wait."]);
}
