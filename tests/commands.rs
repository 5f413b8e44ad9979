//! What people and scripts see.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::transcript::{Transcript, noise};
use crate::world::{Ran, World, files_under, fixtures, list, project_root, text};

fn shop() -> World {
    let world = World::new();
    let output = (1..=9).map(|line| format!("pool test {line} ok\n")).collect::<String>();
    Transcript::new("aa11")
        .prompt("Find the pool leak")
        .tool("cargo test", &output)
        .reply("No leak.\n\nAll pass.")
        .save(&world);
    Transcript::new("aa22").in_folder("/srv/商店").on("2026-03-02").prompt("Rename the pool").save(&world);
    world
}

/// Ids are random for each archive.
fn without_ids(world: &World, mut shown: String) -> String {
    for id in world.sessions().iter().map(|session| text(&session["id"])) {
        shown = shown.replace(&id, "<id>").replace(&id[..8], "<  id  >");
    }
    shown.replace(world.home().as_str(), "~")
}

#[test]
fn output_for_people() {
    let world = shop();
    for (name, args) in [("listing", &[][..]), ("search", &["search", "pool"]), ("show", &["show", "aa11"])] {
        insta::assert_snapshot!(name, without_ids(&world, world.run(args).stdout));
    }
    let empty = World::new();
    let welcome = empty.run(&[]).stdout.replace(&crate::world::providers().join(", "), "[every provider]");
    insta::assert_snapshot!("welcome", without_ids(&empty, welcome));
}

#[test]
fn matches_are_coloured_only_where_colour_is_wanted() {
    let world = shop();
    let coloured = Ran::from(world.command(&["search", "leak"]).env("CLICOLOR_FORCE", "1").output().unwrap());
    assert!(coloured.stdout.contains("\x1b[1m\x1b[31mleak\x1b[0m"), "{coloured:?}");
    assert!(!world.run(&["search", "leak"]).stdout.contains('\x1b'));
}

#[test]
fn escape_sequences_in_a_transcript_never_reach_the_terminal() {
    let world = World::new();
    let hostile = "evil \x1b]0;owned\x07 \x1b[2J \u{9b}2J \r\u{8}";
    let transcript =
        Transcript::new("s1").in_folder(hostile).prompt(hostile).tool(hostile, hostile).reply(hostile).save(&world);
    let path = transcript.path();
    for args in [
        &["sessions"][..],
        &["search", "evil"],
        &["show", "s1", "--full"],
        &["tail", "s1"],
        &["parse", &path],
        &["show", "s1", "--json"],
    ] {
        let shown = Ran::from(world.command(args).env("CLICOLOR_FORCE", "1").output().unwrap()).stdout;
        let is_our_colour =
            |sequence: &str| sequence.trim_start_matches(|c: char| c == '[' || c.is_ascii_digit()).starts_with('m');
        assert!(shown.contains("evil") && shown.split('\x1b').skip(1).all(is_our_colour), "{args:?}: {shown:?}");
        assert!(!shown.contains(['\x07', '\u{9b}', '\r', '\u{8}']), "{args:?}: {shown:?}");
    }
    assert_eq!(world.texts("s1", "reply"), [hostile]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let world = World::new();
    Transcript::new("s1").prompt(&noise(1, 400_000)).save(&world);
    for args in [&["show", "s1"][..], &["show", "s1", "--json"]] {
        let mut child = world.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    }
}

#[test]
fn every_printed_id_and_any_unique_prefix_is_accepted() {
    let world = shop().with_fixture("claude/subagent");
    let listing = world.run(&["sessions", "--all"]).stdout;
    let short_ids = listing.lines().skip(1).map(|line| &line[..8]);
    for (session, short) in world.sessions().iter().zip(short_ids) {
        for id in [short, &text(&session["id"]), &text(&session["native_id"])] {
            assert_eq!(&world.json(&["show", id])["session"], session);
        }
        if session["relation"] == "subagent" {
            let parent = world.json(&["show", &text(&session["parent_native_id"])[..13]]);
            assert_eq!(parent["session"]["id"], session["parent_id"]);
        }
    }
    assert!(list(world.json(&["sessions"])).len() < world.sessions().len());
}

#[test]
fn mistakes_have_their_status_their_cause_and_a_way_out() {
    let world = shop();
    world.write("notes.txt", "hello");
    for (args, code, said) in [
        (&["show", "zz"][..], 1, "no session has the id \"zz\""),
        (&["show", "aa"], 1, "Rename the pool"),
        (&["sessions", "--since", "soon"], 2, "give a date"),
        (&["sessions", "--provider", "cloud"], 2, "claude, codex"),
        (&["--since", "2d", "search", "x"], 2, "filters go after the command"),
        (&["parse", "notes.txt"], 1, "not a session of a known provider"),
        (&["parse", "missing"], 1, "No such file"),
    ] {
        let ran = world.attempt(args);
        assert!(ran.code == Some(code) && ran.stderr.contains(said) && ran.stdout.is_empty(), "{args:?}: {ran:?}");
    }
}

#[test]
fn no_sync_answers_from_the_archive_as_it_is() {
    let world = shop();
    assert_eq!(list(world.json(&["sessions", "--no-sync"])).len(), 0);
    assert_eq!(list(world.json(&[])).len(), 2);
}

#[test]
fn variables_move_the_providers_and_the_archive() {
    let world = World::new().with_fixture("claude/plain").with_fixture("codex/plain");
    std::fs::rename(world.path(".claude"), world.path("a")).unwrap();
    std::fs::rename(world.path(".codex"), world.path("b")).unwrap();
    let variables = [("CLAUDE_CONFIG_DIR", "a"), ("CODEX_HOME", "b"), ("LONGHOUSE_HOME", "c")];
    let ran = Ran::from(
        world.command(&[]).envs(variables.map(|(name, folder)| (name, world.path(folder)))).output().unwrap(),
    );
    assert!(ran.stdout.contains("claude") && ran.stdout.contains("codex") && world.path("c/archive.db").exists());
}

#[test]
fn parse_knows_a_file_by_its_content_and_makes_no_archive() {
    for provider in ["claude", "codex", "pi"] {
        let source = World::new().with_fixture(&format!("{provider}/plain"));
        let transcript = files_under(source.home()).into_values().max_by_key(Vec::len).unwrap();
        let world = World::new();
        world.write("download.txt", transcript);
        let parsed = world.json(&["parse", "download.txt"])[0].take();
        let imported = &source.sessions()[0];
        for field in ["provider", "native_id", "usage", "last_activity_at"] {
            assert_eq!(parsed["session"][field], imported[field], "{provider}: {field}");
        }
        assert!(world.run(&["parse", "download.txt"]).stdout.contains("last_activity 20"));
        assert!(!world.data_folder().exists());
    }
}

#[test]
fn tail_follows_a_writer_that_keeps_its_file_open() {
    let world = World::new();
    let transcript = Transcript::new("s1").prompt("one").reply("two").save(&world).prompt("three").reply("four");
    let mut writer = std::fs::File::options().append(true).open(world.path(transcript.path())).unwrap();
    let mut tail =
        world.command(&["tail", "s1", "--follow", "--json", "-n", "1"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut events =
        BufReader::new(tail.stdout.take().unwrap()).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()));
    let mut seen = vec![events.next().unwrap().unwrap()["text"].take()];
    for line in &transcript.lines[2..] {
        std::io::Write::write_all(&mut writer, line.as_bytes()).unwrap();
        seen.push(events.next().unwrap().unwrap()["text"].take());
    }
    tail.kill().unwrap();
    tail.wait().unwrap();
    assert_eq!(seen, ["two", "three", "four"]);
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(World::new().run(&["completions", shell]).stdout.contains("rebuild"));
    }
}

