//! Which records are on the live thread.

use longhouse_core::{ByteRun, Kept, KeptError, NativeId, Part};

use super::*;

fn thread(records: &[Value]) -> Vec<String> {
    shown(&session(records).events)
}

fn boundary(uuid: &str, follows: Option<&str>) -> Value {
    with(record("system", uuid, ""), json!({"subtype": "compact_boundary", "logicalParentUuid": follows}))
}

#[test]
fn a_later_prompt_picks_the_branch_whatever_last_prompt_says() {
    let stale = json!({"type": "last-prompt", "leafUuid": "b"});
    let records = [assistant("a", "", "one"), user("b", "a", "two"), user("c", "a", "three"), stale];
    assert_eq!(thread(&records), ["Reply: one", "(Prompt: two)", "Prompt: three"]);
}

#[test]
fn a_rewind_shows_through_the_caveat_before_a_command() {
    let caveat = with(user("c", "a", "note"), json!({"isMeta": true}));
    let records = [
        assistant("a", "", "one"),
        user("b", "a", "two"),
        caveat,
        user("d", "c", "<command-name>/exit</command-name>"),
    ];
    assert_eq!(thread(&records), ["Reply: one", "(Prompt: two)", "Context: note", "Command: /exit"]);
}

fn two_turns() -> Vec<Value> {
    vec![user("a", "", "one"), assistant("b", "a", "1"), user("c", "b", "two"), assistant("d", "c", "2")]
}

fn is_all_live(records: &[Value]) -> bool {
    session(records).events.iter().all(|event| event.live && event.kind != EventKind::Gap)
}

#[test]
fn late_bookkeeping_that_names_an_old_parent_is_no_rewind() {
    for parent in ["", "a", "b", "c", "lost"] {
        let late = [
            with(record("system", "x", parent), json!({"subtype": "api_error"})),
            record("progress", "x", parent),
            record("attachment", "x", parent),
            boundary("x", Some(parent)),
        ];
        for row in late {
            assert!(is_all_live(&[two_turns(), vec![row.clone(), user("e", "x", "three")]].concat()), "{row}");
        }
    }
}

#[test]
fn a_fork_is_no_rewind_unless_both_branches_begin_with_typed_input() {
    let exit = user("x", "d", "<command-name>/exit</command-name>");
    for later in [
        vec![user("e", "c", "resumed from before the reply")],
        vec![assistant("e", "b", "a second reply")],
        vec![exit, user("e", "d", "resumed from before the exit")],
        vec![user("e", "", "Implement the following plan:\n\n# Dig")],
        vec![user("e", "b", "in a second terminal"), user("f", "d", "in the first again")],
    ] {
        assert!(is_all_live(&[two_turns(), later.clone()].concat()), "{later:?}");
    }
}

#[test]
fn a_rewind_shows_though_its_parent_was_never_written() {
    let records = [assistant("a", "", "one"), user("b", "lost", "two"), user("c", "lost", "three")];
    assert_eq!(thread(&records), ["Reply: one", "(Prompt: two)", "Prompt: three"]);
}

#[test]
fn a_rewind_to_the_start_abandons_everything() {
    assert_eq!(thread(&[user("a", "", "one"), user("b", "", "two")]), ["(Prompt: one)", "Prompt: two"]);
}

#[test]
fn a_missing_parent_is_a_gap_only_if_conversation_is_missing() {
    let last = |record| thread(&[two_turns(), vec![record]].concat()).split_off(4);
    assert_eq!(last(user("e", "lost", "three")), ["Prompt: three"]);
    assert_eq!(last(assistant("e", "lost", "3")), ["BrokenLink", "Reply: 3"]);
    assert_eq!(last(user("e", "lost", result("t", "ok"))), ["BrokenLink", "ToolResult: ok"]);
    assert_eq!(thread(&[assistant("b", "lost", "1")]), ["BrokenLink", "Reply: 1"]);
    assert!(is_all_live(&[user("a", "", "one"), assistant("b", "lost", "1")]));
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
    assert_eq!(thread(&records), ["Prompt: one", "Prompt: two", "Prompt: three"]);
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
fn unknown_and_unreadable_records_hold_the_chain_together() {
    let deep = format!("{}\"x\"{}", r#"[{"content":"#.repeat(100), "}]".repeat(100));
    let too_deep = format!(r#"{{"type":"user","uuid":"c","parentUuid":"b","message":{{"content":{deep}}}}}"#);
    let head = lines(&[user("a", "", "one"), user("x", "a", "rewound"), record("hologram", "b", "x")]);
    let found = session_of_bytes(format!("{head}{too_deep}\n{}\n", user("d", "a", "two")));
    assert_eq!(shown(&found.events), ["Prompt: one", "(Prompt: rewound)", "(UnknownKind)", "(TooDeep)", "Prompt: two"]);
}

#[test]
fn a_very_long_thread_is_walked_without_recursion() {
    let records: Vec<_> = (1..=20_000).map(|n| user(&n.to_string(), &(n - 1).to_string(), "again")).collect();
    let events = session(&records).events;
    assert_eq!(events.iter().filter(|event| event.live && event.kind == EventKind::Prompt).count(), 20_000);
}

/// Two generations of a transcript, each as its path and its content.
struct Rewritten([(&'static str, String); 2]);

impl Kept for Rewritten {
    fn parts(&self, session: &NativeId) -> Result<Vec<Part>, KeptError> {
        Ok(vec![Part::transcript(session.clone(), "transcript.jsonl")])
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        for (generation, (path, text)) in (0..).zip(&self.0) {
            each(ByteRun::new(&part.clone().at(*path), generation, 0, text.as_bytes()));
        }
        Ok(())
    }
}

fn timeline(kept: &Rewritten) -> Vec<String> {
    shown(&Home::new().provider().timeline(&NativeId::new("s"), kept).unwrap())
}

fn rewritten(before: &[Value], after: &[Value]) -> Vec<String> {
    timeline(&Rewritten([("p/s.jsonl", lines(before)), ("p/s.jsonl", lines(after))]))
}

#[test]
fn two_files_with_one_id_are_both_live_in_the_order_of_time() {
    let file = |path, record, minute| (path, lines(&[with(record, json!({"timestamp": at(minute)}))]));
    for parent in ["", "a"] {
        let (first, second) =
            (file("p/s.jsonl", user("a", "", "one"), 1), file("q/s.jsonl", user("b", parent, "two"), 2));
        assert_eq!(timeline(&Rewritten([first.clone(), second.clone()])), ["Prompt: one", "Prompt: two"]);
        assert_eq!(timeline(&Rewritten([second, first])), ["Prompt: one", "Prompt: two"]);
    }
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
