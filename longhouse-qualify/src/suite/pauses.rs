//! Answering permissions and questions.

use serde_json::Value;

use crate::model::Script;
use crate::rig::{Checked, Miss, Prompt, Rig, ensure, list, text};

/// Sends a prompt, and returns the one wait that it brings about.
fn pause(rig: &Rig, id: &str, prompt: &Prompt, kind: &str) -> Checked<Value> {
    rig.send(id, prompt).map_err(Miss::in_preparation)?;
    let paused = rig.status_when(id, &format!("a {kind} to be pending"), |status| !list(&status["waits"]).is_empty());
    let status = paused.map_err(|miss| rig.if_the_model_obeys(miss))?;
    ensure!(matches!(list(&status["waits"]), [wait] if wait["kind"] == kind), "the waits are {}", status["waits"]);
    Ok(status["waits"][0].clone())
}

fn permission(rig: &Rig, id: &str, file: &str) -> Checked<(Prompt, Value)> {
    let command = format!("touch {file}");
    let words = format!("Run `{command}`, asking for approval if need be. If that is denied, stop.");
    let prompt = rig.prompt(&words, Script::new().shell(&command).say("Settled."));
    let wait = pause(rig, id, &prompt, "permission")?;
    ensure!(text(&wait["prompt"]).contains(&command), "the permission hides its command: {}", wait["prompt"]);
    ensure!(!rig.has_file(file), "the command ran before it was allowed");
    Ok((prompt, wait))
}

fn settled(rig: &Rig, id: &str, prompt: &Prompt) -> Checked {
    rig.answered(id, prompt)?;
    let status = rig.status(id)?;
    ensure!(list(&status["waits"]).is_empty(), "an answered wait is still pending: {}", status["waits"]);
    Ok(())
}

pub(super) fn allow(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let (prompt, wait) = permission(rig, &id, "allowed")?;
    // Text must never be taken for the answer to a dialog.
    rig.run(&["send", &id, "yes"])?.was_refused()?;
    rig.run(&["answer", &id, "--allow", "--wait", text(&wait["id"])])?.succeeded()?;
    settled(rig, &id, &prompt)?;
    ensure!(rig.has_file("allowed"), "the allowed command did not run");
    rig.run(&["answer", &id, "--deny", "--wait", text(&wait["id"])])?.was_refused()
}

pub(super) fn deny(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let (prompt, _) = permission(rig, &id, "denied")?;
    rig.run(&["answer", &id, "--deny"])?.succeeded()?;
    settled(rig, &id, &prompt)?;
    ensure!(!rig.has_file("denied"), "the denied command ran");
    Ok(())
}

pub(super) fn question(rig: &mut Rig) -> Checked {
    let id = rig.session()?;
    let words = "With your tool for questions, ask me \"Which crate?\" with exactly the options Teal and Amber.";
    let prompt = rig.prompt(words, Script::new().ask("Which crate?", &["Teal", "Amber"]).say("Chosen."));
    let wait = pause(rig, &id, &prompt, "question")?;
    if !text(&wait["prompt"]).contains("Which crate?") || wait["options"] != serde_json::json!(["Teal", "Amber"]) {
        return Err(rig.if_the_model_obeys(Miss::Broken(format!("the question is shown as {wait}"))));
    }
    // Not the first option, which a stray Enter would choose.
    rig.run(&["answer", &id, "Amber"])?.succeeded()?;
    settled(rig, &id, &prompt)?;
    let result = rig.tool_result(&id)?;
    ensure!(result.contains("Amber") && !result.contains("Teal"), "the model was told {result:?}");
    Ok(())
}
