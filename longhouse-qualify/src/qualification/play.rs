//! One scenario, from an empty world to its evidence.

use std::time::Instant;

use longhouse_proof::{Artifacts, ProofOutcome};
use serde_json::json;

use super::{CheckReport, Cleanup};
use crate::harness::{CheckError, Harness, json_lines};
use crate::suite::{Check, Scenario};

pub(crate) struct ScenarioRun {
    pub(crate) findings: Vec<CheckReport>,
    pub(crate) cleanup: Cleanup,
    /// The name and content of each file of evidence.
    pub(crate) evidence: Vec<(String, Vec<u8>)>,
}

pub(super) fn play(
    mut harness: Harness,
    scenario: &Scenario,
    checks: &[Check],
    on_finding: &mut dyn FnMut(&CheckReport),
) -> ScenarioRun {
    let mut findings: Vec<CheckReport> = Vec::new();
    for check in checks {
        let started = Instant::now();
        let has_passed = |name| findings.iter().any(|it| it.assertion == name && it.outcome == ProofOutcome::Pass);
        let result = match check.after.filter(|&earlier| !has_passed(earlier)) {
            Some(earlier) => Err(CheckError::Blocked(format!("it needs {earlier}"))),
            None => check.run(&mut harness).inspect_err(|error| harness.recover(check.assertion, error)),
        };
        if harness.is_stopped() {
            break;
        }
        let finding = CheckReport {
            scenario: scenario.name,
            assertion: check.assertion,
            capability: check.about.capability(),
            outcome: match &result {
                Ok(()) => ProofOutcome::Pass,
                Err(CheckError::Failed(_)) => ProofOutcome::SemanticFail,
                Err(CheckError::Infrastructure(_)) => ProofOutcome::InfrastructureError,
                Err(CheckError::Blocked(_)) => ProofOutcome::Blocked,
            },
            reason: result.err().map(|error| error.reason().to_owned()),
            milliseconds: started.elapsed().as_millis(),
            proof_id: None,
        };
        on_finding(&finding);
        findings.push(finding);
    }

    harness.end_session();
    let mut evidence = std::mem::take(&mut harness.evidence);
    evidence.extend([("commands.jsonl".into(), harness.commands()), ("model.jsonl".into(), harness.requests())]);
    let home = harness.world.home().to_owned();
    let closed = harness.world.close().map_err(|error| error.to_string());
    let processes_killed = closed.clone().ok();
    let error = closed.err();
    let cleanup = Cleanup { scenario: scenario.name, processes_killed, folder_removed: !home.exists(), error };
    for finding in findings.iter_mut().filter(|finding| finding.outcome == ProofOutcome::Pass && !cleanup.is_complete())
    {
        finding.outcome = ProofOutcome::InfrastructureError;
        finding.reason = Some("the cleanup failed".into());
    }
    evidence.push(("checks.jsonl".into(), json_lines(&findings)));
    ScenarioRun { findings, cleanup, evidence }
}

impl ScenarioRun {
    pub(super) fn artifacts(&self) -> Artifacts {
        let mut artifacts = Artifacts::new(&json!(self.cleanup));
        for (role, bytes) in &self.evidence {
            let media_type = match role.rsplit('.').next() {
                Some("json") => "application/json",
                Some("jsonl") => "application/jsonl",
                _ => "text/plain",
            };
            artifacts.add(role, media_type, &bytes[..]);
        }
        artifacts
    }
}