#[test]
fn every_fixture_is_archived_as_its_script_says() {
    for case in fixtures() {
        let world = World::new().with_fixture(&case);
        let expected = std::fs::read(project_root().join("tests/fixtures").join(&case).join("expected.json")).unwrap();
        let expected = list(serde_json::from_slice::<Value>(&expected).unwrap()["sessions"].take());
        let sessions = world.sessions();
        assert_eq!(sessions.len(), expected.len(), "{case}");
        for wanted in expected {
            let session = sessions.iter().find(|session| session["native_id"] == wanted["native_id"]).unwrap();
            for field in ["parent_native_id", "relation", "cwd"].into_iter().filter(|field| wanted.get(field).is_some())
            {
                assert_eq!(session[field], wanted[field], "{case}: {field}");
            }
            for (name, count) in wanted["usage"].as_object().into_iter().flatten() {
                assert_eq!(session["usage"][name].as_u64().unwrap_or(0), *count, "{case}: {name}");
            }
        }
    }
}

#[test]
fn every_command_has_a_man_page_and_a_completion() {
    let world = World::new();
    world.run(&["man", "pages"]);
    let page = |name: &str| std::fs::read_to_string(world.path(format!("pages/longhouse-{name}.1"))).unwrap();
    let (help, script) = (world.run(&["--help"]).stdout, world.run(&["completions", "fish"]).stdout);
    let listed = help.split_once("Every day:\n").unwrap().1.lines().take_while(|line| *line != "Options:");
    let names: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(names.contains(&"search"));
    for name in names.into_iter().chain(["claude", "kimi"]).filter(|name| !matches!(*name, "" | "help")) {
        assert!(page(name).contains(".SH SYNOPSIS") && script.contains(&format!("-a \"{name}\"")), "{name}");
    }
    assert!(page("token-create").contains("publisher"));
    assert!(world.attempt(&["man", "pages/longhouse.1"]).stderr.contains("cannot write the pages"));
}
