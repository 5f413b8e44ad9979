//! Negative controls: a background scenario is run again with the writer disabled, and must notice.

use std::fs;

use camino::Utf8PathBuf;
use longhouse_control::fault::{BACKGROUND_WRITER, FAULT_VARIABLE, FaultReceipt, RECEIPT_VARIABLE};
use longhouse_proof::ProofOutcome;
use serde::Serialize;

use super::play::ScenarioRun;
use super::{CheckReport, Cleanup, Qualification, QualifyError};
use crate::WorldError;
use crate::harness::list;
use crate::suite::background::Recording;
use crate::suite::{About, Check};

/// What a negative control found. It holds no proof, since a control never counts as one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ControlReport {
    /// The scenario that was run.
    pub scenario: &'static str,
    /// Whether its oracle noticed the fault.
    pub verdict: ControlVerdict,
    /// Why.
    pub reason: String,
    /// What the fault left when it fired.
    pub receipt: Option<FaultReceipt>,
    /// The scenario's checks.
    pub checks: Vec<CheckReport>,
    /// How its world was cleared away.
    pub cleanup: Cleanup,
}

/// The result of a negative control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ControlVerdict {
    /// The fault fired, all else was healthy, and the oracle failed because the jobs were missing.
    Pass,
    /// The fault fired, all else was healthy, and the oracle passed.
    Fail,
    /// The run shows neither.
    Inconclusive,
}

impl Qualification<'_> {
    /// Runs the provider's background scenario with the writer of background work disabled.
    pub fn negative_control(&self, mut on_finding: impl FnMut(&CheckReport)) -> Result<ControlReport, QualifyError> {
        let provider = self.provider.id();
        let scenario = &self.profile.background_scenario().ok_or_else(|| QualifyError::NoControl(provider.clone()))?;
        let (program, _) = self.installed()?;
        // Outside the world, which is gone by the time that the receipt is read.
        let folder = tempfile::tempdir().map_err(|source| WorldError::Io { doing: "make a folder".into(), source })?;
        let path = Utf8PathBuf::from(&*folder.path().to_string_lossy()).join("receipt.json");
        let world = self.world(&program, scenario)?.variable(FAULT_VARIABLE, BACKGROUND_WRITER);
        let played =
            self.play(world.variable(RECEIPT_VARIABLE, path.as_str()), scenario, scenario.checks, &mut on_finding)?;

        let receipt = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let (verdict, reason) = match judge(scenario.checks, &played, receipt.as_ref()) {
            Ok(true) => (ControlVerdict::Pass, "the jobs were not served, and the oracle said so".into()),
            Ok(false) => (ControlVerdict::Fail, "the oracle passed with the writer disabled".into()),
            Err(reason) => (ControlVerdict::Inconclusive, reason),
        };
        let ScenarioRun { findings: checks, cleanup, .. } = played;
        Ok(ControlReport { scenario: scenario.name, verdict, reason, receipt, checks, cleanup })
    }
}

