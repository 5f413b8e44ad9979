//! Each oracle fails on the damage that it is there to find, and the others do not.

use super::*;

fn healthy() -> Recording {
    let output = |text: &str| json!({"type": "command_output", "text": text});
    let child = |command: &str| json!({"subagents": [{"id": "Gates", "progress": {"currentToolArgs": command}}]});
    let native = vec![
        json!({"type": "ready"}),
        json!({"type": "response", "command": "get_state", "data": {"sessionId": "s1"}}),
        json!({"type": "tool_execution_end", "toolName": "bash", "result": {"details": {"async": {"jobId": "bg_1"}}}}),
        json!({"type": "agent_end"}),
        output("  [bg_1] bash (running) — 1s\n  [Gates] task (running) — 1s"),
        json!({"type": "response", "data": child("touch at-first")}),
        json!({"type": "response", "data": child("touch at-second")}),
        output("  [bg_1] bash (failed) — 2s\n  [Gates] task (completed) — 2s"),
    ];
    let status = |background: Value| {
        let finished = json!([{"id": "bg_1", "status": "failed"}, {"id": "Gates", "status": "completed"}]);
        json!({"session": {"native_id": "s1"}, "run_id": "r1", "connection": "connected", "phase": "idle",
               "background": background, "finished_jobs": finished})
    };
    let held_turn = BUSY.map(|(moment, name)| {
        let child = json!({"id": "Gates", "kind": "subagent", "progress": format!("bash: touch at-{name}")});
        (moment, json!({"state": "active", "items": [{"id": "bg_1", "kind": "shell", "progress": null}, child]}))
    });
    let served = held_turn.into_iter().chain([(ALL_DONE, json!({"state": "none"}))]);
    Recording { native, served: served.map(|(moment, work)| (moment.to_owned(), status(work))).collect() }
}

fn failing_after(damage: impl FnOnce(&mut Recording)) -> Vec<&'static str> {
    let mut recording = healthy();
    damage(&mut recording);
    let verdicts = [identity, turn_ends, served, progress, finals].map(|oracle| oracle(&recording));
    let names = ["identity", "turn_ends", "served", "progress", "finals"].into_iter();
    names.zip(verdicts).filter_map(|(name, verdict)| verdict.is_err().then_some(name)).collect()
}

#[test]
fn damage_to_the_native_source_is_found() {
    assert_eq!(failing_after(|_| ()), [""; 0]);
    assert_eq!(failing_after(|it| it.native.push(json!({"type": "ready"}))), ["identity"]);
    assert_eq!(failing_after(|it| it.native[1]["data"]["sessionId"] = json!("s2")), ["identity"]);
    assert_eq!(failing_after(|it| it.native.swap(3, 4)), ["turn_ends"]);
    assert_eq!(failing_after(|it| drop(it.native.pop())), ["finals"]);
}

#[test]
fn a_wrong_served_state_is_found() {
    for (moment, pointer, value, oracle) in [
        (ALL_DONE, "/run_id", "r2", "identity"),
        (BUSY[1].0, "/phase", "executing", "turn_ends"),
        (ALL_DONE, "/background/state", "unknown", "served"),
        (BUSY[0].0, "/background/items/0/progress", "bash: touch at-first", "progress"),
        (BUSY[1].0, "/background/items/1/progress", "bash: touch at-first", "progress"),
        (ALL_DONE, "/finished_jobs/0/status", "completed", "finals"),
    ] {
        let damage =
            |it: &mut Recording| *it.served.get_mut(moment).unwrap().pointer_mut(pointer).unwrap() = json!(value);
        assert_eq!(failing_after(damage), [oracle], "{pointer}");
    }
}
