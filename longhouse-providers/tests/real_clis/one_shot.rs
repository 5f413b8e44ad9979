//! Each real CLI runs one turn in a world.

use std::sync::Arc;

use longhouse_qualify::model::{RequestOutcome, Script, Speaker};
use longhouse_qualify::{Permissions, Profile, World, pinned_clis};
use serde_json::json;

use crate::Test;

pub(crate) const TESTS: &[Test] = &[
    ("runs_a_shell_command", runs_a_shell_command),
    ("runs_nothing_unasked", runs_nothing_unasked),
    ("calls_an_mcp_tool", calls_an_mcp_tool),
    ("reports_a_failure", reports_a_failure),
    ("waits_at_a_hold_and_ends_with_its_world", waits_at_a_hold_and_ends_with_its_world),
];

fn runs_a_shell_command(profile: Arc<dyn Profile>) {
    let world = World::builder(profile, pinned_clis()).build().unwrap();
    let script = Script::new().say("Counting.").shell("echo $((6*7)) pears | tee count.txt").say("All counted.");
    world.model().on("Count the pears", script);

    let finished = world.run(world.one_shot("Count the pears.")).unwrap();

    assert!(finished.status.success() && finished.stdout.contains("All counted."), "{finished:#?}");
    assert_eq!(std::fs::read_to_string(world.workspace().join("count.txt")).unwrap(), "42 pears\n");
    let request = world.model().wait_for("42 pears").unwrap();
    assert!(
        request.new_input().iter().any(|message| message.role == Speaker::Tool && message.text.contains("42 pears"))
    );
    assert_eq!(world.model().times_heard("Count the pears"), 1);
    let mut outside = world.model().refused_hosts();
    outside.retain(|host| !world.profile().unavoidable_hosts().contains(&host.as_str()));
    assert_eq!(outside, [""; 0]);
    let home = world.home().to_owned();
    world.close().unwrap();
    assert!(!home.exists());
}

fn runs_nothing_unasked(profile: Arc<dyn Profile>) {
    let world = World::builder(profile, pinned_clis()).permissions(Permissions::Asked).build().unwrap();
    world.model().on("Count the pears", Script::new().shell("touch count.txt"));

    let finished = world.run(world.one_shot("Count the pears.")).unwrap();

    assert!(!world.workspace().join("count.txt").exists());
    // The refusal goes to the model, or ends the turn and is printed.
    let requests = world.model().requests();
    let results = requests.iter().flat_map(|request| request.new_input()).filter(|input| input.role == Speaker::Tool);
    let told = results.fold(finished.stderr, |told, result| told + &result.text).to_lowercase();
    assert!(told.contains("permission") || told.contains("approval"), "{told}");
}

/// Offers the tool `weigh`, which answers with the fruit that it was given.
const MCP_SERVER: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | grep -oE '"id":("[^"]*"|[0-9]+)' | head -n 1)
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"scales","version":"1"}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"weigh","description":"Weighs fruit.","inputSchema":{"type":"object","properties":{"fruit":{"type":"string"}}}}]}' ;;
    *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"9 kg of '$(printf %s "$line" | sed 's/.*"fruit":"\([a-z]*\)".*/\1/')'"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  printf '{"jsonrpc":"2.0",%s,%s}\n' "$id" "$reply"
done
"#;

fn calls_an_mcp_tool(profile: Arc<dyn Profile>) {
    let world = World::builder(profile, pinned_clis()).mcp_server("scales", "/bin/sh", &["-c", MCP_SERVER]);
    let world = world.build().unwrap();
    world.model().on("Use the scales", Script::new().mcp("scales", "weigh", json!({"fruit": "quinces"})));

    let finished = world.run(world.one_shot("Use the scales.")).unwrap();

    let newest = world.model().requests().into_iter().rfind(|request| !request.own).unwrap();
    assert!(newest.brings("9 kg of quinces"), "{:#?} {finished:#?}", newest.new_input());
}

fn reports_a_failure(profile: Arc<dyn Profile>) {
    let world = World::builder(profile, pinned_clis()).build().unwrap();
    world.model().on("Count the pears", Script::new().fail(400));

    let finished = world.run(world.one_shot("Count the pears.")).unwrap();

    assert_eq!(world.model().wait_for("Count the pears").unwrap().outcome, RequestOutcome::Failed(400));
    assert!(format!("{}{}", finished.stdout, finished.stderr).contains("scripted failure"), "{finished:#?}");
}

fn waits_at_a_hold_and_ends_with_its_world(profile: Arc<dyn Profile>) {
    let world = World::builder(profile, pinned_clis()).build().unwrap();
    let first = world.model().hold();
    let second = world.model().hold();
    world.model().on("Count the pears", Script::new().say("Soon.").hold(&first).shell("touch count.txt").hold(&second));
    let mut command = world.one_shot("Count the pears.");
    let mut cli = command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::null()).spawn().unwrap();

    first.wait_until_reached().unwrap();
    assert!(!world.workspace().join("count.txt").exists());
    first.release();
    second.wait_until_reached().unwrap();
    assert!(world.workspace().join("count.txt").exists());

    assert!(world.close().unwrap() >= 1);
    assert!(!cli.wait().unwrap().success());
}
