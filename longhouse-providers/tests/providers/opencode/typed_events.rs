//! Calls, commands, edits and typed words, in both releases.

use longhouse_core::EditAction::{Created, Deleted, Modified};
use longhouse_core::EventKind::{FileChange, Prompt, ToolCall};
use longhouse_core::{Edit, Event, EventKind, Transcript};
use serde_json::json;

use super::home::{Home, texts};
use super::rendering::{answer_with, tool};

fn of_kind(session: &Transcript, kind: EventKind) -> Vec<&Event> {
    session.events.iter().filter(|event| event.kind == kind).collect()
}

fn edits(session: &Transcript) -> Vec<&Edit> {
    of_kind(session, FileChange).iter().map(|change| change.edit.as_deref().unwrap()).collect()
}

#[test]
fn each_recorded_change_is_one_edit_under_the_call_that_made_it() {
    for (case, shell, patch) in [("edits", "bash", "apply_patch"), ("v2-tools", "shell", "patch")] {
        let session = Home::from_fixture(case).session();
        let describe = |change: &&Event| {
            let call = session.events.iter().find(|event| Some(event.locator) == change.call).unwrap();
            let edit = change.edit.as_ref().unwrap();
            (
                call.tool.clone().unwrap(),
                edit.path.replace("/home/dev/shop/", ""),
                edit.action,
                edit.added,
                edit.removed,
            )
        };
        let expected = [
            ("write", "plan.py", Created, Some(10), Some(0)),
            ("edit", "plan.py", Modified, Some(1), Some(1)),
            (shell, "beds.txt", Modified, None, None),
            (patch, "notes.txt", Created, Some(1), Some(0)),
            (patch, "stock.txt", Modified, Some(1), Some(1)),
            (patch, "beds.txt", Deleted, Some(0), Some(1)),
        ];
        let expected =
            expected.map(|(tool, path, action, added, removed)| (tool.into(), path.into(), action, added, removed));
        assert_eq!(of_kind(&session, FileChange).iter().map(describe).collect::<Vec<_>>(), expected, "{case}");

        let edits = edits(&session);
        assert!(
            edits[1].located && edits[1].diff.contains("\n-        sow(4)\n+        sow(40)\n         sow(5)"),
            "{case}"
        );
        assert!(edits[4].moved_from.as_ref().unwrap().ends_with("prices.txt"), "{case}");
    }
}

#[test]
fn a_shell_call_has_its_input_its_command_and_its_exit_code() {
    for case in ["tools", "v2-tools"] {
        let session = Home::from_fixture(case).session();
        let calls = of_kind(&session, ToolCall);
        let call = calls.iter().find(|call| call.exit_code == Some(3)).unwrap();
        let command = "echo tray $((8+9)) is dry >&2; exit 3";
        assert_eq!(
            (call.command.as_deref(), &json!(call.input)["command"]),
            (Some(command), &json!(command)),
            "{case}"
        );
    }
}

#[test]
fn a_stored_diff_gets_its_indentation_back() {
    let input = json!({ "filePath": "a.py", "oldString": "x()\n\t\t\t}", "newString": "y()\n\t\t\t\t}" });
    let metadata = json!({ "diff": "--- a.py\n+++ a.py\n@@ -7,4 +7,4 @@\n if a:\n-\tx()\n-\t}\n+\ty()\n+\t\t}\n \n" });
    let call = tool("edit", json!({ "status": "completed", "input": input, "metadata": metadata }));
    let diff = "@@ -7,4 +7,4 @@\n \t\tif a:\n-\t\t\tx()\n-\t\t\t}\n+\t\t\ty()\n+\t\t\t\t}\n ";
    assert_eq!(edits(&answer_with(&[call]).session())[0].diff, diff);
}

