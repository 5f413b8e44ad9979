//! What `restore` writes, from the fixtures.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use super::{stand_in, with_stand_ins};
use crate::world::{Ran, World, files_under, fixtures, list, text};

fn provider_files(world: &World) -> BTreeMap<Utf8PathBuf, Vec<u8>> {
    let mut files = files_under(world.home());
    files.retain(|path, _| !world.path(path).starts_with(world.data_folder()));
    files
}

fn delete(world: &World, doomed: impl Fn(&Utf8Path) -> bool) {
    provider_files(world)
        .keys()
        .filter(|path| doomed(path))
        .for_each(|path| fs::remove_file(world.path(path)).unwrap());
}

fn is_shared(path: &Utf8Path) -> bool {
    matches!(path.file_name(), Some("history.jsonl" | "session_index.jsonl"))
}

fn related(world: &World, relation: Value) -> Value {
    world.sessions().into_iter().find(|session| session["relation"] == relation).unwrap()
}

/// Deletes all that a case's sessions own, restores each, and compares files and answers.
fn round_trip(case: &str) {
    let world = World::new().with_fixture(case);
    let (original, answers) = (provider_files(&world), world.answers(&["the"]));
    delete(&world, |path| !is_shared(path));

    for session in world.sessions().iter().filter(|session| session["relation"] != "subagent") {
        world.run(&["restore", &text(&session["id"])]);
    }

    assert_eq!(world.answers(&["the"]), answers, "{case}");
    for (path, bytes) in provider_files(&world).iter().filter(|(path, _)| !path.ends_with("store.db")) {
        let unpacked = || zstd::decode_all(&original[Utf8Path::new(&format!("{path}.zst"))][..]).unwrap();
        assert!(*bytes == original.get(path).cloned().unwrap_or_else(unpacked), "{case}: {path}");
    }
}

fn round_trips(provider: &str) {
    let cases: Vec<_> = fixtures().into_iter().filter(|case| Utf8Path::new(case).starts_with(provider)).collect();
    assert!(!cases.is_empty());
    cases.iter().for_each(|case| round_trip(case));
}

#[test]
fn claude_comes_back_byte_for_byte() {
    round_trips("claude");
}

#[test]
fn codex_comes_back_byte_for_byte() {
    round_trips("codex");
}

#[test]
fn omp_and_pi_come_back_byte_for_byte() {
    round_trips("omp");
    round_trips("pi");
}

#[test]
fn copilot_gemini_and_qwen_come_back_byte_for_byte() {
    ["copilot", "gemini", "qwen"].into_iter().for_each(round_trips);
}

#[test]
fn gemini_and_qwen_are_not_resumed_from_a_folder_in_which_they_would_not_find_the_session() {
    for case in ["gemini/acp", "qwen/acp"] {
        let world = World::new().with_fixture(case);
        let id = text(&world.sessions()[0]["id"]);
        let refused = world.attempt(&["resume", &id, "--print", "--folder", world.home().as_str()]);
        assert!(refused.code != Some(0) && refused.stderr.contains("finds it only from /home/dev/shop"), "{refused:?}");
    }
}

#[test]
fn grok_and_kimi_come_back_byte_for_byte() {
    round_trips("grok");
    round_trips("kimi");
}

