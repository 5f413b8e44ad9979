//! What `resume` starts, and where. The CLIs here are stand-ins.

use std::fs;

use super::{stand_in, with_stand_ins, write_session};
use crate::world::{Ran, World, text};

const REPORT: &str = r#"echo "$(pwd -P)|$PWD|$*|${CLAUDECODE-unset}"; exit 7"#;

fn resume(world: &World, args: &[&str]) -> Ran {
    with_stand_ins(world, &[&["resume", "--unmanaged"], args].concat()).env("CLAUDECODE", "1").output().unwrap().into()
}

#[track_caller]
fn assert_refused(ran: &Ran, words: &str) {
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(3), ""), "{}", ran.stderr);
    assert!(ran.stderr.contains(words), "{}", ran.stderr);
}

/// One synced session in `folder`, which is made.
fn world_with(folder: &str) -> (World, String) {
    let world = World::new();
    fs::create_dir(world.path(folder)).unwrap();
    let file = write_session(&world, "leak", world.path(folder).as_str(), 9, "Fix the pool leak", "Fixed.");
    stand_in(&world, "claude", REPORT);
    world.run(&["sync"]);
    (world, file)
}

#[test]
fn the_cli_takes_over_in_the_sessions_folder() {
    let (world, _) = world_with("shop");
    let shop = world.path("shop");

    let ran = resume(&world, &["leak", "--", "--model", "small"]);

    assert_eq!(ran.stdout, format!("{shop}|{shop}|--resume leak --model small|unset\n"));
    assert_eq!((ran.code, ran.stderr.as_str()), (Some(7), ""));
}

#[test]
fn the_printed_command_does_the_same_in_a_shell() {
    let name = "it's $(touch oops) here";
    let (world, _) = world_with(name);

    let line = resume(&world, &["leak", "--print"]).stdout;

    let mut shell = world.program("/bin/sh");
    let ran = Ran::from(shell.args(["-c", &line]).env("CLAUDECODE", "1").output().unwrap());
    assert_eq!(ran.stdout, format!("{0}|{0}|--resume leak|unset\n", world.path(name)));
    assert!(!world.path("oops").exists());
}

#[test]
fn a_folder_that_is_gone_is_named_before_anything_is_written() {
    let (world, file) = world_with("shop");
    fs::remove_dir(world.path("shop")).unwrap();
    fs::remove_file(world.path(&file)).unwrap();

    let ran = resume(&world, &["leak"]);
    assert_refused(&ran, &format!("its folder, {}, is gone", world.path("shop")));
    assert!(ran.stderr.contains("--folder"));
    assert_eq!(resume(&world, &["leak", "--folder", "nowhere"]).code, Some(2));
    assert!(!world.path(&file).exists());

    assert!(resume(&world, &["leak", "--folder", "bin"]).stdout.starts_with(&format!("{}|", world.path("bin"))));
    assert!(world.path(&file).exists());
}

#[test]
fn a_missing_cli_is_named_before_anything_is_written() {
    let (world, file) = world_with("shop");
    fs::remove_file(world.path("bin/claude")).unwrap();
    fs::remove_file(world.path(&file)).unwrap();

    assert_refused(&resume(&world, &["leak"]), "not installed");
    assert!(!world.path(&file).exists());
}

#[test]
fn a_shortened_file_is_resumed_as_it_is_but_an_emptied_one_is_in_the_way() {
    let (world, file) = world_with("shop");
    let first_line = fs::read_to_string(world.path(&file)).unwrap().split_inclusive('\n').next().unwrap().to_owned();
    world.write(&file, &first_line);

    let ran = resume(&world, &["leak"]);
    assert_eq!(ran.code, Some(7));
    assert!(ran.stderr.contains("is not as it was kept"), "{}", ran.stderr);
    assert_eq!(fs::read_to_string(world.path(&file)).unwrap(), first_line);

    world.write(&file, "");
    assert_refused(&resume(&world, &["leak"]), "in the way");
}

#[test]
fn an_id_never_becomes_an_option() {
    let (world, _) = world_with("shop");
    write_session(&world, "--verbose", world.home().as_str(), 12, "Hello", "Hello.");
    assert_refused(&resume(&world, &[&text(&world.sessions()[0]["id"])]), "for an option");
}

#[test]
fn a_subagent_points_to_its_parent() {
    let world = World::new().with_fixture("codex/subagent");
    let child = world.sessions().into_iter().find(|session| session["relation"] == "subagent").unwrap();
    assert_refused(&resume(&world, &[&text(&child["id"])]), &format!("longhouse resume {}", text(&child["parent_id"])));
}

#[test]
fn antigravity_is_resumed_only_while_it_has_its_database_and_is_unproven() {
    let world = World::new().with_fixture("antigravity/plain");
    let id = text(&world.sessions()[0]["native_id"]);
    let state = format!(".gemini/antigravity-cli/conversations/{id}.pb");
    world.write(&state, "encrypted");
    stand_in(&world, "agy", REPORT);

    let ran = resume(&world, &[&id, "--folder", "."]);
    assert!(ran.stdout.contains(&format!("|--conversation {id}|")) && ran.stderr.contains("unproven"), "{ran:?}");

    fs::remove_dir_all(world.path(".gemini")).unwrap();
    assert_refused(&resume(&world, &[&id, "--folder", "."]), "layout is unpublished");
    assert_refused(&world.attempt(&["restore", &id]), "layout is unpublished");
}

#[test]
fn cursor_is_resumed_only_from_its_own_folder_and_is_unproven() {
    let world = World::new().with_fixture("cursor/store-and-transcript");
    let id = text(&world.sessions()[0]["native_id"]);
    stand_in(&world, "cursor-agent", r#"[ "$1" != --version ] || echo 2026.10.22-27dcf5f; echo "$*""#);
    assert_refused(&resume(&world, &[&id, "--folder", "."]), "only from its own folder");

    let files = crate::world::files_under(world.home());
    let metadata = files.keys().find(|path| path.ends_with(format!("{id}/meta.json"))).unwrap();
    world.write(metadata, serde_json::json!({"hasConversation": true, "cwd": world.home()}).to_string());
    let ran = resume(&world, &[&id]);
    assert!(ran.stdout == format!("--resume {id}\n") && ran.stderr.contains("unproven"), "{ran:?}");
}
