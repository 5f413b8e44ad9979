//! One scenario, from an empty world to its evidence.

use std::time::Instant;

use longhouse_proof::{Artifacts, Outcome};
use serde_json::json;

use super::{Cleanup, Finding};
use crate::rig::{Miss, Rig, json_lines};
use crate::suite::{Check, Scenario};

pub(crate) struct Played {
    pub(crate) findings: Vec<Finding>,
    pub(crate) cleanup: Cleanup,
    /// By role.
    pub(crate) evidence: Vec<(String, Vec<u8>)>,
}

pub(super) fn play(mut rig: Rig, scenario: &Scenario, checks: &[Check], tell: &mut dyn FnMut(&Finding)) -> Played {
    let mut findings: Vec<Finding> = Vec::new();
    for check in checks {
        let started = Instant::now();
        let has_passed = |name| findings.iter().any(|it| it.assertion == name && it.outcome == Outcome::Pass);
        let result = match check.after.filter(|&earlier| !has_passed(earlier)) {
            Some(earlier) => Err(Miss::Blocked(format!("it needs {earlier}"))),
            None => (check.run)(&mut rig).inspect_err(|miss| rig.recover(check.assertion, miss)),
        };
        if rig.is_stopped() {
            break;
        }
        let finding = Finding {
            scenario: scenario.name,
            assertion: check.assertion,
            capability: check.about.capability(),
            outcome: match &result {
                Ok(()) => Outcome::Pass,
                Err(Miss::Broken(_)) => Outcome::SemanticFail,
                Err(Miss::Breakdown(_)) => Outcome::InfrastructureError,
                Err(Miss::Blocked(_)) => Outcome::Blocked,
            },
            reason: result.err().map(|miss| miss.why().to_owned()),
            milliseconds: started.elapsed().as_millis(),
            proof_id: None,
        };
        tell(&finding);
        findings.push(finding);
    }

    rig.abandon();
    let mut evidence = std::mem::take(&mut rig.kept);
    evidence.extend([("commands.jsonl".into(), rig.commands()), ("model.jsonl".into(), rig.requests())]);
    let home = rig.world.home().to_owned();
    let closed = rig.world.close().map_err(|error| error.to_string());
    let (processes_killed, error) = (closed.clone().ok(), closed.err());
    let cleanup = Cleanup { scenario: scenario.name, processes_killed, folder_removed: !home.exists(), error };
    for finding in findings.iter_mut().filter(|finding| finding.outcome == Outcome::Pass && !cleanup.is_complete()) {
        (finding.outcome, finding.reason) = (Outcome::InfrastructureError, Some("the cleanup failed".into()));
    }
    evidence.push(("checks.jsonl".into(), json_lines(&findings)));
    Played { findings, cleanup, evidence }
}

impl Played {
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
