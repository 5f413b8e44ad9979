//! Hidden sessions and excluded folders.

use std::panic::{AssertUnwindSafe, catch_unwind};

use longhouse::archive::SyncOptions;
use longhouse::{Machine, registry};

use crate::forget::{assert_gone, holds};
use crate::transcript::Transcript;
use crate::world::{World, fixtures, list, text};

fn titles(world: &World, flags: &[&str]) -> Vec<String> {
    let sessions = list(world.json(&[&["sessions", "--all"], flags].concat()));
    let mut titles: Vec<_> = sessions.iter().map(|session| text(&session["title"])).collect();
    titles.sort();
    titles
}

#[test]
fn a_hidden_session_is_out_of_sight_with_its_subagents_and_still_counts() {
    let world = World::new();
    let shy = Transcript::new("s1").prompt("shy pool").file_tool("Read", "a.py").save(&world);
    Transcript::new("s2").prompt("open pool").reply("ok").save(&world);
    assert_eq!(world.json(&["hide", "s1"])["hidden"], true);

    shy.reply("later").save(&world);
    Transcript::new("a1").prompt("late pool helper").reply("ok").save_under("s1", &world);
    for step in [&["sync", "--full"][..], &["rebuild"]] {
        world.run(step);
        assert_eq!((titles(&world, &[]), world.found("pool")), (vec!["open pool".into()], vec!["s2".into()]));
        assert_eq!(titles(&world, &["--hidden"]), ["late pool helper", "shy pool"]);
    }
    assert_eq!(list(world.json(&["files", "/home/dev/shop"])).len(), 0);
    assert_eq!(world.texts("s1", "reply"), ["later"]);
    assert_eq!(world.json(&["usage"])["total"]["usage"]["input"], 40);
    assert!(!world.json(&["usage", "--by", "session"]).to_string().contains("shy"));

    let helper =
        list(world.json(&["sessions", "--all", "--hidden"])).into_iter().find(|it| it["relation"] == "subagent");
    let refused = world.attempt(&["unhide", &text(&helper.unwrap()["id"])]);
    assert!(refused.code == Some(1) && refused.stderr.contains("unhide the parent"), "{refused:?}");
    world.run(&["unhide", "s1"]);
    assert_eq!((titles(&world, &[]).len(), titles(&world, &["--hidden"]).len()), (3, 0));
}

#[test]
fn an_excluded_folder_is_not_imported_until_it_is_let_in() {
    let world = World::new();
    world.configure("exclude = ['~/private/']");
    let private = world.path("private/diary");
    let diary = Transcript::new("s1").in_folder(private.as_str()).prompt("xqwombat diary").reply("ok").save(&world);
    Transcript::new("a1").in_folder("/tmp/worktree").prompt("xqnumbat task").save_under("s1", &world);
    Transcript::new("s2").in_folder(world.path("private-not").as_str()).prompt("public").save(&world);
    assert_eq!(titles(&world, &[]), ["public"]);

    diary.prompt("xqwombat again").save(&world);
    for step in [&["sync"][..], &["sync", "--full"], &["rebuild"]] {
        world.run(step);
        assert_gone(&world, &["wombat", "numbat"]);
    }
    assert_eq!(world.json(&["usage"])["total"]["responses"], 0);

    world.configure("");
    assert_eq!(titles(&world, &[]), ["public", "xqnumbat task", "xqwombat diary"]);
    assert_eq!(world.texts("s1", "prompt").len(), 2);
}

