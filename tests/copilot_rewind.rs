//! Copilot CLI's rewind takes a turn out of its file, and changes the bytes of the lines that stay.

use std::fs;

use serde_json::Value;

use crate::world::{World, list, project_root, text};

#[test]
fn a_rewound_turn_stays_as_abandoned_and_its_tokens_still_count() {
    let expected = fs::read(project_root().join("tests/fixtures/copilot/terminal/expected.json")).unwrap();
    let expected = serde_json::from_slice::<Value>(&expected).unwrap()["sessions"][0].take();
    let id = text(&expected["native_id"]);
    let world = World::new().with_fixture("copilot/terminal");
    let file = format!(".copilot/session-state/{id}/events.jsonl");
    let after = fs::read(world.path(&file)).unwrap();
    world.write(&file, fs::read(world.path("before-rewind.jsonl")).unwrap());
    world.run(&["sync"]);

    world.write(&file, after);

    let mut shown = world.json(&["show", "--branches", &id]);
    let events = list(shown["events"].take());
    let said = events.iter().filter(|event| event["kind"] == "prompt" || event["kind"] == "reply");
    let said: Vec<_> = said.map(|event| (event["text"].as_str().unwrap(), event["live"] == true)).collect();
    let turns = [
        ("What do pears cost?", true),
        ("They cost 4.", true),
        ("Double the apples.", false),
        ("Apples now cost 6.", false),
        ("Leave the apples.", true),
        ("Apples stay at 3.", true),
    ];
    assert_eq!(said, turns);
    for kind in ["input", "output", "cache_read"] {
        let served = ["usage", "undone_usage"].map(|key| expected[key][kind].as_u64().unwrap());
        assert_eq!(shown["session"]["usage"][kind], served.iter().sum::<u64>(), "{kind}");
    }
}
