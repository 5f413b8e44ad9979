//! `omp_background_v1`: an `async` shell and a task's subagent outlive the turn that starts them.
//!
//! The native source is all that omp wrote on its RPC connection, as a `tee` in front of it saw it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;

use camino::Utf8Path;
use longhouse_qualify::background::{
    CheckError, CheckResult, Harness, Host, Recording, Scenario, ensure, gate, list, oracle, recorder, target, text,
};
use longhouse_qualify::model::Script;
use serde_json::{Value, json};

pub(super) const SCENARIO: Scenario = Scenario::background(
    "omp_background_v1",
    &[
        recorder(record),
        oracle("the_list_is_of_the_bound_session_and_connection", identity),
        oracle("the_turn_ends_while_both_jobs_run", turn_ends),
        target("jobs_are_served_active_then_none", served),
        target("progress_is_served_for_its_child", progress),
        target("final_statuses_outlast_the_next_turn", finals),
    ],
    include_str!("mod.rs"),
);

/// Each moment at which both jobs run, and the gate at which the child then waits.
const BUSY: [(&str, &str); 2] = [("both_run", "first"), ("child_moved", "second")];
/// Both jobs have ended, and the session has had another turn.
const ALL_DONE: &str = "all_done";

/// The first `omp` on the world's `PATH`. With `exec`, the process that Longhouse knows is omp's own.
const LOGGING_WRAPPER: &str = r#"#!/usr/bin/env bash
PATH=${PATH#*:}:${PATH%%:*}
[ "$1" = --mode ] && exec > >(exec tee -a "$HOME/rpc.log")
exec omp "$@"
"#;

fn record(harness: &mut Harness) -> CheckResult {
    let home = harness.world().home().to_owned();
    let program = home.with_file_name("bin/omp");
    let log = home.join("rpc.log");
    let native = home.join("rpc.jsonl");
    fs::write(&program, LOGGING_WRAPPER)?;
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755))?;
    Recording::make(harness, &native, |harness, host, served| {
        let played = play(harness, host, &log, served);
        fs::write(&native, whole_lines(&log))?;
        played
    })
}

fn whole_lines(log: &Utf8Path) -> Vec<u8> {
    let mut bytes = fs::read(log).unwrap_or_default();
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    bytes
}

fn play(harness: &mut Harness, host: &Host, log: &Utf8Path, served: &mut BTreeMap<String, Value>) -> CheckResult {
    let id = harness.start_detached().map_err(CheckError::in_preparation)?;
    let shell = gate::command("shell") + "; exit 3";
    let [first, second] = BUSY.map(|(_, name)| gate::command(name));
    let words = format!("Run `{first}` in the foreground. In a second call run `{second}` likewise.");
    let task =
        harness.prompt(&words, Script::new().shell(&first).shell(&second).call("yield", json!({"data": {"gates": 2}})));
    let words = format!(
        "Run `{shell}` with `async`. With your `task` tool, give one subagent the task \"{words}\". \
         Then end your turn, and wait for neither."
    );
    let script = Script::new()
        .call("bash", json!({"command": shell, "async": true}))
        .call("task", json!({"context": "Two gates.", "tasks": [{"name": "Gates", "task": task.text}]}))
        .say("Both are running.");
    harness.send(&id, &harness.prompt(&words, script)).map_err(CheckError::in_preparation)?;

    // omp lists its jobs when it is asked for its state, which a status does.
    let wait_for_frames = |awaited: &str, holds: &dyn Fn(&[Value]) -> bool| {
        let said = harness.until(awaited, || {
            harness.status(&id)?;
            let bytes = whole_lines(log);
            let frames: Vec<_> = serde_json::Deserializer::from_slice(&bytes).into_iter().flatten().collect();
            Ok(holds(&frames).then_some(()))
        });
        said.map_err(|error| harness.unless_real_model(error))
    };
    gate::reach(harness, "shell")?;
    for (moment, name) in BUSY {
        gate::reach(harness, name)?;
        harness.wait(&id, "idle")?;
        wait_for_frames("the child's progress", &|frames| child_at(frames, name).is_some())?;
        served.insert(moment.into(), host.status(harness, &id)?);
        gate::open(harness, name)?;
    }
    gate::open(harness, "shell")?;
    wait_for_frames("both jobs' results", &|frames| {
        let jobs = listings(frames).last().unwrap_or_default();
        let is_delivered = |job: &Listed<'_>| delivered(frames).any(|id| id == job.id);
        !jobs.is_empty() && jobs.iter().all(|job| job.status != "running" && is_delivered(job))
    })?;
    harness.wait(&id, "idle")?;
    harness.run_one_turn(&id).map_err(CheckError::in_preparation)?;
    served.insert(ALL_DONE.into(), host.status(harness, &id)?);
    Ok(())
}

/// A line of `/jobs`, such as `  [bg_1] bash (failed) — 6s`.
#[derive(Debug)]
struct Listed<'a> {
    id: &'a str,
    tool: &'a str,
    status: &'a str,
}

