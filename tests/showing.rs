//! How `show` and the exports lay a session out.

use serde_json::json;

use crate::transcript::Transcript;
use crate::world::{World, list};

/// One response makes two calls, and then both results come, the first a failure.
fn with_parallel_calls(world: &World) {
    let call = |id: &str, command: &str| json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } });
    let result = |id: &str, output: &str, failed: bool| {
        let block = json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed });
        json!({ "role": "user", "content": [block] })
    };
    Transcript::new("a")
        .prompt("Check the shop.")
        .reply("")
        .amend(
            "message",
            json!({ "id": "m", "role": "assistant", "content": [call("1", "make test"), call("2", "ls seeds")] }),
        )
        .prompt("")
        .amend("message", result("1", "three cases broke", true))
        .prompt("")
        .amend("message", result("2", "kale packet", false))
        .save(world);
}

#[test]
fn each_result_stands_under_its_own_call() {
    let world = World::new();
    with_parallel_calls(&world);
    for view in
        [&["show", "a"][..], &["tail", "a"], &["export", "a", "--format", "md"], &["export", "a", "--format", "html"]]
    {
        let shown = world.run(view).stdout;
        let places =
            ["make test", "three cases broke", "ls seeds", "kale packet"].map(|text| shown.find(text).unwrap());
        assert!(places.is_sorted(), "{view:?}: {shown}");
    }
    let events = list(world.json(&["show", "a"])["events"].take());
    let of_kind = |kind: &str, field: &str| -> Vec<_> {
        events.iter().filter(|event| event["kind"] == kind).map(|event| event[field].clone()).collect()
    };
    assert_eq!(of_kind("tool_result", "call"), of_kind("tool_call", "locator"));
}

#[test]
fn records_that_share_a_line_are_all_read() {
    let world = World::new();
    let mut session = Transcript::new("a").prompt("Sort the seeds.").reply("Sorted by month.").prompt("Thanks.");
    session.lines[0] = session.lines[0].trim_end().to_owned();
    session.lines[2].insert_str(0, r#"{"type":"user","message":{"content":"torn"#);
    session.save(&world);

    assert_eq!(world.texts("a", "prompt"), ["Sort the seeds.", "Thanks."]);
    assert_eq!((world.found("month"), world.texts("a", "gap").len()), (vec!["a".to_owned()], 1));
    assert_eq!(world.json(&["usage"])["total"]["usage"]["input"], 10);
}

#[test]
fn a_run_of_corrupt_lines_is_one_gap_however_it_arrives() {
    let world = World::new();
    let session = Transcript::new("a").prompt("Sort the seeds.").save(&world);
    for _ in 0..2 {
        world.append(session.path(), "corrupt\n\n".repeat(20_000));
        world.run(&["sync"]);
    }
    let session = session.reply("Sorted.");
    world.append(session.path(), &session.lines[1]);

    let gaps = world.texts("a", "gap");
    assert!(matches!(&gaps[..], [gap] if gap.starts_with("40000 records in a row")), "{gaps:?}");
    assert_eq!(world.texts("a", "reply"), ["Sorted."]);
}

#[test]
fn any_length_of_a_commit_hash_finds_the_others() {
    let (world, hash) = (World::new(), "4be71c09d2a85f36e0b7c41a9d8e2f5063c7b1a4");
    Transcript::new("short").prompt("Commit.").tool("git commit", &format!("[main {}] Round", &hash[..7])).save(&world);
    Transcript::new("long").prompt("Log.").tool("git log", &format!("commit {hash}")).save(&world);
    for length in [7, 8, 40] {
        let mut found = world.found(&hash[..length]);
        found.sort();
        assert_eq!(found, ["long", "short"], "{length}");
    }
    assert_eq!(world.found("4be71c19"), [""; 0]);
}
