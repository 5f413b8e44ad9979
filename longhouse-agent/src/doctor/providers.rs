//! Each provider's history and CLI.

use longhouse_proof::{CellState, capability_name};

use super::Finding;
use crate::Availability;

pub(super) fn examine<'a>(all: impl IntoIterator<Item = &'a Availability>) -> Vec<Finding> {
    let (present, absent): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|found| found.storage || found.cli || !found.problems.is_empty());
    let mut findings: Vec<_> = present.into_iter().flat_map(examine_provider).collect();
    if !absent.is_empty() {
        let names: Vec<_> = absent.iter().map(|found| found.provider.as_str()).collect();
        let way_out = "if you use one, put its CLI on the PATH, and set any variable that moves its storage here too";
        findings.push(Finding::note("providers", format!("no history or CLI of {}", names.join(", ")), way_out));
    }
    findings
}

fn examine_provider(found: &Availability) -> Vec<Finding> {
    let topic = found.provider.as_str();
    let mut findings = Vec::new();
    for problem in &found.problems {
        let is_program = Some(&problem.path) == found.program.as_ref();
        let way_out = if is_program { "run it yourself to see why, or install it again" } else { "make it readable" };
        findings.push(Finding::warning(topic, format!("{}: {}", problem.path, problem.message), way_out));
    }
    match (&found.program, &found.version) {
        (Some(program), Some(version)) => findings.push(match &found.needs_version {
            Some(oldest) => Finding::warning(
                topic,
                format!("{program} is version {version}, which is too old to be launched"),
                format!("update it to {oldest} or later"),
            ),
            None if found.storage => Finding::ok(topic, format!("{version} at {program}, and its history")),
            None => Finding::ok(topic, format!("{version} at {program}, with no history yet")),
        }),
        (None, _) if found.storage => findings.push(Finding::note(
            topic,
            "its history is read, but its CLI is not on the PATH",
            "install it, or add its folder to the PATH, to launch or resume its sessions",
        )),
        _ => {}
    }
    let failing = found.capabilities.iter().filter(|(_, state)| **state == CellState::Failing);
    let failing: Vec<_> = failing.map(|(&action, _)| capability_name(action)).collect();
    if !failing.is_empty() {
        let message = format!("withdrawn after failing on this version: {}", failing.join(", "));
        let way_out = format!("update the CLI or Longhouse, then run `longhouse qualify {topic}`");
        findings.push(Finding::warning(topic, message, way_out));
    }
    findings
}
