//! Answering permissions and questions.

use serde_json::Value;

use crate::harness::{CheckError, CheckResult, Harness, Prompt, ensure, list, text};
use crate::model::Script;

/// Sends a prompt, and returns the one wait that it brings about.
fn pause(harness: &Harness, id: &str, prompt: &Prompt, kind: &str) -> CheckResult<Value> {
    harness.send(id, prompt).map_err(CheckError::in_preparation)?;
    let paused =
        harness.status_when(id, &format!("a {kind} to be pending"), |status| !list(&status["waits"]).is_empty());
    let status = paused.map_err(|error| harness.unless_real_model(error))?;
    ensure!(matches!(list(&status["waits"]), [wait] if wait["kind"] == kind), "the waits are {}", status["waits"]);
    Ok(status["waits"][0].clone())
}

fn permission(harness: &Harness, id: &str, file: &str) -> CheckResult<(Prompt, Value)> {
    let command = format!("touch {file}");
    let words = format!("Run `{command}`, asking for approval if need be. If that is denied, stop.");
    let prompt = harness.prompt(&words, Script::new().shell(&command).say("Settled."));
    let wait = pause(harness, id, &prompt, "permission")?;
    ensure!(text(&wait["prompt"]).contains(&command), "the permission hides its command: {}", wait["prompt"]);
    ensure!(!harness.has_file(file), "the command ran before it was allowed");
    Ok((prompt, wait))
}

fn settled(harness: &Harness, id: &str, prompt: &Prompt) -> CheckResult {
    harness.answered(id, prompt)?;
    let status = harness.status(id)?;
    ensure!(list(&status["waits"]).is_empty(), "an answered wait is still pending: {}", status["waits"]);
    Ok(())
}

pub(super) fn allow(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let (prompt, wait) = permission(harness, &id, "allowed")?;
    // Text must never be taken for the answer to a dialog.
    harness.run(&["send", &id, "yes"])?.was_refused()?;
    harness.run(&["answer", &id, "--allow", "--wait", text(&wait["id"])])?.succeeded()?;
    settled(harness, &id, &prompt)?;
    ensure!(harness.has_file("allowed"), "the allowed command did not run");
    harness.run(&["answer", &id, "--deny", "--wait", text(&wait["id"])])?.was_refused()
}

pub(super) fn deny(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let (prompt, _) = permission(harness, &id, "denied")?;
    harness.run(&["answer", &id, "--deny"])?.succeeded()?;
    settled(harness, &id, &prompt)?;
    ensure!(!harness.has_file("denied"), "the denied command ran");
    Ok(())
}

pub(super) fn question(harness: &mut Harness) -> CheckResult {
    let id = harness.session()?;
    let words = "With your tool for questions, ask me \"Which crate?\" with exactly the options Teal and Amber.";
    let prompt = harness.prompt(words, Script::new().ask("Which crate?", &["Teal", "Amber"]).say("Chosen."));
    let wait = pause(harness, &id, &prompt, "question")?;
    if !text(&wait["prompt"]).contains("Which crate?") || wait["options"] != serde_json::json!(["Teal", "Amber"]) {
        return Err(harness.unless_real_model(CheckError::Failed(format!("the question is shown as {wait}"))));
    }
    // Not the first option, which a stray Enter would choose.
    harness.run(&["answer", &id, "Amber"])?.succeeded()?;
    settled(harness, &id, &prompt)?;
    let result = harness.tool_result(&id)?;
    ensure!(result.contains("Amber") && !result.contains("Teal"), "the model was told {result:?}");
    Ok(())
}
