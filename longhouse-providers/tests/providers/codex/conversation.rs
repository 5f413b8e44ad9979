use longhouse_core::EventKind::{Compaction, Context, Gap, Prompt, Reply, ToolCall, ToolResult};
use longhouse_core::GapReason;
use serde_json::{Value, json};

use super::{item, jsonl, line, read, reply, report, shown, turn, user};

fn twin(text: &str) -> Value {
    report(json!({"type": "user_message", "message": text}))
}

fn output(output: impl Into<Value>) -> Value {
    item(json!({"type": "function_call_output", "call_id": "c", "output": output.into()}))
}

fn completed(item: Value) -> Value {
    report(json!({"type": "item_completed", "item": item}))
}

#[test]
fn a_repeated_prompt_is_shown_each_time_and_its_twin_never() {
    let session = read(jsonl(&[user("again"), twin("again"), twin("again"), user("again")]));
    assert_eq!(shown(&session), [(Prompt, "again"), (Prompt, "again")]);
}

#[test]
fn injected_text_is_not_the_title() {
    let session = read(jsonl(&[user("<environment_context><cwd>/shop</cwd></environment_context>"), user("Hi")]));
    assert_eq!((session.summary.title.as_deref(), session.summary.cwd.as_deref()), (Some("Hi"), Some("/shop")));
    assert!(!session.events[0].searchable);
}

#[test]
fn a_twin_settles_what_only_looks_typed_or_injected() {
    let (typed, injected) = ("<turn_aborted> means what?", "<new_kind_of_notice/>");
    let session = read(jsonl(&[user(injected), user(typed), twin(typed), user("<b> is bold"), twin("<b> is bold")]));
    assert_eq!(shown(&session), [(Context, injected), (Prompt, typed), (Prompt, "<b> is bold")]);
}

#[test]
fn item_kinds_outrank_a_messages_first_words() {
    let mut message = user("Plain words from a hook");
    message["payload"]["content"].as_array_mut().unwrap().push(json!({"type": "input_text", "text": "<skill> hm"}));
    message["payload"]["internal_chat_message_metadata_passthrough"] =
        json!({"content_item_kinds": ["hooks.context", "user.text"]});
    assert_eq!(shown(&read(jsonl(&[message]))), [(Context, "Plain words from a hook"), (Prompt, "<skill> hm")]);
}

#[test]
fn image_data_never_reaches_an_event() {
    let image = json!({"type": "input_image", "image_url": "data:image/png;base64,QUJD"});
    let message = json!({"type": "message", "role": "user", "content": [image]});
    let session = read(jsonl(&[
        item(message.clone()),
        output(json!([image])),
        item(json!({"type": "image_generation_call", "id": "g", "revised_prompt": "a radish", "result": "QUJD"})),
        line("compacted", json!({"message": "So far.", "replacement_history": [message]})),
    ]));
    let image = (ToolResult, "[image]");
    assert_eq!(shown(&session), [(Prompt, "[image]"), image, (ToolCall, "a radish"), image, (Compaction, "So far.")]);
}

#[test]
fn a_reply_from_an_earlier_turn_is_not_taken_for_a_summary() {
    let session = read(jsonl(&[reply("Done."), turn(2), line("compacted", json!({"message": "Summary: Done."}))]));
    assert_eq!(shown(&session)[0], (Reply, "Done."));
}

