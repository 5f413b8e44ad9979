//! `resume --as`: going on in another provider.

use std::fs;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::omp::OmpProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::{Script, Speaker};
use longhouse_qualify::{Profile, World as CliWorld, pinned_clis};
use serde_json::{Value, json};

use super::{stand_in, with_stand_ins};
use crate::many::hub::Hub;
use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::{BINARY, Ran, World, files_under, list, text};

const KEY: &str = "ghp_aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5";

/// Has a session written for a CLI that then fails to start, and returns what the archive reads back.
fn written(world: &World, provider: &str, more: &[&str]) -> Value {
    stand_in(world, provider, "exit 1");
    let args = [&["resume", "source", "--as", provider, "--detach"], more].concat();
    let ran = Ran::from(with_stand_ins(world, &args).output().unwrap());
    let successors = list(world.json(&["show", "source"])["session"]["continued_by"].take());
    world.json(&["show", &text(successors.last().unwrap_or_else(|| panic!("{ran:?}")))])
}

fn texts(shown: &Value) -> Vec<String> {
    list(shown["events"].clone()).iter().map(|event| text(&event["text"])).collect()
}

#[test]
fn a_conversation_is_masked_fitted_and_neither_counted_nor_found_twice() {
    let hub = Hub::on_sqlite();
    let world = hub.enrolled("laptop");
    let mut source = Transcript::new("source").in_folder(world.home().as_str()).prompt("Count the pears.");
    for number in 0..40 {
        let filler = "é".repeat(150);
        source = source.tool(&format!("count {number}"), &filler).reply(&format!("Crate {number}: {filler}"));
        source = source.prompt(&format!("Now crate {}.", number + 1));
    }
    let source =
        source.edit("tally.txt", None, "40\n").prompt(&format!("Upload it with {KEY}. {}", "Hurry. ".repeat(900)));
    source.amend("permissionMode", "plan".into()).save(&world);
    let answers = || {
        let report = world.json(&["report", "--since", "2026-01-01"]);
        let hits =
            |args: &[&str]| list(world.json(args)).iter().map(|hit| hit["session"]["id"].clone()).collect::<Vec<_>>();
        let passages = list(world.json(&["recall", "count the pears"])["passages"].take()).len();
        let reported: Vec<_> =
            list(report["projects"].clone()).iter().map(|it| list(it["sessions"].clone()).len()).collect();
        let found = [hits(&["search", "pears"]), hits(&["search", "crate", "--in", "replies"])];
        json!([
            found,
            passages,
            reported,
            world.json(&["usage"])["total"],
            list(world.json(&["files", "tally.txt"])).len()
        ])
    };
    let before = answers();

    let whole = written(&world, "codex", &[]);
    let said = texts(&whole);
    assert_eq!(said[1], "Count the pears.");
    assert!(said[2].starts_with("> Bash: count 0\n> output: éé") && said[2].contains("\n\nCrate 0: "), "{}", said[2]);
    assert!(
        said[0].contains("tally.txt") && said[0].contains("asking mode") && !said[0].contains("to fit"),
        "{}",
        said[0]
    );
    assert!(said.concat().contains("Upload it with [masked]") && !said.concat().contains(KEY));
    assert_eq!(said.last().unwrap(), "> No reply was recorded.");
    assert!(list(whole["events"].clone()).iter().all(|event| event["from_parent"] == true));

    let fitted = texts(&written(&world, "codex", &["--budget", "8000"]));
    assert!((6000..=8000).contains(&fitted.concat().len()), "{}", fitted.concat().len());
    let kept_prompts = fitted.iter().filter(|text| text.starts_with("Now crate")).count();
    assert!(fitted[0].contains(&format!("to fit 8000 bytes, also {} prompts, ", 40 - kept_prompts)), "{}", fitted[0]);
    assert!(fitted[1] == "Count the pears." && fitted[2].starts_with("> Part of the conversation is left out"));
    assert!(fitted.concat().contains("count 39") && fitted[fitted.len() - 2].contains("\n[…]\n"));

    assert_eq!(answers(), before);
    world.run(&["rebuild"]);
    assert_eq!(answers(), before);
    let (old, new) = (world.json(&["show", "source"])["session"].take(), &whole["session"]);
    assert_eq!(json!([new["continued_from"], new["title"]]), json!([old["id"], "Count the pears."]));
    assert_eq!((&old["continued_by"][0], list(old["continued_by"].clone()).len()), (&new["id"], 2));
    assert!(world.run(&["show", "source"]).stdout.contains(&format!("goes_on_in    {}", text(&new["id"]))));
    assert!(world.run(&["show", &text(&new["id"])]).stdout.contains(&format!("goes_on_from  {}", text(&old["id"]))));
    world.run(&["ship"]);
    assert_eq!(hub.json(&["show", &text(&old["id"])])["session"]["continued_by"], old["continued_by"]);
    assert_eq!(list(hub.json(&["search", "pears"])).len(), 1);
    assert_eq!(hub.json(&["usage"])["total"], world.json(&["usage"])["total"]);
    // The launch failed, and a later resume must not be the wider for it.
    let command = with_stand_ins(&world, &["resume", &text(&new["id"]), "--print"]).output().unwrap();
    assert!(Ran::from(command).stdout.contains("--sandbox=read-only"));
}

