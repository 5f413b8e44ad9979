//! Each launcher on a real CLI, driven in a terminal as a person would. The screen only says when
//! keys can be pressed; the model and the archive say what happened.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, Profile, World, pinned_clis};
use serde_json::{Value, json};

use super::notifications::{TO_FILE, told};
use crate::terminal::Terminal;
use crate::watch::Watching;
use crate::world::{BINARY, list, text};

const DETACH: &str = "\x1c";

fn command(world: &World, args: &[&str]) -> Command {
    let mut command = world.command(BINARY);
    command.args(args);
    command
}

#[track_caller]
fn longhouse(world: &World, args: &[&str]) -> Value {
    let finished = world.run(command(world, &[&["--json"], args].concat())).unwrap();
    assert!(finished.status.success(), "{args:?}: {finished:#?}");
    serde_json::from_str(&finished.stdout).unwrap()
}

/// Asks again and again, but not so often that the CLI is starved.
#[track_caller]
fn poll<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = ask() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Presses `keys` until they have had their effect, as a person does with a UI that is not yet listening.
fn insist(terminal: &Terminal, keys: &str, every: Duration, mut is_done: impl FnMut(&str) -> bool) {
    let mut pressed = Instant::now();
    terminal.wait_until(|screen| {
        let is_done = is_done(screen);
        if !is_done && pressed.elapsed() > every {
            terminal.press(keys);
            pressed = Instant::now();
        }
        is_done
    });
}

fn type_line(terminal: &Terminal, line: &str) {
    terminal.wait_until(|_| terminal.takes_pastes());
    terminal.press(line);
    insist(terminal, &format!("\x15{line}"), Duration::from_secs(4), |screen| screen.contains(line));
}

/// An Enter that comes right after the text is taken for part of a paste.
fn submit(world: &World, terminal: &Terminal, line: &str) {
    insist(terminal, "\r", Duration::from_millis(500), |_| world.model().times_heard(line) > 0);
}

/// The size of the terminal that the provider's own process has.
#[cfg(target_os = "linux")]
fn sizes(status: &Value) -> Vec<String> {
    let size = |process: Value| {
        let device =
            fs::read_link(format!("/proc/{}/fd/0", process["pid"])).ok().filter(|path| path.starts_with("/dev/pts"))?;
        String::from_utf8(Command::new("stty").arg("-F").arg(device).arg("size").output().ok()?.stdout).ok()
    };
    list(status["processes"].clone()).into_iter().filter_map(size).collect()
}

