//! Calls, exit codes and edits.

use longhouse_core::{Edit, EditAction};

use super::*;

/// The events of one call and its result.
fn run(tool: &str, input: Value, result: Value, outcome: Value) -> Vec<Event> {
    let done = with(user("b", "a", result), json!({"toolUseResult": outcome}));
    session(&[assistant("a", "", call("t", tool, input)), done]).events
}

fn edit(tool: &str, input: Value, text: &str, outcome: Value) -> Edit {
    let events = run(tool, with(json!({"file_path": "/f"}), input), result("t", text), outcome);
    assert_eq!(events[2].call, Some(events[0].locator));
    let edit = *events[2].edit.clone().unwrap();
    assert_eq!(events[2].text, format!("/f\n{}", edit.diff).trim_end());
    edit
}

fn changes(edit: &Edit) -> (Option<usize>, Option<usize>, &str) {
    (edit.added, edit.removed, edit.diff.as_str())
}

fn call_text(tool: &str, input: Value) -> String {
    run(tool, input, result("t", ""), Value::Null).remove(0).text
}

#[test]
fn a_call_keeps_its_arguments() {
    let input = json!({"query": "a\nb", "limit": 3, "tags": [{"x": null}]});
    assert_eq!(
        run("mcp__shop__find", input.clone(), result("t", ""), Value::Null)[0].input.as_ref().unwrap().value(),
        input
    );
    let cut =
        lines(&[assistant("a", "", call("t", "Bash", json!({"command": "echo HALF"})))]).replace("HALF", r"\ud83d");
    let cut = session_of_bytes(cut).events.remove(0);
    assert_eq!(cut.input.unwrap().value(), json!({"command": "echo \u{fffd}"}));
}

#[test]
fn a_shell_call_has_an_exit_code_once_it_has_ended() {
    let code = |result, outcome| {
        let events = run("Bash", json!({"command": "make"}), result, outcome);
        assert!(events[..2].iter().all(|event| event.command.as_deref() == Some("make")));
        assert_eq!(events[0].exit_code, events[1].exit_code);
        events[1].exit_code
    };
    assert_eq!(code(result("t", "Exit code 4 is printed"), Value::Null), Some(0));
    assert_eq!(code(failure("t", "Exit code 2\nno rule"), Value::Null), Some(2));
    assert_eq!(code(result("t", ""), json!({"returnCodeInterpretation": "No matches found"})), Some(1));
    assert_eq!(code(failure("t", "The user doesn't want to proceed"), Value::Null), None);
    assert_eq!(code(result("t", ""), json!({"backgroundTaskId": "b1"})), None);
    assert_eq!(code(result("t", "Command running in background with ID: b1"), Value::Null), None);
    assert_eq!(code(result("t", ""), json!({"interrupted": true})), None);
    assert_eq!(run("Read", json!({"file_path": "/f"}), result("t", "x"), Value::Null)[1].exit_code, None);
}

#[test]
fn a_recorded_patch_is_the_diff() {
    let hunk = json!({"oldStart": 7, "oldLines": 2, "newStart": 7, "newLines": 2, "lines": [" a", "-b", "+c"]});
    let edit = edit("Edit", json!({"old_string": "b", "new_string": "c"}), "", json!({"structuredPatch": [hunk]}));
    assert_eq!((changes(&edit), edit.located), ((Some(1), Some(1), "@@ -7,2 +7,2 @@\n a\n-b\n+c"), true));
}

#[test]
fn without_a_patch_the_diff_comes_from_the_call() {
    let passage = |old: &str, new: &str| json!({"old_string": old, "new_string": new});
    let single = edit("Edit", passage("b", "c\nd"), "", Value::Null);
    assert_eq!((changes(&single), single.located), ((Some(2), Some(1), "@@ -1,1 +1,2 @@\n-b\n+c\n+d"), false));
    let several = edit("MultiEdit", json!({"edits": [passage("a", "b"), passage("c", "")]}), "", Value::Null);
    assert_eq!(changes(&several), (Some(1), Some(2), "@@ -1,1 +1,1 @@\n-a\n+b\n@@ -1,1 +0,0 @@\n-c"));
    let cell = edit("NotebookEdit", json!({"new_source": "x", "edit_mode": "insert"}), "", Value::Null);
    assert_eq!(changes(&cell), (Some(1), Some(0), "@@ -0,0 +1,1 @@\n+x"));
}

#[test]
fn a_write_removes_only_what_is_known_to_have_been_there() {
    let write = |text, outcome| edit("Write", json!({"content": "a\nb\n"}), text, outcome);
    for new in
        [write("", json!({"type": "create", "structuredPatch": []})), write("File created successfully", Value::Null)]
    {
        assert_eq!((new.action, changes(&new)), (EditAction::Created, (Some(2), Some(0), "@@ -0,0 +1,2 @@\n+a\n+b")));
    }
    let unknown = write("updated", Value::Null);
    assert_eq!((unknown.action, unknown.added, unknown.removed), (EditAction::Modified, Some(2), None));
    let same = write("", json!({"structuredPatch": [], "originalFile": "a\nb\n", "content": "a\nb\n"}));
    assert_eq!(changes(&same), (Some(0), Some(0), ""));
}

#[test]
fn a_result_that_was_written_before_its_call_is_shown_after_it() {
    let early = with(user("c", "b", result("t", "ok")), json!({"toolUseResult": {"stdout": "ok"}}));
    let events =
        session(&[user("a", "", "one"), early, assistant("b", "a", call("t", "Bash", json!({"command": "ls"})))])
            .events;
    assert_eq!(shown(&events), ["Prompt: one", "ToolCall: command: ls", "ToolResult: ok"]);
    assert_eq!((events[2].call, events[2].exit_code), (Some(events[1].locator), Some(0)));
}

#[test]
fn questions_plans_and_todo_lists_read_as_text() {
    let question =
        json!({"question": "Which wood?", "options": [{"label": "Oak", "description": "Hard"}, {"label": "Fir"}]});
    assert_eq!(call_text("AskUserQuestion", json!({"questions": [question]})), "Which wood?\n- Oak: Hard\n- Fir");
    let todos = ["completed", "in_progress", "pending"].map(|status| json!({"content": "Saw", "status": status}));
    assert_eq!(call_text("TodoWrite", json!({"todos": todos})), "[x] Saw\n[>] Saw\n[ ] Saw");
    assert_eq!(call_text("ExitPlanMode", json!({"allowedPrompts": [{}], "plan": "# Saw\nIt."})), "# Saw\nIt.");
    assert_eq!(call_text("TodoWrite", json!({"todos": "none"})), "todos: none");
}
