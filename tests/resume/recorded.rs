//! A recorded session is archived, deleted with all else of its provider's, and restored. Its real CLI then goes on
//! with it, started by the command that `resume` prints.

use serde_json::{Value, json};

use crate::real_history::sealed;
use crate::world::World;

/// `last_prompt` is the session's last, and `go_on` sends "Go on." with the command line in `$resume`.
fn goes_on(case: &str, folder: &str, last_prompt: &str, go_on: &str) {
    let (provider, _) = case.split_once('/').unwrap();
    let world = World::new().with_fixture(case);
    // The model names the marker that it finds in a request, and so shows that it was sent the earlier prompt.
    world.write("lab/script.json", json!({last_prompt: []}).to_string());
    let script = format!(
        r#"id=$(longhouse --json search '"{last_prompt}"' | python3 -c 'import json, sys; print(json.load(sys.stdin)[0]["session"]["id"])')
        rm -r {folder}
        . /opt/lab/{provider}/prepare
        resume=$(longhouse resume --print "$id")
        {go_on} >&2
        longhouse --json show "$id""#
    );
    let shown: Value = serde_json::from_str(&sealed(&world, &script)).unwrap();

    let prompts = shown["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "prompt");
    let prompts: Vec<_> = prompts.map(|prompt| prompt["text"].as_str().unwrap().trim()).collect();
    assert_eq!(prompts[prompts.len() - 2..], [last_prompt, "Go on."], "{prompts:?}");
    let log = std::fs::read_to_string(world.path("lab/model.log")).unwrap();
    let mut requests = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert!(requests.any(|one| one["marker"] == last_prompt && one["input"].to_string().contains("Go on.")), "{log}");
}

#[test]
#[ignore = "needs the pinned CLI and bubblewrap"]
fn copilot_goes_on() {
    goes_on("copilot/acp", ".copilot", "Only name the place.", r#"eval "$resume -p 'Go on.'""#);
}

#[test]
#[ignore = "needs the pinned CLI and bubblewrap"]
fn gemini_goes_on() {
    goes_on("gemini/acp", ".gemini", "Only name the place.", r#"eval "$resume -p 'Go on.'""#);
}

#[test]
#[ignore = "needs the pinned CLI and bubblewrap"]
fn qwen_goes_on() {
    goes_on("qwen/acp", ".qwen", "Only name the place.", r#"eval "$resume -p 'Go on.'""#);
}

#[test]
#[ignore = "needs the pinned CLI and bubblewrap"]
fn grok_goes_on() {
    goes_on("grok/acp", ".grok", "Which day is it?", r#"eval "$resume -p 'Go on.'""#);
}

#[test]
#[ignore = "needs the pinned CLI and bubblewrap"]
fn kimi_goes_on() {
    goes_on("kimi/acp", ".kimi-code", "Try the next day.", r#"eval "$resume -p 'Go on.'""#);
}

#[test]
#[ignore = "needs the pinned CLI, bubblewrap and tmux"]
fn cline_goes_on() {
    let typed = r#"PYTHONPATH=/opt python3 -B - "$resume" <<'PYTHON'
import sys
from pathlib import Path
from lab.kit.terminal import Terminal
from lab.kit.waiting import wait
ui = Terminal("bash", "-c", sys.argv[1])
ui.see("Saturday.")
ui.submit("Go on.")
(messages,) = Path.home().glob(".cline/data/sessions/*/*.messages.json")
wait("the reply", lambda: '"Done."' in messages.read_text() and messages.read_text().endswith("}\n"))
PYTHON
        true"#;
    goes_on("cline/acp", ".cline", "Which day is it?", typed);
}

#[test]
#[ignore = "needs the pinned CLI and bubblewrap"]
fn kilo_goes_on() {
    let piped = r#"echo 'Go on.' | (eval "${resume/ --session / run --session }")"#;
    goes_on("kilo/acp-and-server", ".local/share/kilo", "Try plums.", piped);
}
