//! `longhouse run`.

mod cursor;
mod faults;
mod real_clis;
mod storage;

use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::world::{Ran, list, text};

/// Starts `longhouse --json ARGS`, and leaves it running.
fn start(mut longhouse: Command, args: &[&str]) -> Child {
    longhouse.arg("--json").args(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The report of a turn that must have this outcome, and the exit status that goes with it.
#[track_caller]
fn report(caller: Child, outcome: &str) -> Value {
    let ran = Ran::from(caller.wait_with_output().unwrap());
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:#?}"));
    assert_eq!(
        (text(&report["outcome"]).as_str(), ran.code),
        (outcome, Some((outcome != "completed").into())),
        "{ran:#?}"
    );
    report
}

/// Kills a process that a status names, and so one that this test started.
fn kill(process: &Value) {
    assert!(Command::new("/bin/sh").args(["-c", &format!("kill -9 {}", process["pid"])]).status().unwrap().success());
}

/// The prompts and replies in what `show` printed.
fn conversation(mut shown: Value) -> Vec<String> {
    let spoken = list(shown["events"].take()).into_iter();
    spoken
        .filter(|event| event["kind"] == "prompt" || event["kind"] == "reply")
        .map(|event| text(&event["text"]))
        .collect()
}
