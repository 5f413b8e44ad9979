//! Sessions that a real CLI made and lost, resumed in its terminal UI against the scripted model.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::omp::OmpProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Profile, World, pinned_clis};
use serde_json::Value;

use crate::terminal::Terminal;
use crate::world::{BINARY, files_under, fixtures, list, project_root, text};

const FIRST: &str = "Count the pears.";
const SECOND: &str = "Now weigh the quinces.";

#[track_caller]
fn succeed(world: &World, mut command: Command, args: &[&str]) -> String {
    command.args(args);
    let finished = world.run(command).unwrap();
    assert!(finished.status.success(), "{args:?}: {finished:#?}");
    finished.stdout
}

#[track_caller]
fn longhouse(world: &World, args: &[&str]) -> Value {
    serde_json::from_str(&succeed(world, world.command(BINARY), &[&["--json"], args].concat())).unwrap()
}

fn sessions(world: &World) -> Vec<Value> {
    list(longhouse(world, &["sessions", "--all"]))
}

/// The kind, text and liveness of every event, abandoned ones included.
fn events(world: &World, id: &str) -> Vec<(String, String, bool)> {
    let events = list(longhouse(world, &["show", "--branches", id])["events"].take());
    events.iter().map(|event| (text(&event["kind"]), text(&event["text"]), event["live"] == true)).collect()
}

/// A world in which the CLI has made one session, with a tool call, and the archive has it.
fn after_one_turn(profile: &'static dyn Profile) -> (World, Value) {
    let world = World::builder(profile, pinned_clis()).build().unwrap();
    world.model().on(FIRST, Script::new().shell("echo $((6*7)) pears").say("All counted."));
    world.model().on(SECOND, Script::new().shell("touch weighed").say("All weighed."));
    let (mut command, folder) = (world.one_shot(FIRST), world.workspace().join("orchard"));
    fs::create_dir(&folder).unwrap();
    command.current_dir(folder);
    succeed(&world, command, &[]);
    let [session] = sessions(&world).try_into().unwrap();
    (world, session)
}

/// Resumes from another folder, types the second prompt, and checks what the model and the archive get.
fn resume_and_go_on(world: &World, id: &str, flags: &[&str], works_in: &str) {
    let mut command = world.command(BINARY);
    command.args(["resume", id]).args(flags).current_dir(world.home());
    let terminal = Terminal::start(&command, 50, 120);
    terminal.wait_for("All counted.");
    terminal.press(SECOND);
    terminal.wait_for(SECOND);
    // An Enter that comes right after the text is taken for part of a paste.
    let mut pressed = Instant::now();
    terminal.wait_until(|_| {
        let is_heard = world.model().times_heard(SECOND) > 0;
        if !is_heard && pressed.elapsed() > Duration::from_millis(500) {
            terminal.press("\r");
            pressed = Instant::now();
        }
        is_heard
    });

    let request = world.model().wait_for(SECOND).unwrap();
    for earlier in [FIRST, "42 pears", "All counted."] {
        assert!(request.mentions(earlier), "{earlier:?} is not in {:#?}", request.messages);
    }
    terminal.wait_until(|_| events(world, id).iter().any(|(_, text, _)| text == "All weighed."));
    assert!(world.workspace().join(works_in).join("weighed").exists());
    let turns = events(world, id).into_iter().filter(|(kind, ..)| kind == "prompt" || kind == "reply");
    let turns: Vec<_> = turns.map(|(_, text, live)| (text.trim_matches('"').to_owned(), live)).collect();
    assert_eq!(turns, [FIRST, "All counted.", SECOND, "All weighed."].map(|text| (text.to_owned(), true)));
}

fn comes_back(profile: &'static dyn Profile, delete: impl Fn(&World, &str)) {
    let (world, session) = after_one_turn(profile);
    let id = text(&session["id"]);
    let before = events(&world, &id);
    delete(&world, &text(&session["native_id"]));
    assert_eq!(sessions(&world)[0]["source"], "gone");

    longhouse(&world, &["restore", &id]);

    assert_eq!(sessions(&world), [session]);
    assert_eq!(events(&world, &id), before);
    resume_and_go_on(&world, &id, &[], "orchard");
    assert_eq!(sessions(&world).len(), 1);
    longhouse(&world, &["verify"]);
}

fn move_folder(world: &World) {
    fs::rename(world.workspace().join("orchard"), world.workspace().join("grove")).unwrap();
}

/// Here `resume` does the restoring itself.
fn goes_on_in_another_folder(profile: &'static dyn Profile, delete: impl Fn(&World, &str)) {
    let (world, session) = after_one_turn(profile);
    delete(&world, &text(&session["native_id"]));
    move_folder(&world);

    resume_and_go_on(&world, &text(&session["id"]), &["--folder", "shop/grove"], "grove");

    assert_eq!(sessions(&world).len(), 1);
}

