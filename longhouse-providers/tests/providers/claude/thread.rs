//! Which records are on the live thread.

use longhouse_core::{Kept, KeptError, NativeId, Part, Run};

use super::*;

fn thread(records: &[Value]) -> Vec<String> {
    shown(&session(records).events)
}

fn boundary(uuid: &str, follows: Option<&str>) -> Value {
    with(record("system", uuid, ""), json!({"subtype": "compact_boundary", "logicalParentUuid": follows}))
}

#[test]
fn the_last_record_picks_the_branch_whatever_last_prompt_says() {
    let stale = json!({"type": "last-prompt", "leafUuid": "b"});
    let records = [user("a", "", "one"), assistant("b", "a", "two"), assistant("c", "a", "three"), stale];
    assert_eq!(thread(&records), ["Prompt: one", "(Reply: two)", "Reply: three"]);
}

#[test]
fn a_rewind_to_the_start_abandons_everything() {
    assert_eq!(thread(&[user("a", "", "one"), user("b", "", "two")]), ["(Prompt: one)", "Prompt: two"]);
}

#[test]
fn a_broken_link_is_marked_and_earlier_turns_stay_live() {
    let records = [user("a", "", "one"), boundary("b", Some("lost")), user("c", "b", "two")];
    assert_eq!(thread(&records), ["Prompt: one", "BrokenLink", "Compaction: Conversation compacted", "Prompt: two"]);
}

#[test]
fn a_compaction_with_no_link_follows_the_record_before_it() {
    assert_eq!(
        thread(&[user("a", "", "one"), boundary("b", None)])[..],
        ["Prompt: one", "Compaction: Conversation compacted"]
    );
}

#[test]
fn cycles_end() {
    assert_eq!(thread(&[user("a", "a", "one")]), ["Prompt: one"]);
    let records = [user("a", "", "one"), user("b", "c", "two"), user("c", "b", "three")];
    assert_eq!(thread(&records), ["Prompt: one", "BrokenLink", "Prompt: two", "Prompt: three"]);
}

#[test]
fn a_parent_may_be_written_after_its_child() {
    let records = [user("a", "", "one"), user("c", "b", "three"), user("b", "a", "two"), user("d", "c", "four")];
    assert_eq!(thread(&records), ["Prompt: one", "Prompt: three", "Prompt: two", "Prompt: four"]);
}

#[test]
fn a_record_written_again_after_a_compaction_is_shown_once() {
    let records = [
        user("a", "", "one"),
        assistant("b", "a", "two"),
        boundary("c", Some("b")),
        assistant("b", "c", "two"),
        user("d", "b", "three"),
    ];
    assert_eq!(thread(&records), ["Prompt: one", "Reply: two", "Compaction: Conversation compacted", "Prompt: three"]);
}

#[test]
fn parallel_calls_and_their_results_are_all_live() {
    let mut second = assistant("c", "b", call("y", "Bash", json!({"command": "pwd"})));
    second["message"]["id"] = json!("msg_b");
    let records = [
        assistant("b", "", call("x", "Bash", json!({"command": "ls"}))),
        second,
        user("d", "c", result("y", "/home")),
        user("e", "b", result("x", "a.txt")),
    ];
    let expected = ["ToolCall: command: ls", "ToolCall: command: pwd", "ToolResult: /home", "ToolResult: a.txt"];
    assert_eq!(thread(&records), expected);
}

#[test]
fn a_subagent_in_its_parents_file_is_never_the_thread() {
    let aside = with(user("b", "", "task"), json!({"isSidechain": true}));
    assert_eq!(thread(&[user("a", "", "one"), aside]), ["Prompt: one", "(Context: task)"]);
}

#[test]
fn unknown_and_unreadable_records_hold_the_chain_together() {
    let deep = format!("{}\"x\"{}", r#"[{"content":"#.repeat(100), "}]".repeat(100));
    let too_deep = format!(r#"{{"type":"user","uuid":"c","parentUuid":"b","message":{{"content":{deep}}}}}"#);
    let head = lines(&[user("a", "", "one"), user("x", "a", "rewound"), record("hologram", "b", "a")]);
    let found = session_of_bytes(format!("{head}{too_deep}\n{}\n", user("d", "c", "two")));
    assert_eq!(shown(&found.events), ["Prompt: one", "(Prompt: rewound)", "UnknownKind", "TooDeep", "Prompt: two"]);
}

#[test]
fn a_very_long_thread_is_walked_without_recursion() {
    let records: Vec<_> = (1..=20_000).map(|n| user(&n.to_string(), &(n - 1).to_string(), "again")).collect();
    let events = session(&records).events;
    assert_eq!(events.iter().filter(|event| event.live && event.kind == EventKind::Prompt).count(), 20_000);
}

/// One transcript, as it was before and after a rewrite.
struct Rewritten([String; 2]);

impl Kept for Rewritten {
    fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError> {
        Ok(vec![Part::transcript(session.clone(), "transcript.jsonl")])
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(Run<'_>)) -> Result<(), KeptError> {
        (0..).zip(&self.0).for_each(|(generation, text)| each(Run::new(part, generation, 0, text.as_bytes())));
        Ok(())
    }
}

fn rewritten(before: &[Value], after: &[Value]) -> Vec<String> {
    shown(&Home::new().provider().timeline(&NativeId::new("s"), &Rewritten([lines(before), lines(after)])).unwrap())
}

#[test]
fn what_a_rewrite_removed_is_live_only_while_the_thread_reaches_it() {
    let [one, two, three] = [user("a", "", "one"), assistant("b", "a", "two"), user("c", "b", "three")];
    let before = [one.clone(), two];
    assert_eq!(rewritten(&before, &[three]), ["Prompt: one", "Reply: two", "Prompt: three"]);
    assert_eq!(rewritten(&before, &[]), ["Prompt: one", "Reply: two"]);
    assert_eq!(rewritten(&before, &before[..1]), ["Prompt: one", "(Reply: two)"]);
    assert_eq!(rewritten(&before, &[one, assistant("b", "a", "2")]), ["Prompt: one", "(Reply: two)", "Reply: 2"]);
}
