//! Each real CLI that is driven over ACP. They are slow to start, so one session serves many checks.

use std::fs;

use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, WithProfile, World, pinned_clis};
use serde_json::{Value, json};

use crate::rig::eventually;
use crate::world::{BINARY, list, text};

struct Session {
    world: World,
    id: String,
}

#[track_caller]
fn longhouse(world: &World, args: &[&str]) -> Value {
    let mut command = world.command(BINARY);
    command.arg("--json").args(args);
    let finished = world.run(command).unwrap();
    assert!(finished.status.success(), "{args:?}: {finished:#?}");
    serde_json::from_str(&finished.stdout).unwrap()
}

impl Session {
    fn launch(provider: &str, args: &[&str]) -> Self {
        let registry = longhouse::registry(&longhouse::Environment::new("/nonexistent"));
        let profile = registry.iter().find(|it| it.id().as_str() == provider).unwrap().profile().unwrap();
        let world = World::builder(profile, pinned_clis()).permissions(Permissions::Asked);
        let world = world.variable("COPILOT_ALLOW_ALL", "true").build().unwrap();
        let id = text(&longhouse(&world, &[&[provider, "--detach"], args].concat())["id"]);
        Self { world, id }
    }

    #[track_caller]
    fn run(&self, command: &str, args: &[&str]) -> Value {
        longhouse(&self.world, &[&[command, &self.id], args].concat())
    }

    /// Runs a turn, and answers each wait with `answer`. Returns how it ended, and the waits.
    #[track_caller]
    fn turn(&self, prompt: &str, script: Script, answer: &[&str]) -> (Value, Vec<Value>) {
        self.world.model().on(prompt, script);
        self.run("send", &[prompt]);
        let mut waits = Vec::new();
        loop {
            let mut status = self.run("wait", &["--until", "idle,blocked"]);
            match list(status["waits"].take()).pop() {
                Some(wait) => {
                    self.run("answer", &[answer, &["--wait", &text(&wait["id"])]].concat());
                    waits.push(wait);
                }
                None if status["phase"] == "idle" => return (status["last_turn"].take(), waits),
                None => {}
            }
        }
    }

    /// Some CLIs take a prompt before their servers have started, so it asks until it gets an answer.
    fn recalls_through_mcp(&self, occasion: &str) {
        let mut attempts = 0..;
        eventually("the MCP server to answer", || {
            let earlier = self.world.model().requests().len();
            let prompt = format!("Ask the archive {occasion} ({}).", attempts.next().unwrap());
            self.turn(&prompt, Script::new().mcp("longhouse", "recall", json!({"query": "ocelot"})), &["--allow"]);
            let requests = self.world.model().requests().split_off(earlier);
            requests.iter().any(|request| request.brings("reply: Latch the hatch.")).then_some(())
        });
    }

    /// None of these CLIs stores the tokens of a request that it makes for itself, such as for a title.
    #[track_caller]
    fn assert_tokens_are_those_served(&self) {
        let model = self.world.model();
        let turns = model.requests().into_iter().filter(|request| !request.own);
        let (input, output): (Vec<u64>, Vec<u64>) = turns.filter_map(|request| model.tokens_served(&request)).unzip();
        let usage = self.run("show", &[])["session"]["usage"].take();
        assert_eq!([&usage["input"], &usage["output"]], [input.iter().sum::<u64>(), output.iter().sum()]);
    }
}

