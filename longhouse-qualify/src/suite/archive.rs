//! All that the CLI wrote in a scenario is understood.

use std::collections::BTreeSet;

use crate::harness::{CheckError, CheckResult, Harness, ensure, list, text};

pub(super) fn is_whole(harness: &mut Harness) -> CheckResult {
    // Some CLIs write their last records as they exit.
    harness.end_session();
    let prompts = harness.prompts_run();
    if prompts.is_empty() {
        return Err(CheckError::Blocked("no turn was run, so there is nothing to read".into()));
    }
    let report = harness.run(&["sync"])?.succeeded()?;
    ensure!(list(&report["problems"]).is_empty(), "sources cannot be read: {}", report["problems"]);

    let sessions = harness.run(&["sessions", "--all", "--limit", "0"])?.succeeded()?;
    let mut unknown = BTreeSet::new();
    let mut archived = Vec::new();
    for id in list(&sessions).iter().map(|session| text(&session["id"])) {
        for event in harness.events(id)? {
            // Encrypted reasoning is known for what it is.
            if event["kind"] == "gap" && event["reason"] != "encrypted" {
                unknown.insert(format!("{} ({})", text(&event["text"]), text(&event["reason"])));
            } else if event["kind"] == "prompt" {
                archived.push((id, text(&event["text"]).to_owned()));
            }
        }
    }
    ensure!(unknown.is_empty(), "records are not understood: {}", Vec::from_iter(unknown).join(", "));
    for (session, marker) in prompts {
        let times = archived.iter().filter(|(id, prompt)| *id == session && prompt.contains(&marker)).count();
        ensure!(times == 1, "the archive shows the prompt {marker} {times} times");
    }
    Ok(())
}
