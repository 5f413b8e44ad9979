//! Starting, queueing, denying, stopping and resuming from the page, on the real Claude Code.

use std::fs::{self, File};
use std::process::Command;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, World, pinned_clis};
use serde_json::Value;

use super::chromium::{SIZES, visit};
use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::{BINARY, Ran, files_under, list, text};

fn longhouse(world: &World, args: &[&str]) -> Command {
    let mut command = world.command(BINARY);
    command.args(args);
    command
}

fn attempt(world: &World, args: &[&str]) -> Ran {
    longhouse(world, &["--json"]).args(args).output().unwrap().into()
}

#[track_caller]
fn json(world: &World, args: &[&str]) -> Value {
    let ran = attempt(world, args);
    assert_eq!(ran.code, Some(0), "{args:?}: {}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn a_first_session_is_started_queued_to_denied_and_shown_at_a_dialog() {
    let world = World::builder(ClaudeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    let model = world.model();
    for size in SIZES {
        let script = Script::new().shell(format!("touch {size}.first")).shell(format!("touch {size}.second"));
        model.on(format!("Mark the {size} twice."), script.say("Neither is marked."));
        model.on(format!("Rake the {size} path."), Script::new().say(format!("The {size} path is raked.")));
    }
    let (mut first_wait, mut terminal) = (String::new(), None);
    let on_cue = |size: &str, cue: &str| {
        let (cue, id) = cue.split_once(' ').unwrap();
        match cue {
            "asked" => first_wait = text(&json(&world, &["status", id])["waits"][0]["id"]),
            "denied" => {
                let late = attempt(&world, &["answer", id, "--allow", "--wait", &first_wait]);
                let names_device = |token: &Value| late.stderr.contains(&format!("denied by {}", text(&token["name"])));
                assert!(list(json(&world, &["token", "list"])).iter().any(names_device), "{late:?}");
            }
            "overtake" => drop(json(&world, &["answer", id, "--deny", "--reason", "Not today."])),
            _ => {
                let attached = terminal.insert(Terminal::start(&longhouse(&world, &["attach", id]), 30, 100));
                attached.wait_for(&format!("The {size} path is raked."));
                attached.press("/tasks");
                attached.wait_for("/tasks");
                attached.press("\r");
            }
        }
    };
    // The browser is told where to work, since there is no history to offer it.
    std::os::unix::fs::symlink(world.workspace(), world.home().join("garden")).unwrap();
    visit("firstSession", || world.command(BINARY), on_cue);
    for size in SIZES {
        let heard = ["Mark the SIZE twice.", "Rake the SIZE path.", "Burn the SIZE leaves."];
        assert_eq!(heard.map(|prompt| model.times_heard(&prompt.replace("SIZE", size))), [1, 1, 0]);
        assert!(["first", "second"].iter().all(|mark| !world.workspace().join(format!("{size}.{mark}")).exists()));
    }
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn plain_console_deleted_and_distant_sessions_are_resumed() {
    let world = World::builder(ClaudeProfile, pinned_clis()).build().unwrap();
    let model = world.model();
    let holds = SIZES.map(|size| {
        for verb in ["Sow", "Water", "Plain", "Lost", "Console", "Far"] {
            model.on(format!("{verb} the {size} bed."), Script::new().say(format!("{verb} is done for the {size}.")));
        }
        let hold = model.hold();
        model.on(format!("Dig the {size} well."), Script::new().hold(&hold).say("Never stopped."));
        assert!(world.run(world.one_shot(&format!("Plant the {size} pear."))).unwrap().status.success());
        hold
    });
    let laptop = crate::world::World::new();
    laptop.write("token", text(&json(&world, &["token", "create", "--kind", "machine"])["token"]));
    let on_cue = |size: &str, cue: &str| match cue.split_once(' ') {
        Some(("ship", url)) => {
            let id = format!("7f3a0000-0000-4000-8000-00000000000{}", size.len());
            Transcript::new(&id).prompt(&format!("Graft the {size} apple.")).reply("Grafted.").save(&laptop);
            if size == "desk" {
                let mut connect = laptop.command(&["connect", url, "--name", "laptop"]);
                assert!(connect.stdin(File::open(laptop.path("token")).unwrap()).output().unwrap().status.success());
            }
            laptop.run(&["ship"]);
        }
        Some((_, id)) => {
            let native_id = text(&json(&world, &["status", id])["session"]["native_id"]);
            json(&world, &["terminate", id]);
            json(&world, &["sync"]);
            let projects = world.home().join(".claude/projects");
            let is_its = |path: &camino::Utf8PathBuf| path.as_str().contains(&native_id);
            files_under(&projects)
                .into_keys()
                .filter(is_its)
                .for_each(|path| fs::remove_file(projects.join(path)).unwrap());
        }
        None => holds[usize::from(size == "phone")].wait_until_reached().unwrap(),
    };
    visit("resumeAnything", || world.command(BINARY), on_cue);
    for size in SIZES {
        for (verb, earlier) in [
            ("Plain", format!("Plant the {size} pear.")),
            ("Lost", format!("Plain is done for the {size}.")),
            ("Water", format!("Sow is done for the {size}.")),
            ("Far", format!("Graft the {size} apple.")),
            ("Console", format!("Water is done for the {size}.")),
        ] {
            let prompt = format!("{verb} the {size} bed.");
            assert!(model.wait_for(&prompt).unwrap().mentions(&earlier), "{prompt} went on without its history");
            assert_eq!(model.times_heard(&prompt), 1);
        }
    }
}
