//! After `forget`, nothing of a session's own text is left, and its forks are whole.

use serde_json::{Value, json};

use crate::transcript::{Transcript, noise};
use crate::world::{World, files_under, fixtures, list, text};

/// Every file in the data folder, and every blob once it is decompressed.
fn everything(world: &World) -> Vec<String> {
    let mut all: Vec<_> = files_under(&world.data_folder()).into_values().collect();
    let database = world.database();
    let mut query = database.prepare("SELECT data FROM blobs").unwrap();
    let blobs = query.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap();
    all.extend(blobs.map(|blob| zstd::decode_all(&blob.unwrap()[..]).unwrap()));
    all.iter().map(|bytes| String::from_utf8_lossy(bytes).into_owned()).collect()
}

/// The word indexes drop the start that a word shares with the one before, so look for the end of a word.
pub(crate) fn holds(world: &World, words: &str) -> bool {
    everything(world).iter().any(|bytes| bytes.contains(words))
}

#[track_caller]
pub(crate) fn assert_gone(world: &World, texts: &[&str]) {
    let all = everything(world);
    let left: Vec<_> = texts.iter().filter(|words| all.iter().any(|bytes| bytes.contains(*words))).collect();
    assert!(left.is_empty(), "{left:?} is still there");
}

fn events(world: &World, id: &str) -> Value {
    world.json(&["show", "--branches", id])["events"].take()
}

fn parent_and_fork(world: &World) -> (String, String) {
    let fork = world.sessions().into_iter().find(|session| session["relation"] == "fork").unwrap();
    (text(&fork["parent_native_id"]), text(&fork["native_id"]))
}

#[test]
fn no_byte_of_a_forgotten_session_is_left_and_it_is_not_imported_again() {
    let world = World::new();
    let mut secret = Transcript::new("s1")
        .in_folder("/srv/eqdunnart")
        .prompt("aqwombat in a prompt")
        .tool("echo bqnumbat", "cqquokka")
        .file_tool("Edit", "dqpotoroo.py");
    // Many imports, so that its rows move between pages and its words lie in many segments.
    for round in 0..12 {
        secret = secret.reply(&format!("fqbettong {}", noise(round, 9000))).save(&world);
        Transcript::new(&format!("other{round}")).prompt(&noise(99 + round, 3000)).reply("survivor").save(&world);
        world.run(&["sync"]);
    }
    Transcript::new("a1").prompt("gqechidna task").save_under("s1", &world);
    let typed = json!({ "display": "hqplatypus", "timestamp": 1, "sessionId": "s1" });
    world.write(".claude/history.jsonl", format!("{typed}\n"));
    world.run(&["rename", "s1", "iqwallaby"]);
    // With another connection open, the log is not removed when a command ends.
    let other_process = world.database();
    other_process.query_row("SELECT count(*) FROM sessions", [], |_| Ok(())).unwrap();
    world.run(&["rename", "s1", "jqkoala"]);
    let own =
        ["wombat", "numbat", "quokka", "potoroo", "dunnart", "bettong", "echidna", "platypus", "wallaby", "koala"];
    assert!(own.iter().all(|words| holds(&world, words)));

    let asked = world.attempt(&["forget", "s1"]);
    assert!(
        asked.code == Some(2) && asked.stderr.contains("2 sessions") && asked.stdout.contains("gqechidna"),
        "{asked:?}"
    );
    let (sources, survivor) = (files_under(&world.path(".claude")), world.json(&["show", "other3"]));
    assert_eq!(list(world.json(&["forget", "s1", "--yes"])["sessions"].take()).len(), 2);
    assert_gone(&world, &own);
    assert_eq!(files_under(&world.path(".claude")), sources);

    secret.prompt("aqwombat once more").save(&world);
    Transcript::new("a2").prompt("gqechidna comes late").save_under("s1", &world);
    for step in [&["sync"][..], &["sync", "--full"], &["rebuild"], &["verify"], &["forget", "--scrub"]] {
        world.run(step);
        assert_gone(&world, &own);
        assert_eq!((world.sessions().len(), world.found("survivor").len()), (12, 12));
    }
    assert_eq!(world.json(&["show", "other3"]), survivor);
    assert_eq!(world.json(&["usage"])["total"]["responses"], 12);
    assert_eq!(world.attempt(&["show", "s1"]).code, Some(1));
}