#[test]
fn failure_is_read_from_the_head_of_an_output_only() {
    let cases = [
        ("Wall time: 1 seconds\nProcess exited with code -1\nOutput:\n", true),
        ("Exit code: 2\nOutput:\nno", true),
        (r#"{"output":"no","metadata":{"exit_code":1}}"#, true),
        ("apply_patch verification failed: no such file", true),
        ("unsupported call: fly", true),
        ("Wall time: 2.0 seconds\naborted by user", true),
        ("Process exited with code 0\nOutput:\nProcess exited with code 1\nScript failed", false),
        ("Process running with session ID 7\nOutput:\n", false),
        (r#"{"output":"Exit code: 1","metadata":{"exit_code":0}}"#, false),
    ];
    for (text, failed) in cases {
        assert_eq!(read(jsonl(&[output(text)])).events[0].is_error, failed, "{text}");
    }
}

#[test]
fn a_direct_call_fails_when_only_its_item_says_so() {
    let failure = completed(json!({"type": "McpToolCall", "id": "c", "status": "failed"}));
    let session = read(jsonl(&[failure, output("no such page"), output("fine")]));
    assert_eq!(session.events.iter().map(|event| event.is_error).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_script_changes_files_only_when_its_patch_applies() {
    let changes = json!({"/a.py": {"type": "update", "unified_diff": "-1\n+2", "move_path": "/b.py"}});
    let changed = |success: bool| {
        let end = json!({"type": "patch_apply_end", "call_id": "exec-1", "success": success, "changes": changes});
        let events = read(jsonl(&[report(end)])).events;
        assert!(events.iter().all(|event| event.nested) && events[1].is_error != success);
        events.iter().flat_map(|event| &event.files).map(|file| file.path.clone()).collect::<Vec<_>>()
    };
    assert_eq!(changed(true), ["/a.py", "/b.py"]);
    assert!(changed(false).is_empty());
}

#[test]
fn a_scripts_mcp_call_is_shown_with_its_result() {
    let result = json!({"content": [{"type": "text", "text": "Found."}, {"type": "image", "data": "QUJD"}]});
    let call =
        json!({"type": "McpToolCall", "id": "exec-1", "tool": "find", "arguments": {"q": "tax"}, "result": result});
    let session = read(jsonl(&[completed(call)]));
    assert_eq!(shown(&session), [(ToolCall, "q: tax"), (ToolResult, "Found.\n[image]")]);
    assert_eq!(session.events[0].tool.as_deref(), Some("find"));
}

#[test]
fn what_is_unknown_is_a_gap_and_costs_only_itself() {
    let session = read(jsonl(&[
        line("hologram", json!([1])),
        item(json!({"type": "hologram"})),
        report(json!({"type": "hologram"})),
        completed(json!({"type": "Hologram"})),
        item(json!({"type": "message", "role": "assistant", "content": [{"type": "hologram"}, {"text": "Hi"}]})),
    ]));
    assert_eq!(session.events.iter().filter(|event| event.reason == Some(GapReason::UnknownKind)).count(), 5);
    assert_eq!(shown(&session).last(), Some(&(Reply, "Hi")));
}

#[test]
fn the_copy_of_an_answer_is_bookkeeping() {
    let copy = json!({"type": "verified_answer", "questions": [{"question": "Which crate?", "answer": "Amber"}]});
    assert_eq!(shown(&read(jsonl(&[line("retained_context", copy), reply("Hi")]))), [(Reply, "Hi")]);
}

#[test]
fn an_odd_minor_field_does_not_lose_the_record() {
    let mut prompt = user("Hi");
    prompt["timestamp"] = json!(17);
    prompt["ordinal"] = json!("first");
    prompt["payload"]["id"] = json!({});
    prompt["payload"]["internal_chat_message_metadata_passthrough"] = json!([null]);
    assert_eq!(shown(&read(jsonl(&[prompt]))), [(Prompt, "Hi")]);
}

#[test]
fn a_damaged_line_is_a_gap_but_one_still_being_written_is_not() {
    let session = read(format!("{{\"type\":\"resp\n{}\r\n\n{{\"type\":\"resp", user("Hi")));
    assert_eq!(session.events.iter().map(|event| event.kind).collect::<Vec<_>>(), [Gap, Prompt]);
}

#[test]
fn half_an_emoji_becomes_a_replacement_character() {
    let lines = jsonl(&[
        output("cut HALF"),
        item(json!({"type": "function_call", "name": "say", "arguments": "cut HALF"})),
        completed(
            json!({"type": "CommandExecution", "id": "exec-1", "command": "ls", "aggregated_output": "cut HALF"}),
        ),
    ]);
    let session = read(lines.replace("HALF", r"\ud83d"));
    let cut = "cut \u{fffd}";
    assert_eq!(shown(&session), [(ToolResult, cut), (ToolCall, cut), (ToolCall, "cmd: ls"), (ToolResult, cut)]);
}

#[test]
fn the_title_and_the_prompt_are_the_words_within_a_wrapper() {
    for wrapped in [
        "# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\nMow the lawn\n",
        "\n# Files mentioned by the user:\n\n## a.png: /a.png\n\n## My request for Codex:\nMow the lawn",
        "<in-app-browser-context source=\"x\">A page</in-app-browser-context>\n\n## My request:\nMow the lawn",
        "<environment_context><cwd>/a</cwd></environment_context>\nMow the lawn",
        "<codex_internal_context source=\"user_goal\">\nUser set the goal: \"Mow the lawn\"\n</codex_internal_context>",
        "<realtime_delegation>\n  <input>Mow the lawn</input>\n</realtime_delegation>",
        r#"<send_user_message_question_reply>[{"question":"Next?","answer":"Mow the lawn"}]</send_user_message_question_reply>"#,
    ] {
        let session = read(jsonl(&[user(wrapped), twin(wrapped), reply("Mown.")]));
        let prompts: Vec<_> = shown(&session).into_iter().filter(|(kind, _)| *kind == Prompt).collect();
        assert_eq!(prompts, [(Prompt, "Mow the lawn")], "{wrapped}");
        assert_eq!(session.summary.title.as_deref(), Some("Mow the lawn"));
    }
}

#[test]
fn a_list_of_plugins_or_a_new_kind_of_notice_is_not_the_title() {
    let (plugins, notice) = ("<recommended_plugins>Rake</recommended_plugins>", "<new_notice a=\"b\">x</new_notice>");
    let session = read(jsonl(&[user(plugins), user(notice), user("Mow the lawn")]));
    assert_eq!(shown(&session), [(Context, plugins), (Context, notice), (Prompt, "Mow the lawn")]);
    assert_eq!((session.summary.title.as_deref(), session.events[0].searchable), (Some("Mow the lawn"), false));
}

#[test]
fn a_name_in_the_rollout_is_the_title() {
    let named = report(json!({"type": "thread_name_updated", "thread_name": "Lawn care"}));
    assert_eq!(read(jsonl(&[user("Mow"), named])).summary.title.as_deref(), Some("Lawn care"));
}

#[test]
fn speech_and_messages_between_agents_are_shown() {
    let session = read(jsonl(&[
        line("realtime_item", json!({"type": "realtime_session_started"})),
        line("realtime_item", json!({"type": "transcript_segment", "role": "user", "text": "Mow"})),
        line(
            "realtime_item",
            json!({"type": "frame", "channels": {"voice_transcript": {"role": "assistant", "text": "Yes"}}}),
        ),
        line("security_risk_score", json!({"scores": {}})),
        line("inter_agent_communication", json!({"author": "/root/a", "recipient": "/root", "content": "Mown"})),
    ]));
    assert_eq!(shown(&session), [(Prompt, "Mow"), (Reply, "Yes"), (Context, "From /root/a to /root:\nMown")]);
}

#[test]
fn a_rollback_counts_a_scheduled_turn_but_not_spoken_words() {
    let spoken = line("realtime_item", json!({"type": "transcript_segment", "role": "user", "text": "Hm"}));
    let rollback = report(json!({"type": "thread_rolled_back", "num_turns": 1}));
    let session = read(jsonl(&[user("Mow"), user("<heartbeat>Check</heartbeat>"), spoken, rollback]));
    assert_eq!(session.events.iter().map(|event| event.live).collect::<Vec<_>>(), [true, false, false, true]);
}

#[test]
fn a_reviewers_findings_and_a_proposed_plan_are_plain_text() {
    let place = json!({"absolute_file_path": "/a.py", "line_range": {"start": 3, "end": 4}});
    let findings = json!([{"title": "[P1] Rounds twice", "body": "A cent is lost.", "code_location": place}]);
    let review = json!({"findings": findings, "overall_correctness": "wrong", "overall_explanation": "One fault."});
    let session = read(jsonl(&[reply(&review.to_string()), reply("<proposed_plan>\n# Dig\n</proposed_plan>")]));
    let text = "One fault.\n\n[P1] Rounds twice\n/a.py:3-4\nA cent is lost.\n\nVerdict: wrong";
    assert_eq!(shown(&session), [(Reply, text), (Reply, "# Dig")]);
}
