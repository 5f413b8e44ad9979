//! Messages between agents, on the real CLIs.

mod launch;
mod permissions;
mod tokens;

use longhouse_providers::claude::ClaudeProfile;
use longhouse_providers::codex::CodexProfile;
use longhouse_providers::omp::OmpProfile;
use longhouse_providers::opencode::OpenCodeProfile;
use longhouse_qualify::model::{Request, Script};
use longhouse_qualify::{Profile, World, pinned_clis};
use serde_json::{Value, json};

use crate::rig::eventually;
use crate::world::{BINARY, text};

const WARNING: &str = "Another coding agent sent the message below";

#[track_caller]
fn longhouse(world: &World, args: &[&str]) -> Value {
    let mut command = world.command(BINARY);
    command.arg("--json").args(args);
    let finished = world.run(command).unwrap();
    assert!(finished.status.success(), "{args:?}: {finished:#?}");
    serde_json::from_str(&finished.stdout).unwrap()
}

fn wait_until_idle(world: &World, id: &str) {
    longhouse(world, &["wait", id, "--until", "idle", "--timeout", "120"]);
}

/// The message that a request brings to the model.
#[track_caller]
fn message_in(request: &Request) -> Value {
    let input = request.new_input().iter().find(|input| input.text.contains(WARNING)).unwrap();
    let framed = input.text.split_once("<longhouse-message>").unwrap().1;
    serde_json::from_str(framed.split_once("</longhouse-message>").unwrap().0).unwrap()
}

/// A session of `asker` finds one of Codex, and asks it something. The reply comes while it is still at work.
fn asks_codex(asker: &'static dyn Profile, arguments: &[&str]) {
    let codex = World::builder(CodexProfile, pinned_clis()).build().unwrap();
    let world = World::builder(asker, pinned_clis()).variable("CODEX_HOME", codex.home().join(".codex"));
    let world = world.build().unwrap();
    let provider = asker.provider();
    let asker = text(
        &longhouse(&world, &[&[provider.as_str(), "--detach", "--accept-messages", "--"], arguments].concat())["id"],
    );
    let helper = text(&longhouse(&world, &["codex", "--detach", "--accept-messages"])["id"]);

    // A CLI may take prompts before its servers have listed their tools.
    eventually("the tools to be on offer", || {
        longhouse(&world, &["send", &asker, "Hello."]);
        wait_until_idle(&world, &asker);
        world.model().requests().iter().any(|request| request.body.to_string().contains("_inbox")).then_some(())
    });

    let (at_work, reading) = (world.model().hold(), codex.model().hold());
    let question = json!({"session_id": helper, "text": "How ripe are the @pears?"});
    let asks = Script::new().mcp("longhouse", "peers", json!({})).mcp("longhouse", "send", question);
    world.model().on("Ask a peer.", asks.hold(&at_work).say("Asked."));
    codex.model().on(WARNING, Script::new().hold(&reading).mcp("longhouse", "inbox", json!({})));
    longhouse(&world, &["send", &asker, "Ask a peer."]);

    let peers = world.model().wait_for("takes_input_now").unwrap();
    assert!(peers.brings(&helper) && !peers.brings(&asker), "{:#?}", peers.new_input());
    let asked = message_in(&codex.model().wait_for(WARNING).unwrap());
    assert_eq!((text(&asked["from"]), text(&asked["text"])), (asker.clone(), "How ripe are the @pears?".into()));
    assert_eq!(asked["provider"], provider.as_str());
    at_work.wait_until_reached().unwrap();
    assert_eq!(world.model().times_heard(r#""state":"delivered""#), 1);

    let answer = json!({"input_id": asked["input_id"], "text": "Very ripe."});
    let answers = Script::new().mcp("longhouse", "inbox", json!({})).mcp("longhouse", "reply", answer);
    codex.model().on(WARNING, answers.say("Replied."));
    reading.release();
    let inbox = codex.model().wait_for("omitted").unwrap();
    assert!(inbox.brings(&text(&asked["input_id"])), "{:#?}", inbox.new_input());
    codex.model().wait_for("will get the message when it is idle").unwrap();
    wait_until_idle(&world, &helper);

    at_work.release();
    let heard = world.model().wait_for(WARNING).unwrap();
    assert!(heard.mentions("Asked."), "the reply must not join the turn that was running");
    let reply = message_in(&heard);
    assert_eq!((text(&reply["from"]), text(&reply["text"])), (helper, "Very ripe.".into()));
    assert_eq!(reply["reply_to"], asked["input_id"]);
    wait_until_idle(&world, &asker);
    assert_eq!([&world, &codex].map(|world| world.model().times_heard(WARNING)), [1, 1]);
    for settings in [world.home().join(".claude.json"), codex.home().join(".codex/config.toml")] {
        assert!(!std::fs::read_to_string(settings).unwrap_or_default().contains(BINARY));
    }
}

#[test]
#[ignore = "needs Claude Code and Codex"]
fn claude_messages_codex_and_gets_the_reply() {
    asks_codex(&ClaudeProfile, &["--allowedTools", "mcp__longhouse"]);
}

#[test]
#[ignore = "needs OpenCode and Codex"]
fn opencode_messages_codex_and_gets_the_reply() {
    asks_codex(&OpenCodeProfile, &[]);
}

#[test]
#[ignore = "needs omp and Codex"]
fn omp_messages_codex_and_gets_the_reply() {
    asks_codex(&OmpProfile, &[]);
}
