//! What is said of one requirement.

use jiff::Timestamp;
use longhouse_core::ProviderId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, EvidenceClass, Proof, ProofOutcome, Requirement};

/// Where a requirement stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProofStatus {
    /// A proof qualifies, and has not been revoked.
    Pass,
    /// See [`ProofOutcome::SemanticFail`].
    SemanticFail,
    /// See [`ProofOutcome::InfrastructureError`].
    InfrastructureError,
    /// See [`ProofOutcome::Blocked`].
    Blocked,
    /// See [`ProofOutcome::Skipped`].
    Skipped,
    /// The latest attempt passed, too long ago.
    Stale,
    /// The deciding attempt is damaged, or is not what is required.
    UnacceptableEvidence,
    /// Its evidence cannot be reached. That is neither a pass nor damage.
    EvidenceUnavailable,
    /// There has been no attempt.
    NeverProven,
}

/// Why a proof does not qualify.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ProofReason")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The stored record does not give its id.
    RecordAltered,
    /// It was neither made here nor published here.
    NotPublished,
    /// It is dated after now.
    FutureDated,
    /// The scenario has been revised since.
    RevisionTooOld,
    /// Its evidence class is not accepted.
    ClassNotAccepted,
    /// It is of another build than the pinned one.
    BuildMismatch,
    /// It is of another adapter than the pinned one.
    AdapterMismatch,
    /// A blob is gone.
    BlobMissing,
    /// A blob has changed.
    BlobTampered,
    /// A blob is in a store that is not configured.
    BlobStoreUnconfigured,
    /// A blob is in a store that does not answer.
    BlobStoreUnavailable,
    /// It is older than the requirement allows.
    TooOld,
    /// There are attempts, but only on other versions of the CLI.
    OtherVersion,
}

impl Reason {
    pub(super) fn is_outage(self) -> bool {
        matches!(self, Self::BlobStoreUnconfigured | Self::BlobStoreUnavailable)
    }
}

/// The verdict on one requirement. Its optional fields describe the proof that decided it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RequirementVerdict")]
#[non_exhaustive]
pub struct Verdict {
    /// See [`Requirement::provider`].
    pub provider: ProviderId,
    /// See [`Requirement::capability`].
    pub capability: String,
    /// See [`Requirement::scenario`].
    pub scenario: String,
    /// See [`Requirement::assertion`].
    pub assertion: String,
    /// See [`Requirement::variant`].
    pub variant: Option<String>,
    /// Where it stands.
    pub proof_status: ProofStatus,
    /// What is wrong with the proof.
    pub reasons: Vec<Reason>,
    /// The proof.
    pub proof_id: Option<Digest>,
    /// When it passed, for a pass or a stale one.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub proven_at: Option<Timestamp>,
    /// The CLI version that it speaks for.
    pub provider_version: Option<String>,
    /// The build that made it.
    pub longhouse_build: Option<String>,
    /// How real it was.
    pub evidence_class: Option<EvidenceClass>,
    /// The newest attempt, which may be another. Its evidence is checked only if it decided.
    pub latest: Option<Latest>,
}

/// The newest attempt at a requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "LatestAttempt")]
#[non_exhaustive]
pub struct Latest {
    /// Its proof.
    pub proof_id: Digest,
    /// What it says.
    pub outcome: ProofOutcome,
    /// When it ended.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub at: Timestamp,
}

impl Verdict {
    pub(super) fn new(
        requirement: &Requirement,
        (proof_status, reasons): (ProofStatus, Vec<Reason>),
        deciding: Option<&Proof>,
        latest: Option<&Proof>,
    ) -> Self {
        let attempt = deciding.map(Proof::attempt);
        let has_passed = matches!(proof_status, ProofStatus::Pass | ProofStatus::Stale);
        Self {
            provider: requirement.provider.clone(),
            capability: requirement.capability.clone(),
            scenario: requirement.scenario.clone(),
            assertion: requirement.assertion.clone(),
            variant: requirement.variant.clone(),
            proof_status,
            reasons,
            proof_id: deciding.map(Proof::id),
            proven_at: attempt.filter(|_| has_passed).map(|attempt| attempt.generated_at),
            provider_version: attempt.and_then(|attempt| attempt.subject.provider_version.clone()),
            longhouse_build: attempt.map(|attempt| attempt.subject.longhouse_build.clone()),
            evidence_class: attempt.map(|attempt| attempt.evidence_class),
            latest: latest.map(|proof| Latest {
                proof_id: proof.id(),
                outcome: proof.outcome(),
                at: proof.attempt().generated_at,
            }),
        }
    }
}