fn remove(folder: &'static str) -> impl Fn(&World, &str) {
    move |world, _| fs::remove_dir_all(world.home().join(folder)).unwrap()
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn claude_comes_back() {
    comes_back(&ClaudeProfile, remove(".claude/projects"));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn codex_comes_back() {
    comes_back(&CodexProfile, |world, id| drop(succeed(world, world.cli(), &["delete", "--force", id])));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn opencode_comes_back() {
    comes_back(&OpenCodeProfile, |world, id| drop(succeed(world, world.cli(), &["session", "delete", id])));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn omp_comes_back() {
    comes_back(&OmpProfile, remove(".omp/agent/sessions"));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn claude_goes_on_in_another_folder() {
    goes_on_in_another_folder(&ClaudeProfile, remove(".claude/projects"));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn codex_goes_on_in_another_folder() {
    goes_on_in_another_folder(&CodexProfile, remove(".codex/sessions"));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn opencode_goes_on_in_another_folder() {
    goes_on_in_another_folder(&OpenCodeProfile, remove(".local/share/opencode"));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn omp_goes_on_in_another_folder() {
    goes_on_in_another_folder(&OmpProfile, remove(".omp/agent/sessions"));
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn a_session_that_opencode_still_has_follows_its_folder_only_through_a_link() {
    let (world, session) = after_one_turn(&OpenCodeProfile);
    let id = text(&session["id"]);
    move_folder(&world);
    let mut command = world.command(BINARY);
    command.args(["resume", &id, "--folder", "grove"]);
    let refused = world.run(command).unwrap();
    assert!(refused.status.code() == Some(3) && refused.stderr.contains("a link to"), "{refused:?}");

    std::os::unix::fs::symlink("grove", world.workspace().join("orchard")).unwrap();

    resume_and_go_on(&world, &id, &[], "grove");
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn a_codex_fork_comes_back_with_its_parents_turns() {
    let (world, parent) = after_one_turn(&CodexProfile);
    world.model().on("Branch off", Script::new().say("Branched."));
    succeed(&world, world.cli(), &["exec", "fork", &text(&parent["native_id"]), "Branch off"]);
    let fork = sessions(&world).into_iter().find(|session| session["relation"] == "fork").unwrap();
    for session in [&fork, &parent] {
        succeed(&world, world.cli(), &["delete", "--force", &text(&session["native_id"])]);
    }

    longhouse(&world, &["restore", &text(&fork["id"])]);
    succeed(&world, world.cli(), &["exec", "resume", &text(&fork["native_id"]), SECOND]);

    let request = world.model().wait_for(SECOND).unwrap();
    assert!(request.mentions("42 pears") && request.mentions("Branched."), "{:#?}", request.messages);
    assert_eq!(sessions(&world).len(), 2);
}

const OPENCODE_DATA: &str = ".local/share/opencode";

fn copy_opencode_fixture(world: &World, case: &str) {
    for (path, bytes) in files_under(&project_root().join("tests/fixtures").join(case).join("home").join(OPENCODE_DATA))
    {
        let path = world.home().join(OPENCODE_DATA).join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}

/// What is compared is read from the new database by a second archive, which never saw the old one.
#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn opencode_2_imports_its_fixtures_and_refuses_those_of_1() {
    let world = World::builder(OpenCodeProfile, crate::live_opencode::opencode_2()).build().unwrap();
    let data = world.home().join(OPENCODE_DATA);
    let said = |mut shown: Value| -> Vec<String> {
        let events = list(shown["events"].take());
        let spoken = events.iter().filter(|event| ["prompt", "reply", "tool_result"].contains(&&*text(&event["kind"])));
        spoken.map(|event| text(&event["text"])).collect()
    };
    for case in ["v2-tools", "v2-relatives", "v2-interruptions", "v2-upgraded"] {
        copy_opencode_fixture(&world, &format!("opencode/{case}"));
        let present = sessions(&world).into_iter().filter(|session| session["source"] == "present");
        let mut present: Vec<_> = present.collect();
        present.sort_by_key(|session| session["relation"] == "subagent");
        let ids: Vec<_> = present.iter().map(|session| text(&session["native_id"])).collect();
        let before: Vec<_> = ids.iter().map(|id| said(longhouse(&world, &["show", id]))).collect();
        assert!(before.iter().all(|thread| thread.len() >= 2), "{case}");
        fs::remove_dir_all(&data).unwrap();

        for id in &ids {
            longhouse(&world, &["restore", id, "--folder", "."]);
        }

        let afresh = |id: &String| {
            let mut command = world.command(BINARY);
            command.env("LONGHOUSE_HOME", world.home().join(case));
            said(serde_json::from_str(&succeed(&world, command, &["--json", "show", id])).unwrap())
        };
        assert_eq!(ids.iter().map(afresh).collect::<Vec<_>>(), before, "{case}");
        fs::remove_dir_all(&data).unwrap();
    }

    copy_opencode_fixture(&world, "opencode/plain");
    let old = sessions(&world).into_iter().find(|session| session["source"] == "present").unwrap();
    fs::remove_dir_all(&data).unwrap();
    let mut restore = world.command(BINARY);
    restore.args(["restore", &text(&old["id"]), "--folder", "."]);
    let finished = world.run(restore).unwrap();
    assert!(!finished.status.success() && finished.stderr.contains("OpenCode 1.x wrote it"), "{finished:#?}");
}

/// Every recorded session whose turns `opencode import` can load, subagents and old layouts included.
#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn opencode_imports_every_fixture_unchanged() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).build().unwrap();
    let data = Utf8Path::new(OPENCODE_DATA);
    let mut restored = Vec::new();
    for case in fixtures().iter().filter(|case| case.starts_with("opencode/") && !case.contains("v2")) {
        copy_opencode_fixture(&world, case);
        let present = || sessions(&world).into_iter().filter(|session| session["source"] == "present");
        let describe =
            |session: Value| (text(&session["id"]), session["usage"].clone(), events(&world, &text(&session["id"])));
        let before: Vec<_> = present().map(describe).collect();
        fs::remove_dir_all(world.home().join(data)).unwrap();

        for (id, ..) in &before {
            restored.extend(list(longhouse(&world, &["restore", id, "--folder", "."])["imports"].take()));
        }

        assert_eq!(present().map(describe).collect::<Vec<_>>(), before, "{case}");
        fs::remove_dir_all(world.home().join(data)).unwrap();
    }
    assert!(restored.len() >= 12, "{restored:?}");
}
