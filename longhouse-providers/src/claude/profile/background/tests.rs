//! Each oracle fails on the damage that it is there to find, and the others do not.

use super::*;

fn healthy() -> Recording {
    let tasks = json!([
        {"id": "b1", "type": "shell", "status": "running"},
        {"id": "a1", "type": "subagent", "status": "running"},
    ]);
    let mut native = [
        ("PostToolUse", json!({"tool_response": {"backgroundTaskId": "b1"}})),
        ("PostToolUse", json!({"tool_response": {"agentId": "a1"}})),
        ("SubagentStart", json!({"agent_id": "a1"})),
        ("Stop", json!({"background_tasks": tasks})),
        ("PreToolUse", json!({"agent_id": "a1", "tool_use_id": "t1"})),
        ("PostToolUse", json!({"agent_id": "a1", "tool_use_id": "t1"})),
        ("SubagentStop", json!({"agent_id": "a1"})),
        ("Stop", json!({"background_tasks": []})),
    ];
    for (event, payload) in &mut native {
        payload["hook_event_name"] = json!(event);
        payload["session_id"] = json!("s1");
    }
    let active = json!({"state": "active", "items": [{"id": "b1", "kind": "shell"}, {"id": "a1", "kind": "subagent"}]});
    let status = |work: &Value| json!({"session": {"native_id": "s1"}, "phase": "idle", "background": work});
    let served = [(BOTH_RUN, &active), (CHILD_MOVED, &active), (ALL_DONE, &json!({"state": "none"}))];
    Recording {
        native: native.map(|(_, payload)| payload).into(),
        served: served.map(|(moment, work)| (moment.to_owned(), status(work))).into(),
    }
}

fn failing_after(damage: impl FnOnce(&mut Recording)) -> Vec<&'static str> {
    let mut recording = healthy();
    damage(&mut recording);
    let verdicts = [
        ("identity", identity(&recording)),
        ("turn_ends", turn_ends(&recording)),
        ("child", child(&recording)),
        ("empty_list", empty_list(&recording)),
        ("served", served(&recording)),
    ];
    verdicts.into_iter().filter_map(|(name, verdict)| verdict.is_err().then_some(name)).collect()
}

fn failing_when_served(moment: &str, pointer: &str, value: &str) -> Vec<&'static str> {
    failing_after(|it| *it.served.get_mut(moment).unwrap().pointer_mut(pointer).unwrap() = json!(value))
}

#[test]
fn damage_to_the_native_source_is_found() {
    assert_eq!(failing_after(|_| ()), [""; 0]);
    assert_eq!(failing_after(|it| it.native[4]["session_id"] = json!("s2")), ["identity"]);
    assert_eq!(failing_after(|it| it.native[0]["tool_response"] = json!({})), ["turn_ends"]);
    assert_eq!(failing_after(|it| it.native[5]["tool_use_id"] = json!("t2")), ["child"]);
    assert_eq!(failing_after(|it| drop(it.native.remove(6))), ["child"]);
    let unlist = |it: &mut Recording| drop(it.native[7].as_object_mut().unwrap().remove("background_tasks"));
    assert_eq!(failing_after(unlist), ["empty_list"]);
}

#[test]
fn a_wrong_served_state_is_found() {
    assert_eq!(failing_when_served(ALL_DONE, "/session/native_id", "s2"), ["identity"]);
    assert_eq!(failing_when_served(CHILD_MOVED, "/phase", "executing"), ["child"]);
    assert_eq!(failing_when_served(BOTH_RUN, "/background/items/1/id", "a2"), ["served"]);
    assert_eq!(failing_when_served(ALL_DONE, "/background/state", "unknown"), ["served"]);
}
