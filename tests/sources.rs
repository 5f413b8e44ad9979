//! Whatever a provider does to its files, the archive only gains.

use std::fs::{self, File};
use std::time::SystemTime;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::transcript::{Transcript, noise};
use crate::world::{World, files_under, fixtures, list, text};

fn two_turns(world: &World) -> Transcript {
    let transcript = Transcript::new("s1").prompt("apple").reply("one").prompt("banana").reply("two").save(world);
    world.run(&["sync"]);
    transcript
}

/// Spans several chunks, with "middle" in neither the first nor the last.
fn long(world: &World) -> Transcript {
    let transcript = Transcript::new("s1").prompt("start").tool("a", &noise(1, 700_000)).prompt("middle");
    let transcript = transcript.tool("b", &noise(2, 700_000)).tool("c", &noise(3, 700_000)).save(world);
    world.run(&["sync"]);
    transcript
}

fn abandoned(world: &World) -> Vec<String> {
    let events = list(world.json(&["show", "s1", "--branches"])["events"].take());
    events.iter().filter(|event| event["live"] == false).map(|event| text(&event["text"])).collect()
}

#[test]
fn a_deleted_source_stays_listed_searchable_and_counted() {
    let world = World::new();
    let transcript = two_turns(&world);
    let mut expected = world.sessions();
    assert_eq!(expected[0]["source"], "present");

    fs::remove_file(world.path(transcript.path())).unwrap();
    expected[0]["source"] = "gone".into();
    assert_eq!(world.sessions(), expected);
    assert_eq!(world.found("banana"), ["s1"]);
    assert_eq!(world.texts("s1", "prompt"), ["apple", "banana"]);

    transcript.save(&world);
    assert_eq!(world.sessions()[0]["source"], "present");
}

#[test]
fn truncation_loses_nothing() {
    let world = World::new();
    let transcript = two_turns(&world);
    for length in [transcript.lines[0].len() + 9, transcript.lines[0].len(), 0] {
        File::options().write(true).open(world.path(transcript.path())).unwrap().set_len(length as u64).unwrap();
        assert_eq!(world.texts("s1", "prompt"), ["apple", "banana"]);
        assert_eq!(world.sessions()[0]["usage"]["output"], 10);
    }
}

#[test]
fn a_moved_source_is_the_same_session_and_costs_no_space() {
    let world = World::new();
    let transcript = two_turns(&world);
    let before = world.answers(&["apple"]);
    fs::rename(world.path(transcript.path()).parent().unwrap(), world.path(".claude/projects/elsewhere")).unwrap();
    assert_eq!(world.json(&["sync"])["new_bytes"], 0);
    assert_eq!(world.answers(&["apple"]), before);
}

#[test]
fn a_rewrite_keeps_the_old_text_and_counts_shared_content_once() {
    let world = World::new();
    two_turns(&world);
    Transcript::new("s1").prompt("apple").reply("one").prompt("cherry pie").save(&world);
    assert_eq!(world.texts("s1", "prompt"), ["apple", "cherry pie"]);
    assert_eq!(abandoned(&world), ["banana", "two"]);
    assert_eq!(world.found("banana cherry"), ["s1"]);
    assert_eq!(world.sessions()[0]["usage"]["output"], 10);
}

#[test]
fn a_rewrite_in_place_is_seen_at_the_same_size_and_time() {
    let world = World::new();
    let transcript = long(&world);
    let path = world.path(transcript.path());
    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, transcript.text().replace("middle", "centre")).unwrap();
    File::open(&path).unwrap().set_modified(modified).unwrap();

    assert_eq!(world.texts("s1", "prompt"), ["start", "centre"]);
    assert_eq!(abandoned(&world), ["middle"]);
}

#[test]
fn a_sync_sees_a_rewrite_that_hides_behind_an_append() {
    let world = World::new();
    let transcript = long(&world).prompt("end");
    world.write(transcript.path(), transcript.text().replace("middle", "centre"));
    assert_eq!(world.texts("s1", "prompt"), ["start", "centre", "end"]);
    assert_eq!(abandoned(&world), ["middle"]);
}