fn listed(line: &str) -> Option<Listed<'_>> {
    let mut words = line.strip_prefix("  [")?.split(['[', ']', '(', ')', ' ']).filter(|word| !word.is_empty());
    Some(Listed { id: words.next()?, tool: words.next()?, status: words.next()? })
}

fn of_type<'a>(frames: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    frames.iter().filter(move |frame| frame["type"] == kind)
}

fn listings(frames: &[Value]) -> impl Iterator<Item = Vec<Listed<'_>>> {
    of_type(frames, "command_output").map(|output| text(&output["text"]).lines().filter_map(listed).collect())
}

/// The jobs whose results omp has given the model.
fn delivered(frames: &[Value]) -> impl Iterator<Item = &str> {
    let messages = of_type(frames, "message_end").map(|frame| &frame["message"]);
    let results = messages.filter(|message| message["customType"] == "async-result");
    results.flat_map(|result| list(&result["details"]["jobs"])).map(|job| text(&job["jobId"]))
}

/// The id of the subagent that omp has shown at a gate, and the command that it showed.
fn child_at<'a>(frames: &'a [Value], name: &str) -> Option<(&'a str, &'a str)> {
    let children = of_type(frames, "response").flat_map(|response| list(&response["data"]["subagents"]));
    let mut commands = children.map(|child| (text(&child["id"]), text(&child["progress"]["currentToolArgs"])));
    commands.find(|(_, command)| command.contains(&format!("at-{name}")))
}

/// The id and kind of each job that the session started.
fn jobs(recording: &Recording) -> BTreeSet<(&str, &str)> {
    let calls = of_type(&recording.native, "tool_execution_end").filter(|call| call["toolName"] == "bash");
    let shells = calls.filter_map(|call| Some((call["result"]["details"]["async"]["jobId"].as_str()?, "shell")));
    shells.chain(child_at(&recording.native, BUSY[0].1).map(|(id, _)| (id, "subagent"))).collect()
}

fn identity(recording: &Recording) -> CheckResult {
    let connections = of_type(&recording.native, "ready").count();
    ensure!(connections == 1, "the source is of {connections} connections");
    let states = of_type(&recording.native, "response").filter(|response| response["command"] == "get_state");
    let named: BTreeSet<_> = states.map(|state| text(&state["data"]["sessionId"])).collect();
    let statuses = [BUSY[0].0, BUSY[1].0, ALL_DONE].map(|moment| recording.at(moment));
    let bound = BTreeSet::from(statuses.map(|status| text(&status["session"]["native_id"])));
    ensure!(named == bound && bound.len() == 1 && !bound.contains(""), "omp names {named:?}, and the host {bound:?}");
    let is_linked = |status: &&Value| status["connection"] == "connected" && status["run_id"] == statuses[0]["run_id"];
    ensure!(statuses[0]["run_id"].is_string() && statuses.iter().all(is_linked), "they are not of one connected run");
    Ok(())
}

fn turn_ends(recording: &Recording) -> CheckResult {
    let frames = &recording.native;
    let started = jobs(recording);
    let end = frames.iter().position(|frame| frame["type"] == "agent_end").unwrap_or(frames.len());
    let runs = |job: &Listed<'_>| {
        job.status == "running" && started.contains(&(job.id, if job.tool == "task" { "subagent" } else { "shell" }))
    };
    let lists_both = listings(&frames[end..]).any(|jobs| jobs.len() == 2 && jobs.iter().all(runs));
    ensure!(lists_both, "{started:?} were started, and no list after the turn has both running");
    for phase in BUSY.map(|(moment, _)| &recording.at(moment)["phase"]) {
        ensure!(phase == "idle", "while only its jobs work, the session is {phase}");
    }
    Ok(())
}

fn served(recording: &Recording) -> CheckResult {
    BUSY.iter().try_for_each(|(moment, _)| recording.ensure_served(moment, &jobs(recording)))?;
    recording.ensure_served(ALL_DONE, &BTreeSet::new())
}

fn progress(recording: &Recording) -> CheckResult {
    for (moment, name) in BUSY {
        let said = child_at(&recording.native, name);
        let items = list(&recording.at(moment)["background"]["items"]).iter();
        let served: Vec<_> = items.filter_map(|job| Some((text(&job["id"]), job["progress"].as_str()?))).collect();
        ensure!(
            matches!((said, &served[..]), (Some((child, command)), [(job, doing)]) if child == *job && doing.ends_with(command)),
            "omp reports {said:?}, and the host serves {served:?}"
        );
    }
    Ok(())
}

fn finals(recording: &Recording) -> CheckResult {
    let last = listings(&recording.native).filter(|jobs| !jobs.is_empty()).last().unwrap_or_default();
    let said: BTreeSet<_> = last.iter().map(|job| (job.id, job.status)).collect();
    let finished = list(&recording.at(ALL_DONE)["finished_jobs"]).iter();
    let served: BTreeSet<_> = finished.map(|job| (text(&job["id"]), text(&job["status"]))).collect();
    let statuses: BTreeSet<_> = said.iter().map(|(_, status)| *status).collect();
    ensure!(
        served == said && statuses == ["completed", "failed"].into(),
        "omp lists {said:?}, and the host serves {served:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests;
