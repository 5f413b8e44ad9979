//! One process for each turn.

use serde_json::Value;

use crate::model::Script;
use crate::rig::{Checked, Miss, Rig, ensure, text};

fn completed(rig: &Rig, turn: &Value, reply: &str) -> Checked<String> {
    ensure!(turn["outcome"] == "completed", "the turn's outcome is {}", turn["outcome"]);
    ensure!(turn["session"]["mode"] == "console", "the session's mode is {}", turn["session"]["mode"]);
    if !text(&turn["reply"]).contains(reply) {
        return Err(rig.if_the_model_obeys(Miss::Broken(format!("the reply is {}", turn["reply"]))));
    }
    Ok(text(&turn["session"]["id"]).to_owned())
}

pub(super) fn two_turns(rig: &mut Rig) -> Checked {
    let provider = rig.world.profile().provider();
    let first = rig.prompt("--help is not meant.\nReply with \"Medlar\".", Script::new().say("Medlar"));
    let turn = rig.run(&["run", "--provider", provider.as_str(), "--", &first.text])?.succeeded()?;
    let id = completed(rig, &turn, "Medlar")?;
    let heard = rig.ran_once(&id, &first)?;
    ensure!(heard.text.contains(&first.text), "the prompt arrived as {:?}", heard.text);

    let second = rig.prompt("Reply with \"Damson\".", Script::new().say("Damson"));
    for ran in rig.race(&["run", "--session", &id, "--request-id", "twice", &second.text])? {
        ensure!(completed(rig, &ran.succeeded()?, "Damson")? == id, "the second turn is in another session");
    }
    ensure!(rig.ran_once(&id, &second)?.before.contains(&first.marker), "the second turn does not see the first");
    Ok(())
}