/// A home that excludes `/srv/private`, with the parts of a session there that do not name that folder.
fn with_parts_that_come_before_their_transcript() -> World {
    let world = World::new();
    world.configure("exclude = ['/srv/private']");
    let helper = Transcript::new("a1").in_folder("/tmp/worktree").prompt("xqnumbat task").text();
    // A sync commits before it takes a part from a second source.
    for folder in [".claude/projects/-srv-private/s1", ".claude/projects/copy/s1"] {
        world.write(format!("{folder}/custom-title.json"), r#"{"customTitle":"xqwombat"}"#);
        world.write(format!("{folder}/subagents/agent-a1.jsonl"), helper.replace(r#"Id":"a1""#, r#"Id":"s1""#));
    }
    world
}

#[test]
fn what_a_killed_sync_stored_before_it_knew_the_folder_goes_with_the_next() {
    let world = with_parts_that_come_before_their_transcript();
    let environment = world.environment();
    let mut archive = Machine::new(environment.clone(), registry(&environment)).unwrap().archive().unwrap();
    let committed = || world.database().query_row("SELECT count(*) FROM sessions", [], |row| row.get(0));
    let die_after_a_commit = |_| assert_ne!(committed(), Ok(2), "killed");
    catch_unwind(AssertUnwindSafe(|| archive.sync_with(&SyncOptions::default(), die_after_a_commit))).unwrap_err();
    drop(archive);
    assert!(holds(&world, "wombat") && holds(&world, "numbat"));

    Transcript::new("s1").in_folder("/srv/private").prompt("diary").save(&world);
    world.run(&["sync"]);
    assert_gone(&world, &["wombat", "numbat"]);
    assert_eq!(committed(), Ok(0));
}

#[test]
fn a_removal_that_was_cut_short_is_finished_though_no_source_has_changed() {
    let world = with_parts_that_come_before_their_transcript();
    crate::world::wait_until("all is read", || world.json(&["sync"])["sources_read"] == 0);
    // This is all that reading the transcript leaves.
    world.database().execute("INSERT INTO tombstones SELECT id, 's1', '/srv/private' FROM scopes", []).unwrap();
    world.run(&["sync"]);
    assert_gone(&world, &["wombat", "numbat"]);
}

#[test]
fn a_session_whose_folder_is_learnt_late_stays_if_the_archive_has_the_only_copy() {
    let world = World::new();
    let helper = ".claude/projects/-home-dev-shop/s1/subagents/agent-a1.jsonl";
    Transcript::new("a1").in_folder("/tmp/worktree").prompt("only copy").save_under("s1", &world);
    world.run(&["sync"]);
    std::fs::remove_file(world.path(helper)).unwrap();
    world.configure("exclude = ['/srv/private']");
    Transcript::new("s1").in_folder("/srv/private").prompt("diary").save(&world);
    assert_eq!(titles(&world, &["--hidden"]), ["only copy"]);
}

#[test]
fn excluding_a_folder_hides_what_was_kept_and_removes_none_of_it() {
    let world = World::new();
    let kept = Transcript::new("s1").prompt("early").save(&world);
    world.run(&["sync"]);
    world.configure("exclude = ['/home/dev']");
    kept.prompt("xqwombat").save(&world);
    assert_eq!((titles(&world, &[]).len(), titles(&world, &["--hidden"])), (0, vec!["early".into()]));
    assert!(!holds(&world, "wombat"));
    world.run(&["sync", "--full"]);
    assert_eq!(world.json(&["show", "s1"])["session"]["source"], "present");

    world.configure("");
    assert_eq!(world.texts("s1", "prompt"), ["early", "xqwombat"]);

    // Forgetting outlasts the exclusion.
    world.configure("exclude = ['/home/dev']");
    world.run(&["forget", "s1", "--yes"]);
    world.configure("");
    assert_eq!(world.sessions().len(), 0);
}

#[test]
fn exclusion_and_its_end_work_for_every_provider() {
    for case in fixtures() {
        let (plain, world) = (World::new().with_fixture(&case), World::new().with_fixture(&case));
        world.configure("exclude = ['/']");
        let left = world.sessions();
        assert!(left.iter().all(|session| session["cwd"].is_null()), "{case}: {left:?}");
        assert_eq!(list(world.json(&["sessions", "--all", "--hidden"])).len(), 0, "{case}");
        world.configure("");
        assert_eq!(world.json(&["usage"])["total"], plain.json(&["usage"])["total"], "{case}");
        assert_eq!(titles_or_none(&world), titles_or_none(&plain), "{case}");
    }
}

fn titles_or_none(world: &World) -> Vec<String> {
    world.sessions().iter().map(|session| session["title"].to_string()).collect()
}

#[test]
fn a_folder_is_excluded_under_each_of_its_names() {
    let world = World::new();
    world.write("vault/deep/notes", "");
    for (link, target) in [("shortcut", "vault"), ("chain", "shortcut/deep"), ("unmounted", "drive"), ("loop", "loop")]
    {
        std::os::unix::fs::symlink(target, world.path(link)).unwrap();
    }
    world.configure("exclude = ['~/vault', '~/unmounted/clients']");
    let folders = ["shortcut", "shortcut/deleted", "chain", "drive/clients/first", "loop", "vault-other"];
    for (number, folder) in folders.iter().enumerate() {
        Transcript::new(&format!("s{number}")).in_folder(world.path(folder).as_str()).prompt(folder).save(&world);
    }
    assert_eq!(titles(&world, &[]), ["loop", "vault-other"]);
    assert_eq!(titles(&world, &["--hidden"]), [""; 0]);
}

#[test]
fn a_subagent_that_is_hidden_by_itself_is_listed_among_the_hidden() {
    let world = World::new();
    Transcript::new("s1").prompt("open pool").save(&world);
    Transcript::new("a1").prompt("pool helper").save_under("s1", &world);
    let helper = world.sessions().into_iter().find(|session| session["relation"] == "subagent").unwrap();
    world.run(&["hide", &text(&helper["id"])]);
    assert_eq!(world.json(&["sessions", "--hidden"])[0]["id"], helper["id"]);
}
