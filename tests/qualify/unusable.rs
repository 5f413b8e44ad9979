//! A CLI that is absent, broken or hung never passes, and nothing is left of the attempt.

use std::process::Stdio;

use serde_json::json;

use super::{Person, missed};
use crate::world::{Ran, wait_until};

const HANGS: &str = r#"[ "$1" = --version ] && { echo 2.1.358; exit; }; exec /bin/sleep 600"#;

#[test]
fn an_absent_or_broken_cli_is_reported_as_that() {
    let person = Person::new();
    assert_eq!(person.qualify(1, &["claude"])["verdict"], "absent");
    assert_eq!(person.qualify(1, &[])["verdict"], "absent");
    person.install("claude", "exit 1");
    assert_eq!(person.qualify(1, &["claude"])["verdict"], "unusable");
    assert_eq!(person.json(0, &["proofs", "list"])["total"], 0);
}

#[test]
fn an_unknown_scenario_is_bad_usage_that_names_the_known_ones() {
    let person = Person::new();
    let ran = person.attempt(&["qualify", "claude", "--scenario", "nonsense"]);
    assert!(ran.code == Some(2) && ran.stderr.contains("claude_background_v1, faults"), "{ran:?}");
}

#[test]
fn a_cli_that_hangs_proves_nothing_and_withdraws_nothing() {
    let person = Person::new();
    person.install("claude", HANGS);

    let report = person.qualify(1, &["claude", "--patience", "2"]);

    let missed = missed(&report);
    assert_eq!(missed.len(), report["checks"].as_array().unwrap().len());
    assert_eq!(missed[0], "launch_takes_keys: infrastructure_error");
    assert!(!missed.iter().any(|check| check.ends_with("semantic_fail")), "{report:#}");
    let levels = person.provider("claude")["capabilities"].take();
    assert!(levels.as_object().unwrap().values().all(|level| level == &json!("unproven")), "{levels}");
}

#[test]
fn a_qualification_that_is_interrupted_clears_away_and_keeps_no_proof() {
    let person = Person::new();
    person.install("claude", HANGS);
    let mut command = person.command(&["qualify", "claude"]);
    let running = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the CLI is running", || person.processes().iter().any(|it| it.starts_with("/bin/sleep")));

    let interrupt = format!("kill -INT {}", running.id());
    assert!(person.world.program("/bin/sh").args(["-c", &interrupt]).status().unwrap().success());

    let ran = Ran::from(running.wait_with_output().unwrap());
    assert!(ran.code == Some(1) && ran.stderr.contains("stopped"), "{ran:?}");
    person.assert_cleared_away();
    assert_eq!(person.json(0, &["proofs", "list"])["total"], 0);
}
