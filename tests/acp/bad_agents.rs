//! An agent that misbehaves fails its own turn, with the cause, and leaves no process.

use std::thread;

use super::{Home, PROVIDER, assert_fails};
use crate::world::text;

/// Long enough for Python to start on a busy machine.
const IMPATIENT: &str = "timeout_seconds = 8";

fn assert_fails_its_helm_turn(home: &Home, prompt: &str, cause: &str) {
    let id = &home.launch();
    home.world.attempt(&["--no-sync", "send", id, prompt]);
    let turn = home.world.json(&["--no-sync", "wait", id, "--until", "ended", "--timeout", "100"])["last_turn"].take();
    assert!(turn["outcome"] == "failed" && text(&turn["message"]).contains(cause), "{prompt}: {turn}");
    home.assert_no_process_is_left();
}

fn assert_fails_its_console_turn(home: &Home, prompt: &str, cause: &str) {
    let turn = home.printed(&["run", "--provider", PROVIDER, prompt]);
    assert!(turn["outcome"] == "failed" && text(&turn["cause"]).contains(cause), "{prompt}: {turn}");
    home.assert_no_process_is_left();
}

/// The cases mostly wait, so they run at once.
#[test]
fn each_fault_fails_the_turn_with_its_cause() {
    thread::scope(|scope| {
        for (prompt, settings, cause) in [
            ("misbehave garbage", "", "<html>oops\", which is not ACP"),
            ("misbehave silence", IMPATIENT, "did not answer the prompt"),
            ("wait", IMPATIENT, "said nothing for 8s"),
            ("misbehave exit", "", "exited with status 0"),
            ("misbehave endless", "", "a line of more than 32 MiB"),
        ] {
            scope.spawn(move || assert_fails_its_helm_turn(&Home::new(&[], settings), prompt, cause));
            scope.spawn(move || assert_fails_its_console_turn(&Home::new(&[], settings), prompt, cause));
        }
        for (prompt, cause) in [("misbehave close", "closed its output"), ("misbehave nag", "flooded requests")] {
            scope.spawn(move || assert_fails_its_helm_turn(&Home::new(&[], ""), prompt, cause));
        }
    });
}

#[test]
fn a_flood_fails_the_turn() {
    assert_fails_its_helm_turn(&Home::new(&[], ""), "misbehave flood", "flooded its output");
}

#[test]
fn an_unknown_request_is_refused_and_a_stray_line_is_survived() {
    let home = Home::new(&[], "");
    let id = &home.launch();
    let turn = home.printed(&["send", id, "unknown", "--wait"]);
    assert_eq!([&turn["outcome"], &turn["message"]], ["failed", "Method not found"]);
    assert_eq!(home.world.json(&["send", id, "niagA", "--wait"])["reply"], "Heard Again");
    assert_eq!(home.world.texts(id, "gap"), ["the agent printed what is no message: a stray line"]);
    home.world.run(&["terminate", id]);
    home.assert_no_process_is_left();
}

#[test]
fn one_that_never_starts_stops_or_exits_is_ended() {
    thread::scope(|scope| {
        scope.spawn(|| {
            let home = Home::new(&["--mute"], IMPATIENT);
            let cause = "did not answer `initialize` within 8s, and printed \"A banner\"";
            assert_fails(&home.world.attempt(&[PROVIDER, "--detach"]), 1, cause);
            home.assert_no_process_is_left();
        });
        let home = Home::new(&["--stubborn"], IMPATIENT);
        let id = &home.launch();
        home.world.run(&["send", id, "misbehave deaf"]);
        home.world.attempt(&["interrupt", id]);
        let turn = home.wait(id, "ended")["last_turn"].take();
        assert!(text(&turn["message"]).contains("did not stop its turn"), "{turn}");
        home.assert_no_process_is_left();
    });
}
