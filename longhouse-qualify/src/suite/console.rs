//! Console turns.

use serde_json::Value;

use crate::harness::{CheckError, CheckResult, Harness, ensure, text};
use crate::model::Script;

fn completed(harness: &Harness, turn: &Value, reply: &str) -> CheckResult<String> {
    ensure!(turn["outcome"] == "completed", "the turn's outcome is {}", turn["outcome"]);
    ensure!(turn["session"]["mode"] == "console", "the session's mode is {}", turn["session"]["mode"]);
    if !text(&turn["reply"]).contains(reply) {
        return Err(harness.unless_real_model(CheckError::Failed(format!("the reply is {}", turn["reply"]))));
    }
    Ok(text(&turn["session"]["id"]).to_owned())
}

pub(super) fn two_turns(harness: &mut Harness) -> CheckResult {
    let provider = harness.world.profile().provider();
    let first = harness.prompt("--help is not meant.\nReply with \"Medlar\".", Script::new().say("Medlar"));
    let turn = harness.run(&["run", "--provider", provider.as_str(), "--", &first.text])?.succeeded()?;
    let id = completed(harness, &turn, "Medlar")?;
    let arrival = harness.ran_once(&id, &first)?;
    ensure!(arrival.text.contains(&first.text), "the prompt arrived as {:?}", arrival.text);

    let second = harness.prompt("Reply with \"Damson\".", Script::new().say("Damson"));
    for output in harness.run_twice_at_once(&["run", "--session", &id, "--request-id", "twice", &second.text])? {
        ensure!(completed(harness, &output.succeeded()?, "Damson")? == id, "the second turn is in another session");
    }
    ensure!(harness.ran_once(&id, &second)?.before.contains(&first.marker), "the second turn does not see the first");
    Ok(())
}
