//! Turns of the real CLIs, against the scripted model.

use std::fs::{self, File};
use std::process::Child;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::Script;
use longhouse_qualify::{Permissions, Profile, World, pinned_clis};
use serde_json::Value;

use super::{conversation, kill, report};
use crate::world::{BINARY, Ran, list, text, wait_until};

fn world(profile: &'static dyn Profile) -> World {
    World::builder(profile, pinned_clis()).build().unwrap()
}

fn start(world: &World, args: &[&str]) -> Child {
    super::start(world.command(BINARY), args)
}

fn attempt(world: &World, args: &[&str]) -> Ran {
    start(world, args).wait_with_output().unwrap().into()
}

#[track_caller]
fn json(world: &World, args: &[&str]) -> Value {
    let ran = attempt(world, args);
    assert_eq!(ran.code, Some(0), "{args:?}: {ran:#?}");
    serde_json::from_str(&ran.stdout).unwrap()
}

/// One thread goes through every fault, so each step also shows that the one before left it usable.
fn each_turn_runs_once(profile: &'static dyn Profile) {
    const PROMPTS: [&str; 4] = ["--count the pears", "Weigh the quinces.", "Peel the plums.", "Stone the figs."];
    let [first, orphaned, killed, stopped] = PROMPTS;
    let (world, provider) = (world(profile), profile.provider());
    let model = world.model();
    let holds = [(); 3].map(|()| model.hold());
    model.on(first, Script::new().shell("echo $((6*7)) pears").say("Counted."));
    for (prompt, hold) in PROMPTS[1..].iter().zip(&holds) {
        model.on(*prompt, Script::new().hold(hold).say("Weighed."));
    }

    let args = ["run", first, "--provider", provider.as_str(), "--request-id", "first"];
    let [one, other] = [(); 2].map(|()| start(&world, &args)).map(|caller| report(caller, "completed"));
    let id = text(&one["session"]["id"]);
    for told in [one, other, report(start(&world, &args), "completed")] {
        assert_eq!((text(&told["session"]["id"]), text(&told["reply"])), (id.clone(), "Counted.".into()));
    }

    let args = ["run", orphaned, "--session", &id, "--request-id", "orphaned"];
    let mut caller = start(&world, &args);
    holds[0].wait_until_reached().unwrap();
    caller.kill().and_then(|()| caller.wait()).unwrap();
    let rival = attempt(&world, &["run", "Barge in.", "--session", &id]);
    assert!(rival.code == Some(3) && rival.stderr.contains("run_active"), "{rival:#?}");
    holds[0].release();
    json(&world, &["wait", &id, "--until", "idle", "--timeout", "120"]);
    assert_eq!(report(start(&world, &args), "completed")["reply"], "Weighed.");
    let request = model.wait_for(orphaned).unwrap();
    assert!([first, "42 pears", "Counted."].iter().all(|earlier| request.mentions(earlier)), "{request:#?}");

    let args = ["run", killed, "--session", &id, "--request-id", "killed"];
    let caller = start(&world, &args);
    holds[1].wait_until_reached().unwrap();
    // Claude may ask the model before it writes the prompt down, and a kill loses what is unwritten.
    let spoken = || conversation(json(&world, &["show", "--branches", &id]));
    wait_until("the prompt is stored", || spoken().contains(&killed.into()));
    kill(&json(&world, &["status", &id])["processes"][0]);
    let failed = report(caller, "failed");
    assert!(text(&failed["cause"]).contains("status 137"), "{failed:#}");
    holds[1].wait_until_dropped().unwrap();
    assert_eq!(report(start(&world, &args), "failed")["cause"], failed["cause"]);

    let caller = start(&world, &["run", stopped, "--session", &id]);
    holds[2].wait_until_reached().unwrap();
    assert_eq!(json(&world, &["interrupt", &id])["state"], "delivered");
    report(caller, "interrupted");
    holds[2].wait_until_dropped().unwrap();

    // A prompt that went unanswered is sent again as history, with the next one.
    let heard = |prompt| {
        let is_last = |request: &&longhouse_qualify::model::Request| {
            PROMPTS.iter().rfind(|known| request.brings(known)) == Some(&prompt)
        };
        model
            .requests()
            .iter()
            .filter(|request| !request.tools.is_empty() || provider.as_str() == "codex")
            .filter(is_last)
            .count()
    };
    assert_eq!(PROMPTS.map(heard), [1; 4]);
    let [session] = list(json(&world, &["sessions", "--all"])).try_into().unwrap();
    assert_eq!((text(&session["id"]), text(&session["mode"])), (id.clone(), "console".into()));
    assert_eq!(spoken(), [first, "Counted.", orphaned, "Weighed.", killed, stopped]);
    wait_until("no process is left", || world.processes().unwrap().is_empty());
}

