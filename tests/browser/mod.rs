//! The web page in a real Chromium. These set the scene and check the effects; `drive.js` plays the visitor.

mod away;
mod carrying;
mod chromium;
mod going_on;
mod long_sessions;
mod nginx;
mod overview;

use std::fs::{self, File};

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, Profile, pinned_clis};
use serde_json::json;

use self::chromium::{SIZES, visit};
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{BINARY, World, text};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

#[test]
#[ignore = "needs Chromium"]
fn a_visitor_signs_in_searches_and_reads() {
    let world = World::new().with_fixture("claude/tools").with_fixture("claude/subagent").with_fixture("claude/rewind");
    let rows = |transcript, rows: std::ops::Range<u32>| {
        rows.fold(transcript, |all: Transcript, row| all.prompt(&format!("Row {row}.")).reply("Hoed."))
    };
    let output = format!("{}one quince is left", "a pear\n".repeat(2000));
    let long = rows(rows(Transcript::new("aa11"), 0..100).tool("ls orchard", &output), 100..300).save(&world);
    let wide = "w".repeat(400);
    let reply = format!(
        "{MARKUP} [a](javascript:alert(1)) ![b](https://example.test/b.png) {wide}\n\n\
         ```js\nconst {wide} = 1\n```\n\n| a | b |\n| - | -: |\n| {wide} | 1 |\n\n<script>alert(1)</script>"
    );
    let hostile = Transcript::new("bb22").in_folder(&format!("/home/dev/{MARKUP}{wide}"));
    let hostile = hostile.prompt(&format!("{MARKUP} hostile {wide}")).tool(MARKUP, &format!("{MARKUP}{wide}"));
    hostile.file_tool("Read", MARKUP).reply(&reply).save(&world);
    for (id, size) in ["cc33", "dd44"].into_iter().zip(SIZES) {
        Transcript::new(id).prompt(&format!("Spare for the {size}")).reply("Kept.").save(&world);
    }
    world.run(&["sync"]);
    crate::quota::status_line(&world, &crate::quota::report("a", 23.0));

    let mut growing = Some(long);
    let cues = visit(
        "read",
        || world.command(&[]),
        |size, word| {
            growing = growing.take().map(|long| long.reply(&format!("{word} for the {size}.")).save(&world));
        },
    );
    assert_eq!(cues.len(), 8, "{cues:?}");
}

fn with_two_sessions() -> World {
    let world = World::new();
    Transcript::new("aa11").prompt("Mend the pool").save(&world);
    Transcript::new("bb22").prompt("Clear the cache").save(&world);
    world.run(&["sync"]);
    world
}

#[test]
#[ignore = "needs Chromium"]
fn a_card_that_has_just_appeared_or_moved_takes_no_tap() {
    let world = with_two_sessions();
    visit("strayTaps", || world.command(&[]), |_, _| {});
}