/// Whether every target noticed the fault, or why that cannot be told.
fn judge(checks: &[Check], played: &ScenarioRun, receipt: Option<&FaultReceipt>) -> Result<bool, String> {
    let recording = Recording::read(&played.evidence).map_err(|error| error.reason().to_owned())?;
    let served = || recording.served.values();
    let is_ours = |receipt: &FaultReceipt| {
        receipt.fault == BACKGROUND_WRITER && served().any(|it| it["session"]["id"] == receipt.session_id.as_str())
    };
    if !receipt.is_some_and(is_ours) {
        return Err("no receipt shows that this fault fired in this session".into());
    }
    if !played.cleanup.is_complete() {
        return Err("the cleanup failed".into());
    }
    let is_target =
        |it: &&CheckReport| checks.iter().any(|c| c.assertion == it.assertion && c.about == About::ServedJobs);
    let (targets, others): (Vec<_>, Vec<_>) = played.findings.iter().partition(is_target);
    if let Some(unhealthy) = others.iter().find(|other| other.outcome != ProofOutcome::Pass) {
        return Err(format!("{} did not pass", unhealthy.assertion));
    }
    if targets.iter().any(|target| target.outcome == ProofOutcome::Pass) {
        return Ok(false);
    }
    let has_failed = !targets.is_empty() && targets.iter().all(|target| target.outcome == ProofOutcome::SemanticFail);
    let is_unserved =
        served().all(|it| it["background"]["state"] == "unknown" && list(&it["finished_jobs"]).is_empty());
    if has_failed && is_unserved { Ok(true) } else { Err("the target failed, but not for want of the jobs".into()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::suite::background::{oracle, target};

    const CHECKS: &[Check] = &[oracle("identity", |_| Ok(())), target("served", |_| Ok(()))];

    /// The verdict on a control that would pass, after a change to it.
    fn after(change: impl FnOnce(&mut ScenarioRun, &mut Option<FaultReceipt>)) -> Result<bool, String> {
        let finding = |(assertion, outcome)| CheckReport {
            scenario: "jobs",
            assertion,
            capability: None,
            outcome,
            reason: None,
            milliseconds: 0,
            proof_id: None,
        };
        let mut played = ScenarioRun {
            findings: [("identity", ProofOutcome::Pass), ("served", ProofOutcome::SemanticFail)].map(finding).into(),
            cleanup: Cleanup { scenario: "jobs", processes_killed: Some(0), folder_removed: true, error: None },
            evidence: vec![("native.jsonl".into(), b"{}\n".into()), served("unknown")],
        };
        let mut receipt = receipt(BACKGROUND_WRITER, "s1");
        change(&mut played, &mut receipt);
        judge(CHECKS, &played, receipt.as_ref())
    }

    fn served(state: &str) -> (String, Vec<u8>) {
        let served = json!({"busy": {"session": {"id": "s1"}, "background": {"state": state}}});
        ("served.json".into(), served.to_string().into_bytes())
    }

    fn receipt(fault: &str, session: &str) -> Option<FaultReceipt> {
        serde_json::from_value(json!({"fault": fault, "session_id": session, "fired_at": "2026-01-01T00:00:00Z"}))
            .unwrap()
    }

    #[test]
    fn a_target_that_misses_the_jobs_passes_the_control() {
        assert_eq!(after(|_, _| ()), Ok(true));
    }

    #[test]
    fn a_target_that_passes_fails_the_control() {
        assert_eq!(after(|played, _| played.findings[1].outcome = ProofOutcome::Pass), Ok(false));
    }

    #[test]
    fn without_a_receipt_for_this_fault_and_session_it_is_inconclusive() {
        for other in [None, receipt("another_fault", "s1"), receipt(BACKGROUND_WRITER, "s2")] {
            for target in [ProofOutcome::Pass, ProofOutcome::SemanticFail] {
                let verdict = after(|played, receipt| {
                    played.findings[1].outcome = target;
                    *receipt = other.clone();
                });
                assert!(verdict.unwrap_err().contains("no receipt"));
            }
        }
    }

    #[test]
    fn with_anything_else_missing_or_unhealthy_it_is_inconclusive() {
        let reason = |change: fn(&mut ScenarioRun)| after(|played, _| change(played)).unwrap_err();
        assert!(reason(|played| drop(played.evidence.remove(0))).contains("native source is missing"));
        assert!(reason(|played| played.evidence[0].1.clear()).contains("native source is missing"));
        assert!(reason(|played| played.evidence[0].1.truncate(1)).contains("cannot be read"));
        assert!(reason(|played| played.findings[0].outcome = ProofOutcome::SemanticFail).contains("identity"));
        assert!(reason(|played| played.cleanup.folder_removed = false).contains("cleanup"));
        assert!(reason(|played| played.findings[1].outcome = ProofOutcome::Blocked).contains("not for want"));
        assert!(reason(|played| played.evidence[1] = served("active")).contains("not for want"));
    }
}
