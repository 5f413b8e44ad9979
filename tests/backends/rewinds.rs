//! A follower is told what is taken back, and gets nothing twice when a record is rewritten.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use longhouse::archive::Follower;
use longhouse::{Machine, Show, registry};
use serde_json::{Value, json};

use super::{Deployment, SIDES};
use crate::mcp::Client;
use crate::transcript::Transcript;
use crate::world::{World, list, text};

/// A change to a session's source, and the news of it: `-text` is taken back and `+text` is given.
type Step<'a> = (&'a dyn Fn(), &'a [&'a str]);

fn signed(events: &[Value]) -> Vec<String> {
    events
        .iter()
        .map(|event| format!("{}{}", if event["live"] == false { '-' } else { '+' }, text(&event["text"])))
        .collect()
}

/// Follows the world's one session through the archive, HTTP and MCP.
fn follow(world: &World, steps: &[Step<'_>]) {
    let id = text(&world.sessions()[0]["id"]);
    let environment = world.environment();
    let archive = Machine::new(environment.clone(), registry(&environment)).unwrap().archive().unwrap();
    let mut follower = Follower::new(archive.session(&id).unwrap());
    let deployment = Deployment::of(world);
    let over_http = |cursor: &Value| {
        deployment.owner.get(&format!("/api/sessions/{id}/tail?limit=0&cursor={}", text(cursor))).json()
    };
    let mut client = Client::start(world);
    let mut over_mcp = |cursor: &Value| client.call("tail", json!({ "session_id": id, "cursor": cursor }));

    follower.poll(&archive).unwrap();
    let mut page = over_http(&json!("start"));
    let mut reply = over_mcp(&Value::Null);
    let mut held: Vec<Value> = list(page["events"].take()).iter().map(|event| event["locator"].clone()).collect();
    for (number, (change, expected)) in steps.iter().enumerate() {
        change();
        world.run(&["sync"]);
        assert_eq!(signed(&list(json!(follower.poll(&archive).unwrap()))), *expected, "step {number}");

        page = over_http(&page["cursor"]);
        let (taken_back, events) = (list(page["taken_back"].take()), list(page["events"].take()));
        assert_eq!([signed(&taken_back), signed(&events)].concat(), *expected, "step {number}");
        for event in &taken_back {
            held.remove(held.iter().position(|locator| *locator == event["locator"]).expect("it was given"));
        }
        held.extend(events.iter().map(|event| event["locator"].clone()));

        reply = over_mcp(&reply["cursor"]);
        assert_eq!(signed(&list(reply["events"].take())), signed(&events), "step {number}");
        assert_eq!(reply["taken_back"]["count"].as_u64().unwrap_or(0), taken_back.len() as u64, "step {number}");
        assert_eq!(
            reply["taken_back"]["first"]["text"].as_str(),
            taken_back.first().and_then(|it| it["text"].as_str())
        );
    }

    let opened = |locator: &Value| world.json(&["show", &id, "--at", &text(locator)])["events"][0]["text"].take();
    let mut held: Vec<String> = held.iter().map(|locator| text(&opened(locator))).collect();
    let mut live: Vec<String> =
        list(world.json(&["show", &id])["events"].take()).iter().map(|it| text(&it["text"])).collect();
    held.sort();
    live.sort();
    assert_eq!(held, live);
}

#[test]
fn rows_that_are_rewritten_undone_and_brought_back() {
    let world = World::new().with_fixture("opencode/plain");
    let sql = |statement: &str| {
        let database = rusqlite::Connection::open(world.path(".local/share/opencode/opencode.db")).unwrap();
        assert!(database.execute(statement, []).unwrap() > 0, "{statement}");
    };
    let replace = |old: &str, new: &str| sql(&format!("UPDATE part SET data = replace(data, '{old}', '{new}')"));
    let undo = r#"UPDATE session SET revert = '{"messageID":"msg_2b093ce73001YuAN9agOacds5P"}'"#;
    follow(
        &world,
        &[
            (&|| sql("UPDATE part SET time_updated = time_updated + 1"), &[]),
            (&|| replace("Fennel, at 4.", "Fennel, at 4. Or so."), &["-Fennel, at 4.", "+Fennel, at 4. Or so."]),
            (&|| replace("Basil and fennel.", "Dill."), &["-Basil and fennel.", "+Dill."]),
            (&|| sql(undo), &["-Name basil in Japanese 🌿", "-バジル"]),
            (&|| sql("UPDATE part SET time_updated = time_updated + 1"), &[]),
            (&|| sql("UPDATE session SET revert = NULL"), &["+Name basil in Japanese 🌿", "+バジル"]),
            (&|| sql("DELETE FROM part WHERE data LIKE '%バジル%'"), &["-バジル"]),
        ],
    );
}

fn two_turns() -> Transcript {
    Transcript::new("s1").prompt("one").reply("two").prompt("three").reply("four")
}

/// Puts a new prompt in the place of the second.
fn rewound(session: Transcript, prompt: &str) -> Transcript {
    session.prompt(prompt).amend("parentUuid", json!("s1-1"))
}

#[test]
fn a_file_that_is_rewound_and_rewritten() {
    let world = World::new();
    let first = two_turns().save(&world);
    let second = rewound(first.clone(), "five").reply("six");
    let third = rewound(second.clone(), "seven");
    let write = |text: String| world.write(first.path(), text);
    let spaced = |session: &Transcript| session.text().replace(r#""uuid":"#, r#""uuid": "#);
    follow(
        &world,
        &[
            (&|| write(second.text()), &["-three", "-four", "+five", "+six"]),
            (&|| write(spaced(&second)), &[]),
            (&|| write(second.text()), &[]),
            (&|| write(second.text().replace("six", "eight")), &["-six", "+eight"]),
            (&|| write(spaced(&third).replace("six", "eight")), &["-five", "-eight", "+seven"]),
        ],
    );
}

#[test]
fn both_back_ends_and_the_command_take_a_rewound_turn_back() {
    for side in SIDES {
        let world = World::new();
        let session = two_turns().save(&world);
        let deployment = Deployment::of(&world);
        let longhouse = deployment.backend(side);
        world.run(&["sync"]);
        assert_eq!(longhouse.show(Show::new("s1")).unwrap().events.len(), 4);
        let mut batches = longhouse.follow("s1", 0).unwrap();
        batches.next();
        rewound(session, "five").save(&world);
        assert_eq!(signed(&list(json!(batches.next().unwrap().unwrap()))), ["-three", "-four", "+five"]);
    }

    let world = World::new();
    let session = two_turns().save(&world);
    let mut tail = world.command(&["tail", "s1", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line.contains("four")).unwrap();
    rewound(session, "five").save(&world);
    let printed: Vec<String> = lines.take_while(|line| !line.contains("five")).collect();
    tail.kill().unwrap();
    tail.wait().unwrap();
    assert!(printed.contains(&"taken back: 2 events, from \"three\" on".to_owned()), "{printed:?}");
}