#[test]
#[ignore = "needs Chromium"]
fn a_card_shows_all_that_is_granted_and_takes_several_picks() {
    let world = with_two_sessions();
    visit("wholeRequests", || world.command(&[]), |_, _| {});
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_says_so_while_invalid_settings_have_stopped_importing() {
    let world = with_two_sessions();
    let settings = |cue: &str| if cue == "break" { "exclude = ['/srv" } else { "exclude = ['/srv']" };
    visit("invalidSettings", || world.command(&[]), |_, cue| world.configure(settings(cue)));
}

/// A world whose workspace is a known project, because the CLI has run there once.
fn with_a_project(profile: &'static dyn Profile, permissions: Permissions) -> longhouse_qualify::World {
    let world = longhouse_qualify::World::builder(profile, pinned_clis()).permissions(permissions).build().unwrap();
    let mut sync = world.command(BINARY);
    sync.arg("sync");
    for command in [world.one_shot("Hello."), sync] {
        let finished = world.run(command).unwrap();
        assert!(finished.status.success(), "{finished:#?}");
    }
    world
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn claude_code_is_answered_and_its_background_work_is_shown() {
    let world = with_a_project(&ClaudeProfile, Permissions::Asked);
    for size in SIZES {
        let script = Script::new().shell(format!("touch {size}.mark"));
        let script = script.ask("Which colour?", &["desk teal", "phone red"]).say(format!("The {size} is marked."));
        world.model().on(format!("Mark the {size}."), script);
        let command = format!("until test -e {size}.go; do sleep 0.2; done");
        let job = json!({"command": command, "description": "Watch the gate", "run_in_background": true});
        world.model().on(format!("Watch the {size} gate."), Script::new().call("Bash", job).say("Watching."));
    }
    let is_marked = |size: &str| world.workspace().join(format!("{size}.mark")).exists();
    let cues = visit(
        "permission",
        || world.command(BINARY),
        |size, cue| match cue {
            "asked" => assert!(!is_marked(size), "it ran unasked"),
            _ => fs::write(world.workspace().join(format!("{size}.go")), "").unwrap(),
        },
    );
    assert_eq!(cues, ["desk asked", "desk go", "phone asked", "phone go"]);
    assert_eq!(SIZES.map(is_marked), [true, true]);
    for colour in ["desk teal", "phone red"] {
        world.model().wait_for(&format!(r#""Which colour?"="{colour}""#)).unwrap();
    }
}

#[test]
#[ignore = "needs Chromium and Codex"]
fn turns_of_codex_are_steered_and_stopped() {
    let world = with_a_project(&CodexProfile, Permissions::Allowed);
    let model = world.model();
    let holds = SIZES.map(|size| {
        let (hold, endless) = (model.hold(), model.hold());
        model.on(format!("Dig the {size} well."), Script::new().hold(&endless).say("Never stopped."));
        model.on(format!("Count the {size} pears."), Script::new().hold(&hold).shell("true").say("Never steered."));
        model.on(format!("Weigh the {size} plums"), Script::new().say(format!("The {size} plums are weighed.")));
        (hold, endless)
    });
    visit(
        "steer",
        || world.command(BINARY),
        |size, cue| {
            let (hold, endless) = &holds[usize::from(size == "phone")];
            match cue {
                "sent" => hold.wait_until_reached().unwrap(),
                "steered" => hold.release(),
                _ => endless.wait_until_reached().unwrap(),
            }
        },
    );
    assert_eq!(SIZES.map(|size| model.times_heard(&format!("Weigh the {size} plums"))), [1, 1]);
    // Had the message waited for the turn to end, the first script would have reached its last step.
    assert!(!model.requests().iter().any(|request| request.mentions("Never steered.")));
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn a_draft_that_is_sent_again_after_a_killed_host_and_a_reload_runs_once() {
    let world = with_a_project(&ClaudeProfile, Permissions::Allowed);
    let model = world.model();
    for size in SIZES {
        for (verb, done) in [("Sow", "sown"), ("Water", "watered"), ("Weed", "weeded")] {
            model.on(format!("{verb} the {size} bed."), Script::new().say(format!("The {size} bed is {done}.")));
        }
    }
    visit("lostAnswers", || world.command(BINARY), |_, _| {});
    for size in SIZES {
        assert_eq!(["Sow", "Water"].map(|verb| model.times_heard(&format!("{verb} the {size} bed."))), [1, 1]);
    }
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn another_machine_is_told_apart_and_commanded() {
    let host = World::new().with_fixture("claude/tools").with_fixture("claude/rewind");
    let station = with_a_project(&ClaudeProfile, Permissions::Allowed);
    let token = host.json(&["token", "create", "--kind", "machine", "--read-all"]);
    host.write("token", text(&token["token"]));
    let mut agent = None;
    visit(
        "machines",
        || host.command(&[]),
        |size, cue| {
            let Some(url) = cue.strip_prefix("connect ") else { return drop(agent.take()) };
            if size == "desk" {
                let mut connect = station.command(BINARY);
                connect.args(["connect", url, "--name", "build-station-in-the-lab", "--control"]);
                assert!(connect.stdin(File::open(host.path("token")).unwrap()).output().unwrap().status.success());
            }
            agent = Some(Watching(station.command(BINARY).arg("watch").spawn().unwrap()));
            station.model().on(format!("Sow the {size} bed."), Script::new().say(format!("The {size} bed is sown.")));
        },
    );
    assert_eq!(SIZES.map(|size| station.model().times_heard(&format!("Sow the {size} bed."))), [1, 1]);
    for (size, earlier) in SIZES.into_iter().zip(["Print every tray.", "Use a single word instead."]) {
        assert!(station.model().wait_for(&format!("Go on from the {size}.")).unwrap().mentions(earlier));
    }
}