#[test]
fn a_session_whose_permissions_are_not_recorded_goes_on_in_the_asking_mode() {
    for fixture in ["copilot/tools", "gemini/tools", "opencode/subagent", "kimi/tools"] {
        let world = World::new().with_fixture(fixture);
        let sessions = list(world.json(&["sessions"]));
        let top = sessions.iter().find(|session| session["parent_id"].is_null()).unwrap();
        stand_in(&world, "codex", "exit 1");
        let id = text(&top["id"]);
        with_stand_ins(&world, &["resume", &id, "--as", "codex", "--detach", "--folder", world.home().as_str()])
            .output()
            .unwrap();
        let new = text(&world.json(&["show", &id])["session"]["continued_by"][0]);
        assert!(texts(&world.json(&["show", &new]))[0].contains("asking mode"), "{fixture}");
    }
    for (mode, asks) in [(Value::Null, true), ("bypassPermissions".into(), false)] {
        let world = World::new();
        let source = Transcript::new("source").in_folder(world.home().as_str()).prompt("Count the pears.");
        source.amend("permissionMode", mode).save(&world);
        assert_eq!(texts(&written(&world, "codex", &[]))[0].contains("asking mode"), asks);
    }
}

#[test]
fn a_brief_keeps_the_end_of_a_long_reply() {
    let world = World::new();
    let reply = format!("First.\n{}Shall I go on?", "A line é.\n".repeat(2000));
    Transcript::new("source").prompt("Count the pears.").reply(&reply).save(&world);
    let brief = world.run(&["handoff", "source"]).stdout;
    assert!(brief.contains("> First.") && brief.trim_end().ends_with("> Shall I go on?"), "{brief}");
}

#[test]
fn what_cannot_be_carried_is_refused_before_anything_is_written() {
    let world = World::new();
    Transcript::new("source").in_folder(world.home().as_str()).prompt("Count the pears.").save(&world);
    Transcript::new("homeless").prompt("Count the figs.").save(&world);
    stand_in(&world, "codex", "exit 1");
    for (line, code, says) in [
        ("source --as nobody --detach", 2, "there is no provider"),
        ("source --as claude --detach", 2, "leave --as out"),
        ("source --as codex --detach --budget 10", 2, "from 8000"),
        ("source --as codex", 2, "not a terminal"),
        ("source --as opencode --detach", 3, "not installed"),
        ("source --as vscode --detach", 3, "longhouse handoff"),
        ("homeless --as codex --detach", 3, "is gone"),
    ] {
        let args: Vec<_> = ["resume"].into_iter().chain(line.split(' ')).collect();
        let ran = Ran::from(with_stand_ins(&world, &args).output().unwrap());
        assert!(ran.code == Some(code) && ran.stderr.contains(says), "{line}: {ran:?}");
    }
    assert!(!world.path(".codex").exists());
}

/// A world of Claude Code in which the CLIs of `others` run too. Each keeps its own model.
fn world_with(others: &[&CliWorld]) -> CliWorld {
    let mut builder = CliWorld::builder(ClaudeProfile, pinned_clis());
    for (name, value) in others.iter().flat_map(|other| other.variables()) {
        if name.starts_with("OPENCODE_") || name.starts_with("PI_") || name.starts_with("OMP_") {
            builder = builder.variable(name, value);
        }
    }
    let world = builder.build().unwrap();
    others.iter().for_each(|other| copy_settings(other, &world));
    world
}

pub(crate) fn copy_settings(from: &CliWorld, to: &CliWorld) {
    for (path, bytes) in files_under(from.home()).into_iter().filter(|(path, _)| !path.starts_with("shop")) {
        fs::create_dir_all(to.home().join(&path).parent().unwrap()).unwrap();
        fs::write(to.home().join(path), bytes).unwrap();
    }
}

pub(crate) fn settings_of(profile: &'static dyn Profile) -> CliWorld {
    CliWorld::builder(profile, pinned_clis()).build().unwrap()
}