fn as_a_person_would(profile: &'static dyn Profile, launcher: &str) {
    let world = World::builder(profile, pinned_clis()).build().unwrap();
    let (first, second, third) = ("Count the pears.", "Weigh the quinces.", "Wash the figs.");
    let hold = world.model().hold();
    world.model().on(first, Script::new().hold(&hold).say("All counted."));
    world.model().on(second, Script::new().say("All weighed."));
    world.model().on(third, Script::new().say("All washed."));

    let terminal = Terminal::start(&command(&world, &[launcher]), 40, 120);
    let id = poll("the session is on the wall", || {
        let row = list(longhouse(&world, &["wall"])).into_iter().find(|row| row["run"] == "running")?;
        Some(text(&row["session"]["id"]))
    });
    let status = || longhouse(&world, &["status", &id]);
    let become_idle = || longhouse(&world, &["wait", &id, "--until", "idle", "--timeout", "100"]);
    type_line(&terminal, first);
    submit(&world, &terminal, first);
    terminal.resize(30, 90);
    #[cfg(target_os = "linux")]
    poll("the provider has the new size", || (sizes(&status()) == ["30 90\n"]).then_some(()));
    hold.wait_until_reached().unwrap();

    terminal.hang_up();
    let left = poll("the terminal is missed", || Some(status()).filter(|status| status["terminal"] == "detached"));
    assert_eq!(
        json!([left["session"]["mode"], left["run"], left["connection"]]),
        json!(["helm", "running", "connected"])
    );
    hold.release();
    become_idle();

    let mut terminal = Terminal::start(&command(&world, &["attach", &id[..8]]), 36, 100);
    terminal.wait_for("All counted.");
    type_line(&terminal, second);
    submit(&world, &terminal, second);
    terminal.wait_for("All weighed.");
    terminal.press(DETACH);
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.wait_for("longhouse attach");

    become_idle();
    assert_eq!(longhouse(&world, &["send", &id, third])["state"], "delivered");
    become_idle();
    assert!(world.model().wait_for(third).unwrap().mentions("All counted."));
    assert_eq!([first, second, third].map(|prompt| world.model().times_heard(prompt)), [1; 3]);
    assert_eq!(status()["run_id"], left["run_id"]);

    longhouse(&world, &["terminate", &id]);
    poll("its processes are gone", || world.processes().unwrap().is_empty().then_some(()));
    let shown = longhouse(&world, &["show", &id]);
    let replies = list(shown["events"].clone()).into_iter().filter(|event| event["kind"] == "reply");
    assert_eq!(
        replies.map(|event| text(&event["text"])).collect::<Vec<_>>(),
        ["All counted.", "All weighed.", "All washed."]
    );
    assert_eq!(shown["session"]["mode"], "helm");
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn claude() {
    as_a_person_would(&ClaudeProfile, "claude");
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn codex() {
    as_a_person_would(&CodexProfile, "codex");
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn opencode() {
    as_a_person_would(&OpenCodeProfile, "opencode");
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn an_edit_is_shown_as_a_diff_and_a_pick_several_question_takes_several() {
    let world = World::builder(ClaudeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    let path = world.workspace().join("list.txt");
    fs::write(&path, "fig\noat\nfig\n").unwrap();
    let edit = json!({"file_path": path, "old_string": "fig", "new_string": "yam", "replace_all": true});
    let options =
        ["Olives", "Basil", "Capers"].map(|label| json!({"label": label, "description": format!("With {label}")}));
    let asked = json!({"question": "Which toppings?", "header": "Top", "multiSelect": true, "options": options});
    let script = Script::new().call("Read", json!({"file_path": path})).call("Edit", edit);
    world.model().on("Go shopping.", script.call("AskUserQuestion", json!({"questions": [asked]})));
    let id = text(&longhouse(&world, &["claude", "--detach"])["id"]);
    longhouse(&world, &["send", &id, "Go shopping."]);
    let pending = |kind: &str| {
        poll(kind, || {
            list(longhouse(&world, &["status", &id])["waits"].take()).pop().filter(|wait| wait["kind"] == kind)
        })
    };

    assert_eq!(pending("permission")["edits"][0]["diff"], "@@ -1,3 +1,3 @@\n-fig\n+yam\n oat\n-fig\n+yam");
    let confirmation = world.run(command(&world, &["answer", &id, "--allow"])).unwrap().stderr;
    assert!(confirmation.contains(&format!("change {path}")) && confirmation.contains("+yam"), "{confirmation}");

    let question = pending("question")["questions"][0].take();
    assert_eq!(fs::read_to_string(&path).unwrap(), "yam\noat\nyam\n");
    assert_eq!(json!([question["multiple"], question["descriptions"][1]]), json!([true, "With Basil"]));
    longhouse(&world, &["answer", &id, "Olives", "Capers"]);
    world.model().wait_for(r#""Which toppings?"="Olives, Capers""#).unwrap();
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn a_detached_session_gets_its_arguments_notifies_and_leaves_a_route_receipt() {
    let world = World::builder(ClaudeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    world.model().on("Pick them.", Script::new().shell("touch picked").say("All picked."));
    let settings = world.environment().folder("XDG_CONFIG_HOME", ".config").join("longhouse");
    fs::create_dir_all(&settings).unwrap();
    fs::write(settings.join("config.toml"), TO_FILE).unwrap();
    let _watching = Watching(command(&world, &["watch"]).stderr(Stdio::null()).spawn().unwrap());

    let id = text(&longhouse(&world, &["claude", "--detach", "--name", "Orchard work"])["id"]);
    longhouse(&world, &["send", &id, "Pick them."]);
    let asked = told(world.home(), 1).remove(0);
    assert!(text(&asked["body"]).contains("touch picked"), "{asked}");
    longhouse(&world, &["answer", &id, "--allow", "--wait", &text(&asked["wait_id"])]);

    let finished = format!("claude in shop has finished: Orchard work ({id:.8}) on main: All picked.");
    assert_eq!(told(world.home(), 2)[1]["text"], finished);
    assert!(world.workspace().join("picked").exists());
    let health = longhouse(&world, &["services"]);
    let adapter = list(health["adapters"].clone()).into_iter().find(|row| row["provider"] == "claude").unwrap();
    assert_eq!(json!([adapter["route"], adapter["route_receipt"]["action"]]), json!(["ok", "answer"]));
    assert_eq!(health["processes"][1]["session"], id);
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn a_session_that_has_had_no_prompt_is_not_shown_as_gone() {
    let world = World::builder(ClaudeProfile, pinned_clis()).build().unwrap();
    let id = text(&longhouse(&world, &["claude", "--detach"])["id"]);
    longhouse(&world, &["sync"]);
    assert_eq!(longhouse(&world, &["status", &id])["session"]["source"], "present");
}
