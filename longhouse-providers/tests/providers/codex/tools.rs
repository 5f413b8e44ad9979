//! Calls, commands, edits and scripts.

use longhouse_core::EventKind::{FileChange, Prompt, ToolCall, ToolResult};
use longhouse_core::{EditAction, Event, EventKind, Transcript};
use serde_json::{Value, json};

use super::{item, jsonl, read, report, shown};

const PATCH: &str = "*** Begin Patch\n*** Add File: new.txt\n+kale\n*** Update File: old.txt\n*** Move to: moved.txt\n\
                     @@ beds\n one\n\n-two\n+three\n*** End of File\n*** Delete File: gone.txt\n*** End Patch";
const APPLIED: &str = "Success. Updated the following files:\nA new.txt\nM moved.txt\nD gone.txt\n";

fn call(id: &str, tool: &str, arguments: Value) -> Value {
    item(json!({"type": "function_call", "call_id": id, "name": tool, "arguments": arguments.to_string()}))
}

fn freeform(id: &str, tool: &str, input: &str) -> Value {
    item(json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": input}))
}

fn output(id: &str, text: &str) -> Value {
    item(json!({"type": "function_call_output", "call_id": id, "output": text}))
}

fn shell_output(id: &str, state: &str, text: &str) -> Value {
    output(
        id,
        &format!("Chunk ID: 1f\nWall time: 0.1 seconds\nProcess {state}\nOriginal token count: 2\nOutput:\n{text}"),
    )
}

fn script_output(id: &str, printed: &[Value]) -> Value {
    let printed: String = printed.iter().map(Value::to_string).collect();
    output(id, &format!("Script completed\nWall time 0.1 seconds\nOutput:\n{printed}"))
}

fn command_end(id: &str, command: &str, code: i64, text: &str) -> Value {
    let command = ["/bin/sh", "-lc", command];
    report(
        json!({"type": "exec_command_end", "call_id": id, "command": command, "exit_code": code, "aggregated_output": text}),
    )
}

fn of_kind(session: &Transcript, kind: EventKind) -> Vec<&Event> {
    session.events.iter().filter(|event| event.kind == kind).collect()
}

/// Each result's command, exit code, failure and text.
fn results(session: &Transcript) -> Vec<(Option<&str>, Option<i64>, bool, &str)> {
    let results = of_kind(session, ToolResult).into_iter();
    results.map(|result| (result.command.as_deref(), result.exit_code, result.is_error, &*result.text)).collect()
}

fn edited(session: &Transcript) -> Vec<&str> {
    of_kind(session, FileChange).into_iter().map(|change| &*change.edit.as_ref().unwrap().path).collect()
}

#[test]
fn every_shell_tool_gives_its_command_and_keeps_its_input() {
    for (tool, arguments, command) in [
        ("exec_command", json!({"cmd": "make", "yield_time_ms": 5}), "make"),
        ("shell_command", json!({"command": "[ -e a ]"}), "[ -e a ]"),
        ("shell", json!({"command": ["bash", "-lc", "make all"]}), "make all"),
        ("shell", json!({"command": ["grep", "-c", "two words"]}), "grep -c 'two words'"),
    ] {
        let session = read(jsonl(&[call("c", tool, arguments.clone()), output("c", "Exit code: 2\nOutput:\nno")]));
        assert_eq!(session.events[0].input.as_ref().unwrap().value(), arguments);
        assert_eq!(results(&session), [(Some(command), Some(2), true, "no")]);
    }
}

#[test]
fn a_header_that_repeats_a_long_command_is_taken_off() {
    let header = format!("Command: sh -lc 'cat <<E\nOutput:\n{}\nE'\nChunk ID: 1f\n", "x".repeat(900));
    let session = read(jsonl(&[output("c", &format!("{header}Process exited with code 3\nOutput:\nExit code: 0\n"))]));
    assert_eq!(results(&session), [(None, Some(3), true, "Exit code: 0\n")]);
}

#[test]
fn a_command_that_ends_in_a_later_poll_fails_once() {
    let session = read(jsonl(&[
        call("a", "exec_command", json!({"cmd": "make"})),
        shell_output("a", "running with session ID 7", "one"),
        call("b", "write_stdin", json!({"session_id": 7, "chars": "y"})),
        output("b", "write_stdin failed: stdin is closed"),
        command_end("a", "make", 2, "one two"),
        call("c", "write_stdin", json!({"session_id": 7})),
        shell_output("c", "exited with code 2", "two"),
    ]));
    assert_eq!(session.events[0].exit_code, Some(2));
    let [first, _, last] = results(&session)[..] else { panic!("{:?}", results(&session)) };
    assert_eq!([first, last], [(Some("make"), Some(2), false, "one"), (Some("make"), Some(2), true, "two")]);
}

#[test]
fn a_command_that_is_never_polled_ends_with_its_report() {
    let session = read(jsonl(&[
        call("a", "exec_command", json!({"cmd": "make"})),
        shell_output("a", "running with session ID 7", ""),
        command_end("a", "make", 2, "late words"),
    ]));
    assert_eq!(results(&session)[1], (Some("make"), Some(2), true, "late words"));
    assert_eq!(session.events[0].exit_code, Some(2));
}

#[test]
fn a_patch_without_a_report_gives_an_edit_for_each_file() {
    let applied = json!({"output": APPLIED, "metadata": {"exit_code": 0}}).to_string();
    let session = read(jsonl(&[freeform("c", "apply_patch", PATCH), output("c", &applied)]));
    let edits: Vec<_> = session.events.iter().filter_map(|event| event.edit.as_deref()).collect();
    let actions: Vec<_> = edits.iter().map(|edit| (edit.action, edit.added, edit.removed)).collect();
    assert_eq!(
        actions,
        [
            (EditAction::Created, Some(1), Some(0)),
            (EditAction::Modified, Some(1), Some(1)),
            (EditAction::Deleted, Some(0), None)
        ]
    );
    assert_eq!((edits[1].moved_from.as_deref(), &*edits[1].path), (Some("old.txt"), "moved.txt"));
    assert_eq!(edits[1].diff, "@@ -1,3 +1,3 @@\n one\n \n-two\n+three");

    let refused =
        read(jsonl(&[freeform("c", "apply_patch", PATCH), output("c", "apply_patch verification failed: x")]));
    assert!(edited(&refused).is_empty());
}

#[test]
fn a_patch_with_a_report_gives_the_reported_edit_once() {
    let changes = json!({"/shop/new.txt": {"type": "add", "content": "kale\n"}});
    let end = report(json!({"type": "patch_apply_end", "call_id": "c", "success": true, "changes": changes}));
    let in_shell = call("c", "exec_command", json!({"cmd": format!("apply_patch <<'E'\n{PATCH}\nE")}));
    let doubled_header =
        format!("Wall time: 0 seconds\nOutput:\nExit code: 0\nWall time: 0 seconds\nOutput:\n{APPLIED}");
    for call in [freeform("c", "apply_patch", PATCH), in_shell] {
        let session = read(jsonl(&[call, end.clone(), output("c", &doubled_header)]));
        assert_eq!((edited(&session), results(&session)[0].3), (vec!["/shop/new.txt"], APPLIED));
    }
}

#[test]
fn a_patch_within_a_longer_command_counts_even_if_the_command_then_fails() {
    let command = format!("cd bed && apply_patch <<'E'\n{PATCH}\nE\nfalse");
    let run = call("c", "exec_command", json!({"cmd": command, "workdir": "/shop"}));
    let direct = read(jsonl(&[run.clone(), shell_output("c", "exited with code 1", APPLIED)]));
    assert_eq!(edited(&direct), ["/shop/bed/new.txt", "/shop/bed/moved.txt", "/shop/bed/gone.txt"]);
    let nested = read(jsonl(&[command_end("exec-1", &command, 1, APPLIED)]));
    assert_eq!(of_kind(&nested, FileChange)[0].text, "bed/new.txt\n@@ -0,0 +1,1 @@\n+kale");
    assert!(edited(&read(jsonl(&[run, shell_output("c", "exited with code 0", "no such file")]))).is_empty());
}

#[test]
fn a_scripts_unreported_commands_come_from_its_source() {
    let source =
        r#"text(await tools.exec_command({cmd: "echo \"a\""})); text(await tools.exec_command({'cmd': `make`}))"#;
    let printed = [json!({"exit_code": 0, "output": "a\n"}), json!({"chunk_id": "1", "exit_code": 2, "output": "no"})];
    let session = read(jsonl(&[freeform("c", "exec", source), script_output("c", &printed)]));
    let nested = [(Some("echo \"a\""), Some(0), false, "a\n"), (Some("make"), Some(2), true, "no")];
    assert_eq!(results(&session), [nested[0], nested[1], (None, None, false, "a\nno")]);

    let computed = freeform("c", "exec", "for (const t of ts) text(await tools.exec_command({cmd: 'make ' + t}))");
    assert_eq!(results(&read(jsonl(&[computed, script_output("c", &printed)]))), [(None, Some(2), true, "a\nno")]);
}

#[test]
fn a_scripts_command_can_end_in_a_wait_or_in_another_script() {
    let start = freeform("a", "exec", "text(await tools.exec_command({cmd: 'make'}))");
    let ended = script_output("b", &[json!({"exit_code": 2, "output": "no"})]);
    let waited = read(jsonl(&[
        start.clone(),
        output("a", "Script running with cell ID 4\nWall time 1.0 seconds\nOutput:\n"),
        call("b", "wait", json!({"cell_id": "4"})),
        ended.clone(),
    ]));
    assert_eq!(results(&waited)[1], (Some("make"), Some(2), true, "no"));
    let polled = read(jsonl(&[
        start,
        script_output("a", &[json!({"wall_time_seconds": 1, "session_id": 7, "output": ""})]),
        freeform("b", "exec", "text(await tools.write_stdin({session_id: 7}))"),
        ended,
    ]));
    assert_eq!((results(&polled)[1], polled.events[0].exit_code), ((Some("make"), Some(2), true, "no"), Some(2)));
}

#[test]
fn a_scripts_unreported_patch_counts_only_if_the_script_completes() {
    let script = freeform("c", "exec", &format!("const p = {}; await tools.apply_patch(p)", json!(PATCH)));
    assert_eq!(edited(&read(jsonl(&[script.clone(), script_output("c", &[])]))), ["new.txt", "moved.txt", "gone.txt"]);
    assert!(edited(&read(jsonl(&[script, output("c", "Script failed\nOutput:\nno")]))).is_empty());
}

#[test]
fn a_legacy_mcp_report_has_the_name_arguments_and_result() {
    let blocks = json!([{"type": "text", "text": "words"}]);
    for (result, failed) in [
        (json!({"Ok": {"content": blocks}}), false),
        (json!({"Ok": {"content": blocks, "isError": true}}), true),
        (json!({"Err": "words"}), true),
    ] {
        let invocation = json!({"server": "desk", "tool": "find", "arguments": {"q": "tax"}});
        let end = json!({"type": "mcp_tool_call_end", "call_id": "9", "invocation": invocation, "result": result});
        let session = read(jsonl(&[freeform("c", "exec", "run()"), report(end)]));
        assert_eq!(shown(&session)[1..], [(ToolCall, "q: tax"), (ToolResult, "words")]);
        assert_eq!((session.events[1].tool.as_deref(), session.events[2].is_error), (Some("find"), failed));
    }
}

#[test]
fn questions_plans_and_agents_answers_are_plain_text() {
    let options = json!([{"label": "Silk", "description": "Dear"}, {"label": "Jute"}]);
    let plan = json!([{"step": "Dig", "status": "completed"}, {"step": "Sow", "status": "pending"}]);
    let session = read(jsonl(&[
        call(
            "a",
            "request_user_input",
            json!({"questions": [{"id": "ribbon", "question": "Which?", "options": options}]}),
        ),
        output("a", &json!({"answers": {"ribbon": {"answers": ["Jute", "user_note: Dyed green"]}}}).to_string()),
        call("b", "update_plan", json!({"plan": plan})),
        call("c", "wait_agent", json!({"targets": ["x", "y"], "timeout_ms": 9})),
        output("c", &json!({"status": {"x": {"completed": "One\nTwo"}}}).to_string()),
    ]));
    let expected = [
        (ToolCall, "Which?\n- Silk: Dear\n- Jute"),
        (ToolResult, "ribbon: Jute; Dyed green"),
        (Prompt, "Dyed green"),
        (ToolCall, "[x] Dig\n[ ] Sow"),
        (ToolCall, "targets:\n  - x\n  - y"),
        (ToolResult, "status:\n  x:\n    completed: One\nTwo"),
    ];
    assert_eq!(shown(&session), expected);
}
