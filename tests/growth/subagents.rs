//! Hiding and forgetting reach every subagent, and nothing else.

use crate::transcript::Transcript;
use crate::world::{World, list, text};

fn natives(world: &World, flags: &[&str]) -> Vec<String> {
    let sessions = list(world.json(&[&["sessions", "--all", "--limit", "0"], flags].concat()));
    let is_asked_for = |session: &serde_json::Value| session["hidden"] == flags.contains(&"--hidden");
    assert!(sessions.iter().all(is_asked_for), "{sessions:?}");
    sessions.iter().map(|session| text(&session["native_id"])).collect()
}

#[test]
fn many_subagents_are_hidden_and_forgotten_with_their_parent_alone() {
    let world = World::new();
    for (parent, subagents) in [("s1", 60), ("s2", 2)] {
        Transcript::new(parent).prompt("pool").save(&world);
        for number in 0..subagents {
            let folder = format!("/work/{}", number % 4);
            Transcript::new(&format!("{parent}a{number}")).in_folder(&folder).prompt("pool").save_under(parent, &world);
        }
    }
    world.run(&["hide", "s1"]);
    let others = natives(&world, &[]);
    assert_eq!((others.len(), natives(&world, &["--hidden"]).len()), (3, 61));

    assert_eq!(list(world.json(&["forget", "s1", "--yes"])["sessions"].take()).len(), 61);
    assert_eq!((natives(&world, &[]), natives(&world, &["--hidden"])), (others, Vec::new()));
    for table in ["sessions", "streams", "projections"] {
        let count = world.database().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
        assert_eq!(count, Ok(3), "{table}");
    }
}

#[test]
fn a_subagent_of_a_subagent_is_hidden_with_the_top_but_not_through_a_fork() {
    let world = World::new().with_fixture("opencode/plain");
    let database = rusqlite::Connection::open(world.path(".local/share/opencode/opencode.db")).unwrap();
    let top: String = database.query_row("SELECT id FROM session", [], |row| row.get(0)).unwrap();
    for (id, parent) in [("ses_child", top.as_str()), ("ses_grandchild", "ses_child")] {
        let copy = format!(
            "CREATE TEMP TABLE copy AS SELECT * FROM session LIMIT 1; UPDATE copy SET id = '{id}', parent_id = '{parent}';
             INSERT INTO session SELECT * FROM copy; DROP TABLE copy"
        );
        database.execute_batch(&copy).unwrap();
    }
    let is_hidden = || {
        let hidden = natives(&world, &["--hidden"]);
        [&top, "ses_child", "ses_grandchild"].map(|id| {
            let is_listed_as_hidden = hidden.iter().any(|native| native == id);
            assert_eq!(world.json(&["show", id])["session"]["hidden"], is_listed_as_hidden, "{id}");
            is_listed_as_hidden
        })
    };
    world.run(&["hide", "ses_child"]);
    assert_eq!(is_hidden(), [false, true, true]);
    world.run(&["unhide", "ses_child"]);
    world.run(&["hide", &top]);
    assert_eq!(is_hidden(), [true; 3]);

    let as_fork = "UPDATE sessions SET subagent = false WHERE native_id = 'ses_child'";
    world.run(&["sync"]);
    world.database().execute(as_fork, []).unwrap();
    assert_eq!(is_hidden(), [true, false, false]);
}
