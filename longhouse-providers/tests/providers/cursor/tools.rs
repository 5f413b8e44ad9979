//! Commands, edits and thoughts, in each kind of source.

use longhouse_core::Transcript;
use serde_json::json;

use super::compose::*;

fn edits(session: &Transcript) -> Vec<(&str, &str)> {
    session.events.iter().filter_map(|event| event.edit.as_deref()).map(|edit| (&*edit.path, &*edit.diff)).collect()
}

#[test]
fn a_command_has_its_exit_code_and_only_its_own_output() {
    for tool in ["Shell", "run_terminal_cmd"] {
        let text = json!("Exit code: 2\n\nCommand output:\n\n```\nno\n```\n\nThe shell keeps its state.");
        let store =
            Store::of(&[user("go"), call("1", tool, json!({"command": "make"})), result("1", tool, text, "failure")]);
        let events = Home::new().store(STORE, &store).session().events;
        assert_eq!(events[1].input.as_ref().unwrap().value(), json!({"command": "make"}));
        assert_eq!(
            (events[2].command.as_deref(), events[2].exit_code, &*events[2].text),
            (Some("make"), Some(2), "no\n")
        );
    }
}

#[test]
fn each_edit_that_succeeded_has_a_diff() {
    let patch = json!("*** Begin Patch\n*** Add File: c\n+z\n*** End Patch");
    let mut messages = vec![user("go")];
    for (id, tool, arguments, outcome) in [
        ("1", "StrReplace", json!({"path": "a", "old_string": "y", "new_string": "z"}), "success"),
        ("2", "Write", json!({"path": "b", "contents": "z"}), "rejected"),
        ("3", "ApplyPatch", patch, "success"),
        ("4", "delete_file", json!({"target_file": "d"}), "success"),
    ] {
        messages.extend([call(id, tool, arguments), result(id, tool, json!(""), outcome)]);
    }
    let session = Home::new().store(STORE, &Store::of(&messages)).session();
    assert_eq!(edits(&session), [("a", "@@ -1,1 +1,1 @@\n-y\n+z"), ("c", "@@ -0,0 +1,1 @@\n+z"), ("d", "")]);
}

#[test]
fn a_text_transcript_has_thoughts_reads_and_edits_of_several_lines() {
    let text = "user:\n<user_query>\nGo\n</user_query>\nassistant:\n<think>\nHm.\n</think>\nThe <think> tag stays.\n\
                [Tool call] write\n  contents: beds:\n  north: kale\nend\n  file_path: a.yml\n\n[Tool result] write\n\
                assistant:\n[Tool call] read_file\n  target_file: b\n";
    let session = Home::new().write(".cursor/projects/shop/agent-transcripts/chat.txt", text).session();
    assert_eq!(shown(&session.events)[1..3], ["Reasoning: Hm.", "Reply: The <think> tag stays."]);
    assert_eq!(edits(&session), [("a.yml", "@@ -0,0 +1,3 @@\n+beds:\n+  north: kale\n+end")]);
    assert_eq!(session.events.last().unwrap().files[0].path, "b");
}

#[test]
fn a_chat_in_an_unknown_format_is_reported() {
    let home = Home::new();
    home.write(".cursor/chats/0a1b/one/store.v2.db", "x").write(".cursor/chats/0a1b/one/store.db-wal", "x");
    home.write(".cursor/projects/shop/agent-transcripts/two/two.cbor", "x");
    let errors = crate::fixtures::read_errors(&home.provider());
    assert!(errors.len() == 2 && errors.iter().all(|error| error.contains("does not read")), "{errors:?}");
}
