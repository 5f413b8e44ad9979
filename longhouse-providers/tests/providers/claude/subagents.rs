//! Subagents that show in their parent's file, and those of abandoned turns.

use longhouse_core::Usage;

use super::*;

fn by_agent(record: Value) -> Value {
    with(record, json!({"isSidechain": true}))
}

fn relayed(uuid: &str, inner: Value) -> Value {
    with(record("progress", uuid, "a"), json!({"data": {"type": "agent_progress", "agentId": "x", "message": inner}}))
}

/// A subagent's edit and its result.
fn work(output: u64) -> [Value; 2] {
    let mut edit =
        assistant("m", "", call("e", "Edit", json!({"file_path": "/f", "old_string": "a", "new_string": "b"})));
    edit["message"]["usage"] = json!({"input_tokens": 7, "output_tokens": output});
    edit["message"]["model"] = json!("small");
    [with(edit, json!({"timestamp": at(2)})), user("n", "m", result("e", "done"))]
}

fn parent_with_progress() -> Vec<Value> {
    let [edit, done] = work(1);
    let read = assistant("o", "", call("r", "Read", json!({"file_path": "/g"})));
    let start = with(user("a", "", "one"), json!({"timestamp": at(1)}));
    vec![
        start,
        relayed("b", edit),
        relayed("c", done),
        relayed("d", read),
        relayed("e", user("p", "", result("r", "g"))),
    ]
}

fn diffs(session: &Transcript) -> Vec<&str> {
    session.events.iter().filter_map(|event| Some(event.edit.as_ref()?.diff.as_str())).collect()
}

#[test]
fn work_that_only_progress_records_hold_is_the_parents() {
    let found = session(&parent_with_progress());
    assert_eq!(diffs(&found), ["@@ -1,1 +1,1 @@\n-a\n+b"]);
    assert_eq!(found.events.iter().filter(|event| event.live && event.nested).count(), 3);
    assert_eq!((found.events.len(), found.summary.usage, found.summary.model), (4, Some(Usage::new(7, 2, 0)), None));
}

#[test]
fn a_subagents_own_file_replaces_what_progress_records_hold() {
    let home = Home::new();
    home.records("s.jsonl", &parent_with_progress()[..3]);
    home.records("s/subagents/agent-x.jsonl", &work(40).map(by_agent));
    let sessions = home.sessions();
    assert_eq!((shown(&sessions[0].events), sessions[0].summary.usage), (vec!["Prompt: one".to_owned()], None));
    assert_eq!((diffs(&sessions[1]).len(), sessions[1].summary.usage), (1, Some(Usage::new(7, 40, 0))));
}

#[test]
fn a_subagent_in_its_parents_file_is_nested_and_shares_the_fate_of_its_turn() {
    let inline = [by_agent(user("x", "", "task")), by_agent(assistant("y", "x", "nine"))];
    let mut records = [&[user("a", "", "one")][..], &inline[..]].concat();
    let events = session(&records).events;
    assert_eq!(shown(&events), ["Prompt: one", "Context: task", "Reply: nine"]);
    assert_eq!(events.iter().map(|event| event.nested).collect::<Vec<_>>(), [false, true, true]);
    records.push(user("b", "", "two"));
    assert_eq!(shown(&session(&records).events), ["(Prompt: one)", "(Context: task)", "(Reply: nine)", "Prompt: two"]);
}

#[test]
fn a_subagent_is_abandoned_with_the_turn_that_started_it() {
    let home = Home::new();
    let start = |uuid, parent, id, task: &str| assistant(uuid, parent, call(id, "Agent", json!({"prompt": task})));
    let done =
        |uuid, parent, id, outcome| with(user(uuid, parent, result(id, "ok")), json!({"toolUseResult": outcome}));
    let mut records = vec![
        user("a", "", "one"),
        start("b", "a", "t1", "task of kept"),
        user("c", "b", "two"),
        start("d", "c", "t2", "other words"),
        start("e", "d", "t3", "other words"),
        done("f", "e", "t3", json!({"agentId": "named"})),
        start("g", "f", "t4", "task of unlinked"),
        done("h", "g", "t5", json!({"runId": "wf_1"})),
    ];
    for agent in
        ["agent-kept", "agent-meta", "agent-named", "agent-inner", "agent-unlinked", "workflows/wf_1/agent-run"]
    {
        let task = format!("task of {}", agent.rsplit('-').next().unwrap());
        home.records(&format!("s/subagents/{agent}.jsonl"), &[by_agent(user("a", "", task))]);
    }
    home.records("s/subagents/agent-meta.meta.json", &[json!({"toolUseId": "t2"})]);
    home.records("s/subagents/agent-inner.meta.json", &[json!({"parentAgentId": "meta"})]);
    let live = |records: &[Value]| {
        home.records("s.jsonl", records);
        let sessions = home.sessions().into_iter().filter(|session| session.events[0].live);
        sessions.map(|session| session.summary.native_id.to_string()).collect::<Vec<_>>()
    };
    assert_eq!(live(&records).len(), 7);
    records.push(user("i", "b", "instead"));
    assert_eq!(live(&records), ["s", "s/agent-kept"]);
}
