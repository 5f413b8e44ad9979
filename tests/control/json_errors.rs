//! With `--json`, a refusal or a failure is data too.

use serde_json::Value;

use crate::host::served::{Served, token};
use crate::transcript::Transcript;
use crate::world::{Ran, World, text};

/// The exit status, and the one value on standard output.
#[track_caller]
fn error(ran: &Ran) -> (Option<i32>, Value) {
    let mut printed: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    assert!(!text(&printed["error"]["message"]).is_empty() && !ran.stderr.is_empty(), "{ran:?}");
    (ran.code, printed["error"].take())
}

#[test]
fn each_kind_of_failure_has_the_code_that_the_host_gives_it() {
    let world = World::new();
    for id in ["pear-1", "pear-2"] {
        Transcript::new(id).prompt("Count the pears").save(&world);
    }
    let (secret, served) = (token(&world, "owner"), Served::start(&world));
    for (args, status, code) in [
        (&["send", "pear-1", "hello"][..], 3, "not_owned"),
        (&["status", "quince"], 1, "no_session"),
        (&["show", "pear"], 1, "ambiguous_id"),
        (&["resume", "pear-1", "--detach"], 3, "workspace_missing"),
        (&["wait", "pear-1", "--until", "never"], 2, "invalid_request"),
    ] {
        let here = error(&world.attempt(&[&["--json"], args].concat()));
        assert_eq!((here.0, text(&here.1["code"])), (Some(status), code.to_owned()), "{args:?}");
        let mut remote = world.command(&["--json", "--host", &served.url]);
        let there = error(&remote.args(args).env("LONGHOUSE_TOKEN", &secret).output().unwrap().into());
        assert_eq!((there.0, &there.1["code"]), (here.0, &here.1["code"]), "{args:?}");
        assert_eq!(world.attempt(args).stdout, "", "{args:?}");
    }
}

#[test]
fn the_hint_is_the_one_that_a_person_is_given() {
    let world = World::new();
    Transcript::new("pear").prompt("Count the pears").save(&world);
    for args in [&["status", "quince"][..], &["send", "pear", "hello"], &["usage", "--csv"], &["sessions", "--limt"]] {
        let ran = world.attempt(&[&["--json"], args].concat());
        let hint = text(&error(&ran).1["hint"]);
        assert!(!hint.is_empty() && ran.stderr.contains(&format!(": {hint}\n")), "{ran:?}");
    }
}