/// A first turn with a huge prompt, context and a model that fails; then a fork with another model.
fn choices_arrive(profile: &'static dyn Profile, model: &str) {
    let world = world(profile);
    let prompt = format!("-x Read \"this\". {}The end.", "many words é ".repeat(11_000));
    let (prompt_file, notes) = (world.home().join("prompt"), world.home().join("notes"));
    fs::write(&prompt_file, &prompt).and_then(|()| fs::write(&notes, "Pears cost 3.")).unwrap();
    world.model().on("-x Read", Script::new().fail(401));
    world.model().on("Try again.", Script::new().say("Forked."));

    let mut command = world.command(BINARY);
    command.stdin(File::open(prompt_file).unwrap()).env("CLAUDE_CODE_MAX_RETRIES", "0");
    let args = ["run", "-", "--provider", profile.program(), "--context", notes.as_str()];
    let failed = report(super::start(command, &args), "failed");
    assert!(text(&failed["cause"]).to_lowercase().contains("script"), "{failed:#}");
    let request = world.model().wait_for("-x Read").unwrap();
    assert!(request.brings(&prompt) && request.brings("Pears cost 3."));

    let parent = text(&failed["session"]["id"]);
    let forked =
        report(start(&world, &["run", "Try again.", "--session", &parent, "--fork", "--model", model]), "completed");
    assert_eq!((text(&forked["reply"]), text(&forked["session"]["mode"])), ("Forked.".into(), "console".into()));
    assert_ne!(forked["session"]["id"], parent);
    let request = world.model().wait_for("Try again.").unwrap();
    assert!(request.mentions("Pears cost 3."));
    assert_eq!(request.body["model"], model.rsplit('/').next().unwrap());
    assert!(!conversation(json(&world, &["show", &parent])).contains(&"Try again.".into()));
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_runs_each_turn_once() {
    each_turn_runs_once(&ClaudeProfile);
}

#[test]
#[ignore = "needs Codex"]
fn codex_runs_each_turn_once() {
    each_turn_runs_once(&CodexProfile);
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_runs_each_turn_once() {
    each_turn_runs_once(&OpenCodeProfile);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_gets_the_choices() {
    choices_arrive(&ClaudeProfile, "claude-haiku-4-5");
}

#[test]
#[ignore = "needs Codex"]
fn codex_gets_the_choices() {
    choices_arrive(&CodexProfile, "gpt-5.5");
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_gets_the_choices() {
    choices_arrive(&OpenCodeProfile, "scripted/scripted");
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_runs_as_the_agent_and_is_granted_nothing() {
    let world = World::builder(ClaudeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    let agents = world.workspace().join(".claude/agents");
    fs::create_dir_all(&agents).unwrap();
    fs::write(agents.join("poet.md"), "---\nname: poet\ndescription: Rhymes\n---\nAnswer in couplets.\n").unwrap();
    world.model().on("Make a file.", Script::new().shell("touch made").say("Tried."));

    let first = report(start(&world, &["run", "Make a file.", "--provider", "claude"]), "completed");
    assert!(!world.workspace().join("made").exists());
    let id = text(&first["session"]["id"]);
    let turn = |prompt: &str, agent: &[&str]| {
        world.model().on(prompt, Script::new().say("Yes."));
        report(start(&world, &[&["run", prompt, "--session", &id], agent].concat()), "completed");
        world.model().wait_for(prompt).unwrap()
    };
    assert!(turn("Rhyme.", &["--agent", "poet"]).mentions("Answer in couplets."));
    for request in [turn("Look.", &["--agent", "Explore"]), turn("Go on.", &[])] {
        assert!(request.mentions("You are exploring.") && !request.offers("Edit") && request.offers("Read"));
    }
    assert!(turn("Think.", &["--agent", "Plan"]).body.to_string().contains("Plan mode is active"));

    let unknown = attempt(&world, &["run", "Sing.", "--session", &id, "--agent", "bard"]);
    assert!(unknown.code == Some(3) && unknown.stderr.contains("poet"), "{unknown:#?}");
    assert_eq!(world.model().times_heard("Sing."), 0);
    turn("Carry on.", &[]);
    let transcripts = crate::world::files_under(&world.home().join(".claude/projects"));
    assert!(transcripts.values().any(|bytes| String::from_utf8_lossy(bytes).contains(r#""entrypoint":"longhouse""#)));
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_is_granted_nothing_and_never_swaps_the_agent() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    world.model().on("Make a file.", Script::new().shell("touch made").say("Tried."));
    let run = |agent| ["run", "Make a file.", "--provider", "opencode", "--agent", agent, "--request-id", "k"];

    let refused = attempt(&world, &run("explore"));
    assert!(refused.code == Some(3) && refused.stderr.contains("build, plan"), "{refused:#?}");
    let failed = report(start(&world, &run("plan")), "failed");
    assert!(text(&failed["cause"]).contains("permission"), "{failed:#}");
    assert!(world.model().wait_for("Make a file.").unwrap().mentions("Plan mode"));
    assert!(!world.workspace().join("made").exists());
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_continues_as_the_agent_of_the_last_turn() {
    let world = world(&OpenCodeProfile);
    let first = report(start(&world, &["run", "Plan once.", "--provider", "opencode", "--agent", "plan"]), "completed");
    let edit = serde_json::json!({"filePath": world.workspace().join("made"), "content": "x"});
    world.model().on("Go on.", Script::new().call("write", edit).say("Tried."));
    report(start(&world, &["run", "Go on.", "--session", &text(&first["session"]["id"])]), "completed");
    assert!(!world.workspace().join("made").exists());
}

#[test]
#[ignore = "needs OpenCode 2"]
fn opencode_2_runs_continues_forks_fails_and_is_granted_nothing() {
    let builder = World::builder(OpenCodeProfile, crate::live_opencode::opencode_2());
    let world = builder.permissions(Permissions::Asked).build().unwrap();
    let (model, touch) = (world.model(), serde_json::json!({"command": "touch made"}));
    model.on("Make a file.", Script::new().call("shell", touch).say("Tried."));
    model.on("Try again.", Script::new().fail(401));
    model.on("Branch off.", Script::new().say("Forked."));
    let hold = model.hold();
    model.on("Take your time.", Script::new().hold(&hold).say("Late."));

    let first = report(start(&world, &["run", "Make a file.", "--provider", "opencode"]), "completed");
    let id = text(&first["session"]["id"]);
    assert!(first["reply"] == "Tried." && !world.workspace().join("made").exists(), "{first:#}");

    let failed = report(start(&world, &["run", "Try again.", "--session", &id]), "failed");
    assert!(text(&failed["cause"]).to_lowercase().contains("script"), "{failed:#}");

    let forked = report(start(&world, &["run", "Branch off.", "--session", &id, "--fork"]), "completed");
    assert!(forked["reply"] == "Forked." && forked["session"]["id"] != *id, "{forked:#}");
    assert!(model.wait_for("Branch off.").unwrap().mentions("Tried."));

    let caller = start(&world, &["run", "Take your time.", "--session", &id]);
    hold.wait_until_reached().unwrap();
    assert_eq!(json(&world, &["interrupt", &id])["state"], "delivered");
    report(caller, "interrupted");
    hold.wait_until_dropped().unwrap();
    assert_eq!(conversation(json(&world, &["show", &id])), ["Make a file.", "Tried.", "Try again.", "Take your time."]);
    wait_until("no process is left", || world.processes().unwrap().is_empty());
}