#[test]
fn without_a_stored_diff_the_arguments_give_the_edit() {
    let done = |name, input| tool(name, json!({ "status": "completed", "input": input }));
    let patch = "*** Begin Patch\n*** Add File: c\n+one\n*** Update File: d\n@@ fn\n-two\n+three\n*** Delete File: e\n*** End Patch";
    let home = answer_with(&[
        done("write", json!({ "filePath": "a", "content": "x\n" })),
        done("multiedit", json!({ "filePath": "b", "edits": [{ "oldString": "p", "newString": "q" }] })),
        done("apply_patch", json!({ "patchText": patch })),
    ]);
    let session = home.session();
    let counted: Vec<_> =
        edits(&session).iter().map(|edit| (&*edit.path, edit.action, edit.added, edit.removed)).collect();
    let one = Some(1);
    assert_eq!(
        counted,
        [
            ("a", Modified, one, None),
            ("b", Modified, one, one),
            ("c", Created, one, Some(0)),
            ("d", Modified, one, one),
            ("e", Deleted, Some(0), None)
        ]
    );
}

#[test]
fn a_file_that_was_only_moved_has_no_changed_line() {
    let file = json!({ "filePath": "a", "movePath": "b", "type": "move", "patch": "Index: a\n===\n--- a\n+++ a\n" });
    let call = tool("apply_patch", json!({ "status": "completed", "metadata": { "files": [file] } }));
    assert_eq!(edits(&answer_with(&[call]).session()), [&Edit::from_diff("a", "").moved_to("b")]);
}

#[test]
fn a_subagents_change_is_not_also_its_parents() {
    let parts = [tool("task", json!({ "status": "completed" })), json!({ "type": "patch", "files": ["/shop/a"] })];
    assert_eq!(edits(&answer_with(&parts).session()).len(), 0);
    assert_eq!(edits(&answer_with(&parts[1..]).session()).len(), 1);
}

#[test]
fn questions_and_todo_lists_read_as_text() {
    let shown = texts(&Home::from_fixture("edits").session());
    assert_eq!(shown[1..3], ["[>] Write the plan"; 2]);
    assert!(shown.contains(&"Which herbs?\n- Dill: Sells out\n- Sage: Keeps".into()), "{shown:#?}");
}

#[test]
fn words_typed_in_a_refusal_are_a_prompt_and_a_rules_refusal_is_not() {
    let refused = |error| tool("bash", json!({ "status": "error", "error": error }));
    let plain = "The user rejected permission to use this specific tool call";
    let home = answer_with(&[
        refused(json!(format!("{plain}."))),
        refused(json!(format!("{plain} with the following feedback: use make"))),
        refused(json!({ "type": "permission.rejected", "message": "Permission denied: shell" })),
    ]);
    let session = home.session();
    assert_eq!(of_kind(&session, Prompt).iter().map(|prompt| &*prompt.text).collect::<Vec<_>>(), ["use make"]);
}

#[test]
fn numbers_are_read_as_strings_and_floats() {
    let home = Home::new();
    let tokens = json!({ "input": "100", "output": 40.0, "reasoning": null, "cache": { "read": "7.0" } });
    let call = tool("bash", json!({ "status": "completed", "metadata": { "exit": "2" } }));
    home.message("m1", 2000, json!({ "role": "assistant", "tokens": tokens, "cost": "0.5" }), &[call]);
    let session = home.session();
    assert_eq!(session.summary.usage, Some(longhouse_core::Usage::new(100, 40, 7)));
    assert_eq!((session.billed_usd, session.events[1].exit_code), (Some(0.5), Some(2)));
}

#[test]
fn a_cost_of_zero_is_unknown() {
    let home = Home::new();
    home.message("m1", 2000, json!({ "role": "assistant", "tokens": { "output": 5 }, "cost": 0 }), &[]);
    assert_eq!(home.session().billed_usd, None);
}

#[test]
fn a_forks_placeholder_is_no_title() {
    let home = Home::new();
    home.says("m1", 2000, "user", "Sort the bulbs.");
    home.sql("UPDATE session SET title = title || ' (fork #2)'");
    assert_eq!(home.session().summary.title.as_deref(), Some("Sort the bulbs."));
}