/// `store` is where it keeps its sessions, under the home folder.
fn is_archived_restored_and_given_mcp(provider: &str, store: &str) {
    let session = Session::launch(provider, &[]);
    let world = &session.world;

    // Some CLIs cut a long command short in its title.
    let command = format!("echo {} | tee latched", "quince ".repeat(40));
    let script = Script::new().say("Looking.").shell(&command).say("Latch the hatch.");
    let (turn, waits) = session.turn("The ocelot escapes.", script, &["--allow"]);
    assert_eq!(turn["reply"], "Latch the hatch.");
    assert!(matches!(&waits[..], [wait] if text(&wait["prompt"]).contains(&command)), "{waits:#?}");
    assert!(world.workspace().join("latched").exists());
    let events = list(session.run("show", &[])["events"].take());
    assert_eq!(events.iter().rfind(|event| event["kind"] == "reply").unwrap()["text"], "Latch the hatch.");
    let offers_questions = world.model().wait_for("ocelot").unwrap().tools.iter().any(|tool| tool.contains("uestion"));
    assert_eq!(offers_questions, world.profile().asks_questions());

    // It was allowed only once.
    let (_, waits) = session.turn("Latch it again.", Script::new().shell(&command), &["--deny"]);
    assert_eq!(waits.len(), 1);
    let events = list(session.run("show", &[])["events"].take());
    assert_eq!(events.iter().filter(|event| event["denied"] == true).count(), 1, "{events:#?}");
    let offers_always = !waits[0]["always"].is_null();
    assert_eq!(offers_always, ["gemini", "kimi"].contains(&provider));
    if offers_always {
        let twice = Script::new().shell("touch bolted").shell("touch bolted");
        assert_eq!(session.turn("Bolt it.", twice, &["--allow", "--always"]).1.len(), 1);
    }
    if provider != "cline" {
        session.recalls_through_mcp("of the launch");
    }
    let (turn, _) = session.turn("Mend the gate.", Script::new().fail(400), &[]);
    assert!(turn["outcome"] == "failed" && text(&turn["message"]).contains("scripted failure"), "{turn}");
    session.run("terminate", &[]);
    eventually("every process to end", || world.processes().unwrap().is_empty().then_some(()));
    session.assert_tokens_are_those_served();

    let settings = world.home().join(".config/longhouse/config.toml");
    fs::create_dir_all(settings.parent().unwrap()).unwrap();
    fs::write(settings, "helm_mcp = false").unwrap();
    longhouse(world, &["setup", "--yes", "--skip", "service,desktop"]);
    fs::remove_dir_all(world.home().join(store)).unwrap();
    session.run("resume", &["--detach"]);
    let (_, waits) = session.turn("Is it shut?", Script::new().shell("touch shut"), &["--deny"]);
    assert_eq!(waits.len(), 1, "a resumed session must ask");
    assert!(world.model().wait_for("Is it shut?").unwrap().mentions("Latch the hatch."));
    session.recalls_through_mcp("of the settings");
    session.run("terminate", &[]);
    session.assert_tokens_are_those_served();

    let undone = list(longhouse(world, &["setup", "--undo"]));
    assert!(undone.iter().any(|step| step["provider"] == provider), "{undone:#?}");
    for step in undone {
        let left = fs::read_to_string(text(&step["file"])).unwrap_or_default();
        assert!(step["state"] == "done" && !left.contains(BINARY), "{step}: {left}");
    }
}

/// A run fails unless its agent accepts the mode, so a turn that completes was given it.
fn keeps_its_plan_mode(provider: &str, option: &str) {
    let session = Session::launch(provider, &[option]);
    let world = &session.world;
    assert_eq!(session.turn("Plan a pen.", Script::new(), &["--deny"]).0["outcome"], "completed");
    session.run("terminate", &[]);

    let mut command = world.command(BINARY);
    command.args(["run", "--session", &session.id, "Build it."]);
    let finished = world.run(command).unwrap();
    if provider == "cline" {
        assert!(finished.status.code() == Some(3) && finished.stderr.contains("plan mode"), "{finished:#?}");
        return;
    }
    assert!(finished.status.success(), "{finished:#?}");
    let own_command = session.run("resume", &[])["launch"]["arguments"].take();
    assert!(list(own_command).contains(&json!(option)));
}

macro_rules! on {
    ($($provider:ident: $store:literal $(, $option:literal)?;)*) => {$(
        mod $provider {
            #[test]
            #[ignore = "needs the pinned CLI: lab/install-clis"]
            fn passes_qualify() {
                crate::qualify::real_clis::passes(stringify!($provider));
            }

            #[test]
            #[ignore = "needs the pinned CLI: lab/install-clis"]
            fn is_archived_restored_and_given_mcp() {
                super::is_archived_restored_and_given_mcp(stringify!($provider), $store);
            }

            $(
                #[test]
                #[ignore = "needs the pinned CLI: lab/install-clis"]
                fn keeps_its_plan_mode() {
                    super::keeps_its_plan_mode(stringify!($provider), $option);
                }
            )?
        }
    )*};
}

on!(
    cline: ".cline/data/sessions", "--plan";
    copilot: ".copilot/session-state", "--plan";
    gemini: ".gemini/tmp", "--approval-mode=plan";
    grok: ".grok/sessions";
    kilo: ".local/share/kilo", "--agent=plan";
    kimi: ".kimi-code/sessions", "--plan";
    qwen: ".qwen/projects", "--approval-mode=plan";
);
