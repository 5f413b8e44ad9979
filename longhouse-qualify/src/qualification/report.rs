//! What a qualification found.

use camino::Utf8PathBuf;
use longhouse_core::ProviderId;
use longhouse_proof::{Bundle, Digest, EvidenceClass, ProofOutcome};
use serde::Serialize;

/// The verdict on one CLI.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct QualificationReport {
    /// The provider.
    pub provider: ProviderId,
    /// The CLI that was run.
    pub program: Utf8PathBuf,
    /// Its version.
    pub version: String,
    /// How real the run was.
    pub evidence_class: EvidenceClass,
    /// Every check, in the order in which they ran.
    pub checks: Vec<CheckReport>,
    /// How each world was cleaned up.
    pub cleanup: Vec<Cleanup>,
    /// A proof of each check, for [`ProofStore::record`](longhouse_proof::ProofStore::record).
    #[serde(skip)]
    pub proofs: Bundle,
}

impl QualificationReport {
    /// Whether something was checked, and everything held.
    pub fn passed(&self) -> bool {
        !self.checks.is_empty() && self.checks.iter().all(|check| check.outcome == ProofOutcome::Pass)
    }
}

/// What came of one check.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// The scenario that it is part of.
    pub scenario: &'static str,
    /// What it asserts.
    pub assertion: &'static str,
    /// The capability whose level depends on it. A check of a refusal has none.
    pub capability: Option<String>,
    /// The result.
    pub outcome: ProofOutcome,
    /// Why it did not pass.
    pub reason: Option<String>,
    /// How long it took.
    pub milliseconds: u128,
    /// Its proof, once its scenario is over.
    pub proof_id: Option<Digest>,
}

/// How a world was cleared away.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cleanup {
    /// The scenario that ran in it.
    pub scenario: &'static str,
    /// How many processes were still there, and were killed.
    pub processes_killed: Option<usize>,
    /// Whether its folder is gone.
    pub folder_removed: bool,
    /// Why something is left.
    pub error: Option<String>,
}

impl Cleanup {
    /// Whether no process and no file is left.
    pub(crate) fn is_complete(&self) -> bool {
        self.folder_removed && self.error.is_none()
    }
}
