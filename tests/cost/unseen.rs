//! A tripwire that cannot see all the spending.

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{cached, spend, tokens};
use crate::transcript::Transcript;
use crate::world::{World, list};

/// The exit status, and of each entry whether it is over and what it cannot see.
fn check(world: &World, settings: &str) -> (i32, Value) {
    world.configure(settings);
    let ran = world.attempt(&["tripwires", "--json", "--since", "2026-03-01"]);
    let trips = list(serde_json::from_str(&ran.stdout).unwrap());
    (ran.code.unwrap(), trips.iter().map(|trip| json!([trip["over"], trip["unseen"]])).collect())
}

#[test]
fn unpriced_spending_leaves_a_limit_unconfirmed_until_it_is_passed() {
    for (model, usage) in [("mystery-1", tokens(700, 0)), ("gpt-5", cached(1, 0, 0, 50, 0))] {
        let (world, now) = (World::new(), Timestamp::now().to_string());
        let session = spend(Transcript::new("s1"), &now, 3).save(&world);
        assert_eq!(check(&world, "tripwires = { day_usd = 5, session_usd = 5 }"), (0, json!([])));
        session.prompt("go").spending(&now, model, usage).save(&world);
        for limit in ["day_usd", "session_usd"] {
            assert_eq!(check(&world, &format!("tripwires.{limit} = 2")), (3, json!([[true, ["unpriced"]]])));
            assert_eq!(check(&world, &format!("tripwires.{limit} = 5")), (4, json!([[false, ["unpriced"]]])));
        }
        let ran = world.attempt(&["tripwires", "--since", "2026-03-01"]);
        assert!(ran.stdout.contains("$3.00+") && ran.stderr.contains("prices --update"), "{ran:?}");
        assert_eq!(world.attempt(&["tripwires", "--until", "2026-01-01"]).code, Some(0));
    }
}

#[test]
fn so_do_estimated_counts_and_responses_with_no_time() {
    let world = World::new().with_fixture("cursor/transcript-only");
    world.configure("tripwires.session_usd = 5");
    let ran = world.attempt(&["tripwires", "--json", "--since", "2000-01-01"]);
    assert!(ran.code == Some(4) && ran.stdout.contains("\"estimated\""), "{ran:?}");

    let world = World::new();
    spend(Transcript::new("s1"), "2026-03-01T12:00:00Z", 6).amend("timestamp", Value::Null).save(&world);
    assert_eq!(check(&world, "tripwires.day_usd = 5"), (4, json!([[false, ["undated"]]])));
}

#[test]
fn so_does_a_source_that_cannot_be_read_but_not_a_record_that_is_unknown() {
    let world = World::new();
    let session = spend(Transcript::new("s1"), "2026-03-01T12:00:00Z", 3).save(&world);
    world.append(session.path(), "{\"type\": \"hologram\"}\n");
    assert_eq!(check(&world, "tripwires.day_usd = 5"), (0, json!([])));
    let database = ".local/share/opencode/opencode.db";
    world.write(database, "not a database ".repeat(100));
    assert_eq!(check(&world, "tripwires.day_usd = 5"), (4, json!([[false, ["unread"]]])));
    assert_eq!(world.attempt(&["tripwires", "--provider", "claude"]).code, Some(0));
    fs::remove_file(world.path(database)).unwrap();
    assert_eq!(check(&world, "tripwires.day_usd = 5"), (0, json!([])));
}
