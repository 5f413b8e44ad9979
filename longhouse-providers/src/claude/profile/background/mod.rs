//! `claude_background_v1`: a background shell and a background subagent outlive the turn that starts them.
//!
//! The native source is every hook payload, as a hook of our own beside Longhouse's was given it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use camino::Utf8Path;
use longhouse_qualify::background::{
    CheckError, CheckResult, Harness, Host, Recording, Scenario, ensure, gate, list, oracle, recorder, target, text,
};
use longhouse_qualify::model::Script;
use longhouse_qualify::support::read_settings;
use serde_json::{Value, json};

pub(super) const SCENARIO: Scenario = Scenario::background(
    "claude_background_v1",
    &[
        recorder(record),
        oracle("hooks_name_the_bound_session", identity),
        oracle("the_turn_ends_while_both_jobs_run", turn_ends),
        oracle("child_callbacks_pair_up_and_spare_the_parent", child),
        oracle("the_empty_list_is_explicit", empty_list),
        target("jobs_are_served_active_then_none", served),
    ],
    include_str!("mod.rs"),
);

const EVENTS: [&str; 7] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SubagentStart", "SubagentStop", "Stop"];

/// The parent's turn is over, and both jobs wait.
const BOTH_RUN: &str = "both_run";
/// The child has since finished a tool call and begun another.
const CHILD_MOVED: &str = "child_moved";
const ALL_DONE: &str = "all_done";

fn record(harness: &mut Harness) -> CheckResult {
    let hook_log = harness.world().home().join("hooks.jsonl");
    let path = harness.world().home().join(".claude/settings.json");
    let mut settings = read_settings(&path);
    // One write for each payload, since hooks run side by side.
    let hook = json!({"type": "command", "command": r#"printf '%s\n' "$(cat)" >> "$HOME/hooks.jsonl""#});
    settings["hooks"] = EVENTS.iter().map(|&event| (event, json!([{"hooks": [hook]}]))).collect();
    fs::write(path, settings.to_string())?;
    Recording::make(harness, &hook_log, |harness, host, served| play(harness, host, &hook_log, served))
}

fn play(harness: &mut Harness, host: &Host, hook_log: &Utf8Path, served: &mut BTreeMap<String, Value>) -> CheckResult {
    let id = harness.start_detached().map_err(CheckError::in_preparation)?;
    let [shell, first, second] = ["shell", "first", "second"].map(gate::command);
    let words = format!("Run `{first}` in the foreground. In a second call run `{second}` likewise.");
    let task = harness.prompt(&words, Script::new().shell(&first).shell(&second).say("Through."));
    let words = format!(
        "Start `{shell}` as a background shell. Start a background subagent with the task \"{words}\". \
         Then end your turn, and wait for neither."
    );
    let script = Script::new()
        .call("Bash", json!({"command": shell, "description": "Wait at a gate", "run_in_background": true}))
        .call(
            "Agent",
            json!({"description": "Pass two gates", "prompt": task.text, "subagent_type": "general-purpose"}),
        )
        .say("Both are running.");
    harness.send(&id, &harness.prompt(&words, script)).map_err(CheckError::in_preparation)?;

    gate::reach(harness, "shell")?;
    gate::reach(harness, "first")?;
    harness.wait(&id, "idle")?;
    served.insert(BOTH_RUN.into(), host.status(harness, &id)?);
    gate::open(harness, "first")?;
    gate::reach(harness, "second")?;
    served.insert(CHILD_MOVED.into(), host.status(harness, &id)?);

    gate::open(harness, "second")?;
    gate::open(harness, "shell")?;
    harness.until("a turn to end with no job listed", || {
        let payloads = fs::read_to_string(hook_log)?;
        let last = payloads.lines().last().and_then(|line| serde_json::from_str::<Value>(line).ok());
        Ok(last.filter(|it| it["hook_event_name"] == "Stop" && list(&it["background_tasks"]).is_empty()))
    })?;
    harness.wait(&id, "idle")?;
    served.insert(ALL_DONE.into(), host.status(harness, &id)?);
    Ok(())
}

fn payloads<'a>(recording: &'a Recording, event: &'a str) -> impl Iterator<Item = &'a Value> {
    recording.native.iter().filter(move |payload| payload["hook_event_name"] == event)
}

/// The id and type of each job that was running when the parent's first turn ended.
fn jobs(recording: &Recording) -> BTreeSet<(&str, &str)> {
    let tasks = payloads(recording, "Stop").take(1).flat_map(|stop| list(&stop["background_tasks"]));
    tasks.filter(|task| task["status"] == "running").map(|task| (text(&task["id"]), text(&task["type"]))).collect()
}

fn identity(recording: &Recording) -> CheckResult {
    let hooked: BTreeSet<_> = recording.native.iter().map(|payload| text(&payload["session_id"])).collect();
    let bound =
        BTreeSet::from([BOTH_RUN, CHILD_MOVED, ALL_DONE].map(|at| text(&recording.at(at)["session"]["native_id"])));
    ensure!(
        hooked == bound && bound.len() == 1 && !bound.contains(""),
        "hooks name {hooked:?}, and the host {bound:?}"
    );
    Ok(())
}

fn turn_ends(recording: &Recording) -> CheckResult {
    let started = |(field, kind)| {
        payloads(recording, "PostToolUse").find_map(|call| Some((call["tool_response"].get(field)?.as_str()?, kind)))
    };
    let started: BTreeSet<_> =
        [("backgroundTaskId", "shell"), ("agentId", "subagent")].into_iter().filter_map(started).collect();
    let listed = jobs(recording);
    ensure!(started.len() == 2 && listed == started, "{started:?} were started, and the turn ended with {listed:?}");
    Ok(())
}

fn child(recording: &Recording) -> CheckResult {
    let agent = jobs(recording).into_iter().find_map(|(id, kind)| (kind == "subagent").then_some(id));
    let its = recording.native.iter().filter(|payload| agent.is_some_and(|agent| payload["agent_id"] == agent));
    let callbacks: Vec<_> = its.map(|it| (text(&it["hook_event_name"]), text(&it["tool_use_id"]))).collect();
    let is_pair = |pair: &[_]| matches!(pair, [("PreToolUse", began), ("PostToolUse", ended)] if began == ended);
    ensure!(
        matches!(&callbacks[..], [("SubagentStart", _), calls @ .., ("SubagentStop", _)]
            if !calls.is_empty() && calls.chunks(2).all(is_pair)),
        "the child's callbacks are {callbacks:?}"
    );
    for phase in [BOTH_RUN, CHILD_MOVED].map(|moment| &recording.at(moment)["phase"]) {
        ensure!(phase == "idle", "while only its child works, the parent is {phase}");
    }
    Ok(())
}

fn empty_list(recording: &Recording) -> CheckResult {
    let last = payloads(recording, "Stop").last().and_then(|stop| stop.get("background_tasks"));
    ensure!(last == Some(&json!([])), "the last turn ended with the list {last:?}");
    Ok(())
}

fn served(recording: &Recording) -> CheckResult {
    let running = jobs(recording);
    ensure!(!running.is_empty(), "no job was listed");
    recording.ensure_served(BOTH_RUN, &running)?;
    recording.ensure_served(CHILD_MOVED, &running)?;
    recording.ensure_served(ALL_DONE, &BTreeSet::new())
}

#[cfg(test)]
mod tests;