/// One conversation goes through all six directions, and then to a provider that takes a brief.
#[test]
#[ignore = "needs Claude Code, Codex, OpenCode and omp"]
fn each_real_cli_goes_on_from_each_other() {
    let [codex, opencode, omp] =
        [&CodexProfile as &'static dyn Profile, &OpenCodeProfile, &OmpProfile].map(settings_of);
    let world = world_with(&[&codex, &opencode, &omp]);
    let settings_file = world.home().join(".config/opencode/opencode.json");
    let mut settings: Value = fs::read_to_string(&settings_file).unwrap().parse().unwrap();
    settings["permission"]["bash"] = json!({"*": "allow", "rm *": "deny"});
    fs::write(settings_file, settings.to_string()).unwrap();
    let longhouse = |args: &[&str]| -> Value {
        let mut command = world.command(BINARY);
        command.arg("--json").args(args);
        let finished = world.run(command).unwrap();
        assert!(finished.status.success(), "{args:?}: {finished:#?}");
        finished.stdout.parse().unwrap()
    };
    world.model().on("Count the pears.", Script::new().shell("echo $((6*7)) pears").say("All counted."));
    assert!(world.run(world.one_shot("Count the pears.")).unwrap().status.success());
    let mut id = text(&longhouse(&["sessions"])[0]["id"]);
    longhouse(&["rename", &id, "Orchard"]);
    let mut said = vec![("Count the pears.".to_owned(), "All counted.".to_owned())];

    let hops = [
        ("codex", &codex),
        ("opencode", &opencode),
        ("claude", &world),
        ("opencode", &opencode),
        ("codex", &codex),
        ("claude", &world),
    ];
    for (hop, (provider, its)) in hops.into_iter().enumerate() {
        let old = id.clone();
        if hop == 5 {
            go_on_from_the_cockpit(&world, &codex);
            id = text(&longhouse(&["show", &old])["session"]["continued_by"][0]);
        } else {
            let new = longhouse(&["resume", "Orchard", "--as", provider, "--detach"]);
            let facts = json!([new["provider"], new["mode"], new["title"], new["continued_from"]]);
            assert_eq!(facts, json!([provider, "helm", "Orchard", old]));
            assert!(text(&new["notes"][1]).ends_with("starts in its asking mode."), "{new}");
            id = text(&new["id"]);
        }
        if hop > 0 {
            longhouse(&["terminate", &old]);
        }

        let (prompt, reply) = (format!("Fill crate{hop}."), format!("Filled basket{hop}."));
        let asks = provider != "claude" && hop < 2;
        // What the settings deny is not even asked for.
        let script = if hop == 1 { Script::new().shell("rm prices.txt") } else { Script::new() };
        let script = if asks { script.shell(format!("touch made{hop}")) } else { script };
        its.model().on(&prompt, script.say(&reply));
        longhouse(&["send", &id, &prompt]);
        let request = its.model().wait_for(&prompt).unwrap();
        let heard = |role, said: &str| request.messages.iter().any(|it| it.role == role && it.text.contains(said));
        for (prompt, reply) in &said {
            assert!(heard(Speaker::User, prompt) && heard(Speaker::Assistant, reply), "{hop}: {:#?}", request.messages);
        }
        assert!(heard(Speaker::Assistant, "> output: 42 pears") && !heard(Speaker::Tool, ""), "{hop}");
        // The settings of these two allow this.
        if asks && provider == "opencode" {
            let waits = longhouse(&["wait", &id, "--until", "blocked"])["waits"].to_string();
            assert!(waits.contains("touch made") && world.workspace().join("prices.txt").exists(), "{waits}");
            assert!(!world.workspace().join(format!("made{hop}")).exists());
            longhouse(&["answer", &id, "--allow"]);
        }
        longhouse(&["wait", &id, "--until", "idle"]);
        assert_eq!(world.workspace().join(format!("made{hop}")).exists(), asks && provider == "opencode", "{hop}");
        said.push((prompt, reply));
    }

    omp.model().on("# Handoff", Script::new().say("Taken over."));
    let last = text(&longhouse(&["resume", &id, "--as", "omp", "--detach"])["id"]);
    assert!(omp.model().wait_for("# Handoff").unwrap().mentions("Filled basket5."));
    longhouse(&["wait", &last, "--until", "idle"]);
    let shown = longhouse(&["show", &last]);
    assert_eq!(json!([shown["session"]["continued_from"], shown["session"]["title"]]), json!([id, "Orchard"]));
    for word in ["pears", "counted", "crate0", "basket1", "basket2", "basket3", "crate4", "basket5"] {
        assert_eq!(list(longhouse(&["search", word])).len(), 1, "{word}");
    }
    let events = |session: &Value| list(longhouse(&["show", &text(&session["id"])])["events"].take());
    assert!(list(longhouse(&["sessions"])).iter().flat_map(events).all(|event| event["kind"] != "gap"));
}

/// The Codex session that runs hits a limit, and the cockpit offers the way on.
fn go_on_from_the_cockpit(world: &CliWorld, codex: &CliWorld) {
    codex.model().on("One more.", Script::new().fail(429));
    let mut command = world.command(BINARY);
    command.args(["wall", "--live"]);
    let terminal = Terminal::start(&command, 40, 120);
    terminal.wait_for("s send");
    terminal.press("sOne more.\r");
    terminal.wait_for("R go on in another provider");
    terminal.press("R");
    terminal.wait_for("[claude]");
    terminal.press("\r");
    terminal.wait_for("now in claude. The session was restricted.");
}