#[test]
fn a_fork_that_points_into_its_parent_keeps_only_what_it_shows() {
    let world = World::new().with_fixture("codex/fork");
    let (parent, fork) = parent_and_fork(&world);
    let (before, spent) = (events(&world, &fork), world.json(&["show", &fork])["session"]["usage"].take());
    let after_the_fork = ["Where does postage go?", "ubtotal"];
    assert!(after_the_fork.iter().all(|words| holds(&world, words)));

    assert_eq!(list(world.json(&["forget", &parent, "--yes"])["forks"].take()).len(), 1);
    for step in [&["verify"][..], &["sync", "--full"], &["rebuild"]] {
        world.run(step);
        assert_gone(&world, &after_the_fork);
        assert_eq!(events(&world, &fork), before);
        assert_eq!((world.sessions().len(), &world.sessions()[0]["parent_id"]), (1, &Value::Null));
        assert_eq!(world.json(&["usage"])["total"]["usage"], spent);
        assert_eq!(world.attempt(&["show", &parent]).code, Some(1));
    }

    assert!(holds(&world, "Do we need a gift note?"));
    world.run(&["forget", &fork, "--yes"]);
    assert_gone(&world, &["gift"]);
}

#[test]
fn a_response_that_two_sessions_hold_is_counted_for_the_one_that_is_left() {
    let world = World::new();
    let original = Transcript::new("s1").prompt("shared").reply("made once").save(&world);
    // Older versions did not mark what a fork copied.
    let mut copy = Transcript::new("s2").on("2026-03-02");
    copy.lines = original.lines.iter().map(|line| line.replace(r#""sessionId":"s1""#, r#""sessionId":"s2""#)).collect();
    copy.reply("its own").save(&world);
    original.prompt("aqwombat").save(&world);
    let input = || {
        (
            world.json(&["show", "s2"])["session"]["usage"]["input"].take(),
            world.json(&["usage"])["total"]["usage"]["input"].take(),
        )
    };
    assert_eq!(input(), (json!(10), json!(20)));

    world.run(&["forget", "s1", "--yes"]);
    assert_gone(&world, &["wombat"]);
    assert_eq!(input(), (json!(20), json!(20)));
    let answers = world.answers(&["shared"]);
    world.run(&["rebuild"]);
    assert_eq!(world.answers(&["shared"]), answers);
}

#[test]
fn in_every_fixture_the_others_are_unharmed_and_at_last_nothing_is_left() {
    for case in fixtures() {
        let world = World::new().with_fixture(&case);
        let mut sessions = world.sessions();
        sessions.sort_by_key(|session| (!session["parent_id"].is_null(), session["started_at"].to_string()));
        let mut left: Vec<_> = sessions.iter().map(|it| (text(&it["id"]), events(&world, &text(&it["id"])))).collect();
        let said = left.iter().flat_map(|(_, events)| list(events.clone())).map(|event| text(&event["text"]));
        let said: Vec<_> =
            said.chain(sessions.iter().filter_map(|it| Some(it["title"].as_str()?.to_owned()))).collect();
        while let Some((id, _)) = left.first() {
            let gone = list(world.json(&["forget", id, "--yes"])["sessions"].take());
            left.retain(|(id, _)| !gone.contains(&json!(id)));
            left.iter().for_each(|(id, before)| assert_eq!(&events(&world, id), before, "{case}"));
        }
        world.run(&["sync", "--full"]);
        assert_eq!(world.sessions().len(), 0, "{case}");
        // A word or two can be in the schema, or in the path of a source.
        assert_gone(
            &world,
            &said.iter().map(String::as_str).filter(|text| text.matches(' ').count() > 1).collect::<Vec<_>>(),
        );
    }
}