#[test]
fn an_append_in_an_old_folder_is_seen_and_costs_its_own_size() {
    let world = World::new();
    let transcript = long(&world).prompt("latecomer");
    let line = transcript.lines.last().unwrap();
    world.append(transcript.path(), line);
    let file = world.path(transcript.path());
    for old in file.ancestors().take(4) {
        File::open(old).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    assert_eq!(world.json(&["sync"])["new_bytes"], line.len());
    assert_eq!(world.found("latecomer"), ["s1"]);
}

#[test]
fn a_rollout_is_one_session_before_while_and_after_it_is_compressed() {
    let world = World::new().with_fixture("codex/tools");
    let (path, bytes) =
        files_under(world.home()).into_iter().find(|(path, _)| path.as_str().contains("rollout-")).unwrap();
    let expected = World::new().with_fixture("codex/tools").answers(&["the"]);

    world.write(format!("{path}.zst"), zstd::encode_all(&bytes[..], 0).unwrap());
    assert_eq!(world.answers(&["the"]), expected);
    fs::remove_file(world.path(path)).unwrap();
    assert_eq!(world.answers(&["the"]), expected);
}

#[test]
fn raw_export_gives_back_every_file_byte_for_byte() {
    for case in fixtures().iter().filter(|case| case.starts_with("claude/") || case.starts_with("codex/")) {
        let world = World::new().with_fixture(case);
        let root = world.path(if case.starts_with("claude/") { ".claude" } else { ".codex" });
        let originals = files_under(&root);
        world.run(&["sync"]);
        fs::remove_dir_all(root).unwrap();

        let mut exported = Vec::new();
        for id in world.sessions().iter().map(|session| text(&session["id"])) {
            world.run(&["export", &id, "--format", "raw", "--out", &id]);
            exported.extend(files_under(&world.path(id)));
        }
        // The rest is no session's, or an index of which each session gets only its own lines.
        let folders = ["projects", "sessions", "archived_sessions"];
        let mut own =
            originals.into_iter().filter(|(path, _)| folders.iter().any(|own| path.starts_with(own))).peekable();
        assert!(own.peek().is_some());
        for (path, bytes) in own {
            let plain = match path.as_str().strip_suffix(".zst") {
                Some(plain) => (plain.into(), zstd::decode_all(&bytes[..]).unwrap()),
                None => (path, bytes),
            };
            assert!(exported.contains(&plain), "{case}: {}", plain.0);
        }
    }
}

#[test]
fn raw_export_leaves_out_cursors_key_in_each_form_and_version() {
    const KEY: &str = "CANARY-blob-key";
    let in_hex = |text: &str| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>();
    let world = World::new().with_fixture("cursor/store-tools");
    let store = files_under(world.home()).into_keys().find(|path| path.ends_with("store.db")).unwrap();
    let store = rusqlite::Connection::open(world.path(store)).unwrap();
    let plain: String = store.query_row("SELECT CAST(unhex(value) AS TEXT) FROM meta", [], |row| row.get(0)).unwrap();
    let cut_short = &plain[..plain.find(KEY).unwrap() + KEY.len()];
    let id = text(&world.sessions()[0]["id"]);
    for value in [in_hex(&plain).to_uppercase(), cut_short.into(), in_hex(cut_short) + "2", plain.clone()] {
        store.execute("UPDATE meta SET value = ?", [value]).unwrap();
        world.run(&["sync", "--full"]);
    }

    world.run(&["export", &id, "--format", "raw", "--out", "out"]);
    let exported: Vec<u8> = files_under(&world.path("out")).into_values().flatten().collect();
    let exported = String::from_utf8(exported).unwrap();
    assert!(!exported.contains(KEY) && !exported.to_lowercase().contains(&in_hex(KEY)));
    assert_eq!(exported.matches(r#""key":"meta/0""#).count(), 5);
    assert!(exported.contains("latestRootBlobId") && exported.contains(&in_hex("latestRootBlobId")));
    assert!(exported.contains(r#""key":"blobs/"#));
}

#[test]
fn raw_export_has_earlier_generations_and_overwrites_nothing() {
    let world = World::new();
    let first = two_turns(&world);
    let second = Transcript::new("s1").prompt("rewritten").save(&world);
    let export = ["export", "s1", "--format", "raw", "--out", "out"];
    world.run(&export);
    let expected =
        [("earlier/1/projects/-home-dev-shop/s1.jsonl", first), ("projects/-home-dev-shop/s1.jsonl", second)];
    let expected = expected.map(|(path, transcript)| (path.into(), transcript.text().into_bytes()));
    assert_eq!(files_under(&world.path("out")), expected.into());
    assert!(world.attempt(&export).stderr.contains("already exists"));
}

#[test]
fn a_repeated_image_is_kept_once() {
    let world = World::new();
    let image = noise(1, 1_000_000).replace(' ', "/");
    let turns = (0..20).fold(Transcript::new("s1").prompt("look"), |turns, _| turns.tool("screenshot", &image));
    let transcript = turns.save(&world);
    world.run(&["export", "s1", "--format", "raw", "--out", "out"]);
    assert!(files_under(&world.path("out")).into_values().eq([transcript.text().into_bytes()]));
    let blobs: i64 = world.database().query_row("SELECT sum(length(data)) FROM blobs", [], |row| row.get(0)).unwrap();
    assert!(blobs < 1_000_000, "{blobs}");
}

#[test]
fn a_sync_leaves_every_providers_folder_as_it_was() {
    for case in fixtures() {
        let world = World::new().with_fixture(&case);
        let before = files_under(world.home());
        assert_ne!(world.json(&["sync"])["new_bytes"], 0, "{case}");
        fs::remove_dir_all(world.data_folder()).unwrap();
        assert!(files_under(world.home()) == before, "{case}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_of_appends_equals_one_import(
        case in prop::sample::select(&["claude/tools", "claude/rewind", "claude/compact", "codex/tools", "codex/fork", "large"]),
        cuts in prop::collection::vec(any::<prop::sample::Index>(), 1..8),
    ) {
        let whole = if case == "large" { World::new() } else { World::new().with_fixture(case) };
        if case == "large" {
            (0..12).fold(Transcript::new("s1").prompt("the 连接"), |turns, n| turns.tool("the", &noise(n, 90_000))).save(&whole);
        }
        let files = files_under(whole.home());
        let (growing, bytes) = files.iter().max_by_key(|(path, bytes)| (path.extension() == Some("jsonl"), bytes.len())).unwrap();
        let pieces = World::new();
        files.iter().filter(|(path, _)| *path != growing).for_each(|(path, bytes)| pieces.write(path, bytes));

        let mut cuts: Vec<_> = cuts.iter().map(|cut| cut.index(bytes.len())).chain([0, bytes.len()]).collect();
        cuts.sort_unstable();
        for cut in cuts.windows(2) {
            pieces.append(growing, &bytes[cut[0]..cut[1]]);
            prop_assert_eq!(pieces.run(&["sync"]).stderr, "");
        }
        prop_assert!(pieces.answers(&["the", "a*"]) == whole.answers(&["the", "a*"]));
        prop_assert_eq!(&pieces.json(&["verify"])["bytes"], &whole.json(&["verify"])["bytes"]);
    }
}

#[test]
fn a_response_that_a_parent_relays_counts_for_it_only_until_the_subagents_file_comes() {
    let world = World::new();
    let child = Transcript::new("child").on("2026-03-02").prompt("count").reply("nine");
    let mut relayed: serde_json::Value = serde_json::from_str(&child.lines[1]).unwrap();
    relayed["message"]["usage"]["output_tokens"] = 1.into();
    let mut parent = Transcript::new("parent").prompt("delegate");
    let progress =
        serde_json::json!({"type": "progress", "uuid": "p", "data": {"agentId": "child", "message": relayed}});
    parent.lines.push(format!("{progress}\n"));
    parent.save(&world);
    let sessions = || {
        let about = |session: &serde_json::Value| {
            format!("{} {} {}", text(&session["native_id"]), session["relation"], session["usage"]["output"])
        };
        let mut sessions: Vec<_> = list(world.json(&["sessions", "--all"])).iter().map(about).collect();
        sessions.sort();
        sessions
    };
    assert_eq!(sessions(), ["parent null 1"]);
    child.save_under("parent", &world);
    assert_eq!(sessions(), ["parent null null", "parent/agent-child \"subagent\" 5"]);
}