#[test]
fn cline_comes_back_byte_for_byte_but_for_the_path_in_its_manifest() {
    let world = World::new().with_fixture("cline/tools");
    let (original, answers) = (provider_files(&world), world.answers(&["the"]));
    delete(&world, |_| true);

    for session in world.sessions().iter().filter(|session| session["relation"] != "subagent") {
        world.run(&["restore", &text(&session["id"])]);
    }

    assert_eq!(world.answers(&["the"]), answers);
    let restored = provider_files(&world);
    for (path, bytes) in original {
        let own_path = format!(r#""messages_path": "{}"#, world.home());
        let expected = String::from_utf8(bytes).unwrap().replace(r#""messages_path": "/home/dev"#, &own_path);
        assert!(restored[&path] == expected.as_bytes(), "{path}");
    }
}

#[test]
fn cursor_comes_back_with_the_same_conversation() {
    round_trips("cursor");
}

#[test]
fn sidecars_and_subagents_come_back_private_even_when_a_subagent_is_named() {
    for case in ["claude/workflow", "claude/tools", "omp/subagent"] {
        let world = World::new().with_fixture(case);
        let mut original = provider_files(&world);
        // omp's copy of a subagent's answer is not archived.
        original.retain(|path, _| !path.ends_with("Tally.md"));
        let sessions = world.sessions();
        let named = sessions.iter().find(|session| session["relation"] == "subagent").unwrap_or(&sessions[0]);
        delete(&world, |path| !is_shared(path));

        let report = world.json(&["restore", &text(&named["id"])]);

        assert_eq!(provider_files(&world).keys().collect::<Vec<_>>(), original.keys().collect::<Vec<_>>(), "{case}");
        assert_eq!((&report["session"]["relation"], &report["session"]["source"]), (&Value::Null, &"present".into()));
        for file in list(report["files"].clone()) {
            assert_eq!(fs::metadata(text(&file)).unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}

#[test]
fn a_fork_brings_the_files_that_hold_its_history() {
    let world = World::new().with_fixture("codex/fork");
    let fork = related(&world, "fork".into());
    delete(&world, |_| true);

    world.run(&["restore", &text(&fork["id"])]);

    assert_eq!(world.json(&["show", &text(&fork["parent_id"])])["session"]["source"], "present");
}

#[test]
fn a_fork_names_history_that_was_never_kept() {
    let ids = related(&World::new().with_fixture("codex/fork"), "fork".into());
    let (fork, parent) = (text(&ids["native_id"]), text(&ids["parent_native_id"]));
    let world = World::new().with_fixture("codex/fork");
    delete(&world, |path| path.as_str().contains(&parent));
    world.run(&["sync"]);
    delete(&world, |_| true);

    let said = world.run(&["restore", &fork]).stderr;

    assert!(said.contains(&format!("not restored: the related session {parent}")), "{said}");
}

#[test]
fn a_shared_file_is_neither_written_nor_changed_and_is_named() {
    let world = World::new().with_fixture("codex/renamed");
    let id = text(&world.sessions().iter().find(|session| session["titled"] == true).unwrap()["id"]);
    delete(&world, |_| true);
    world.write(".codex/session_index.jsonl", "{\"id\":\"another\",\"thread_name\":\"Theirs\"}\n");
    let shared = |world| provider_files(world).into_iter().filter(|(path, _)| is_shared(path)).collect::<Vec<_>>();
    let before = shared(&world);

    let said = world.run(&["restore", &id]).stderr;

    assert_eq!(shared(&world), before);
    assert!(said.contains("not restored") && said.contains("session_index.jsonl"), "{said}");
}

#[test]
fn a_collision_stops_it_before_it_writes() {
    type Obstruct = fn(&Utf8Path);
    let obstructions: [Obstruct; 4] = [
        |file| fs::write(file, "").unwrap(),
        |file| fs::create_dir(file).unwrap(),
        |file| symlink("elsewhere", file).unwrap(),
        |file| fs::write(file.with_extension(""), "not a folder").unwrap(),
    ];
    for obstruct in obstructions {
        let world = World::new().with_fixture("claude/subagent");
        let id = text(&related(&world, Value::Null)["native_id"]);
        let transcript = provider_files(&world).into_keys().find(|path| path.ends_with(format!("{id}.jsonl"))).unwrap();
        delete(&world, |_| true);
        fs::remove_dir_all(world.path(transcript.with_extension(""))).unwrap();
        obstruct(&world.path(&transcript));
        let before = provider_files(&world);

        let ran = world.attempt(&["restore", &id]);

        assert_eq!(ran.code, Some(3), "{}", ran.stderr);
        assert!(ran.stderr.contains(transcript.with_extension("").as_str()), "{}", ran.stderr);
        assert_eq!(provider_files(&world), before);
    }
}

#[test]
fn a_leftover_log_blocks_a_cursor_store() {
    let world = World::new().with_fixture("cursor/store-wal");
    let id = text(&world.sessions()[0]["id"]);
    delete(&world, |path| path.ends_with("store.db"));

    let ran = world.attempt(&["restore", &id]);

    assert!(ran.code == Some(3) && ran.stderr.contains("store.db-wal"), "{ran:?}");
}

#[test]
fn a_dry_run_and_a_second_restore_write_nothing() {
    let world = World::new().with_fixture("claude/plain");
    let id = text(&world.sessions()[0]["id"]);
    delete(&world, |_| true);

    let planned = world.json(&["restore", "--dry-run", &id]);
    assert!(provider_files(&world).is_empty());
    assert_eq!(world.json(&["restore", &id])["files"], planned["files"]);

    let again = world.run(&["restore", &id]);
    assert!(again.stdout.is_empty() && again.stderr.contains("nothing to restore"), "{again:?}");
}

#[test]
fn a_compressed_rollout_counts_as_in_place() {
    let world = World::new().with_fixture("codex/plain");
    let id = text(&world.sessions()[0]["id"]);
    let (path, bytes) =
        provider_files(&world).into_iter().find(|(path, _)| path.as_str().contains("rollout-")).unwrap();
    world.write(format!("{path}.zst"), zstd::encode_all(&bytes[..], 1).unwrap());
    fs::remove_file(world.path(&path)).unwrap();

    world.run(&["restore", &id]);

    assert!(!world.path(path).exists());
}

#[test]
fn it_goes_where_the_provider_looks_now() {
    let world = World::new().with_fixture("claude/plain");
    let id = text(&world.sessions()[0]["id"]);

    let ran =
        Ran::from(world.command(&["restore", &id]).env("CLAUDE_CONFIG_DIR", world.path("moved")).output().unwrap());

    assert!(ran.stdout.starts_with(&format!("wrote {}", world.path("moved/projects"))), "{ran:?}");
}

#[test]
fn an_import_that_fails_its_trial_never_reaches_the_real_database() {
    let world = World::new().with_fixture("opencode/plain");
    let id = text(&world.sessions()[0]["id"]);
    delete(&world, |_| true);
    let restore = || Ran::from(with_stand_ins(&world, &["restore", &id, "--folder", "."]).output().unwrap());
    let ran = restore();
    assert!(ran.code == Some(1) && ran.stderr.contains("no `opencode` on PATH"), "{ran:?}");

    stand_in(&world, "opencode", r#"echo "${OPENCODE_DB-real}" >>"$HOME/calls"; echo "bad row" >&2; exit 1"#);
    let ran = restore();

    assert!(ran.code == Some(1) && ran.stderr.contains("bad row"), "{ran:?}");
    let calls = fs::read_to_string(world.path("calls")).unwrap();
    assert!(calls.lines().count() == 1 && calls.ends_with("rehearsal.db\n"), "{calls}");
}

#[test]
fn turns_that_opencode_cannot_import_are_refused() {
    let world = World::new().with_fixture("opencode/api-v2");
    let id = text(&world.sessions()[0]["id"]);
    delete(&world, |_| true);

    let ran = world.attempt(&["restore", &id, "--folder", "."]);

    assert!(ran.code == Some(3) && ran.stderr.contains("/api routes"), "{ran:?}");
}
