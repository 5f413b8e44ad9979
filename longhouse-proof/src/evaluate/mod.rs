//! The one evaluation behind every chart.

mod chart;
mod judge;
mod verdict;

pub use chart::{Cell, CellRequirement, CellState, Certification, ProviderChart};
use jiff::Timestamp;
use judge::Evaluator;
pub(crate) use judge::integrity;
use longhouse_core::ProviderId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use verdict::{Latest, ProofStatus, Reason, Verdict};

use crate::evidence::{BlobChecker, READ_TIMEOUT};
use crate::{Criteria, ProofStore, SCHEMA_VERSION, StoreError};

/// What the proofs show at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The body of `GET /api/agents/provider-capabilities`.
    pub diagnostic: Diagnostic,
    /// The body of `GET /api/public/provider-certification`.
    pub certification: Certification,
}

/// A verdict on every requirement, proven or not. For authenticated readers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnostic {
    /// [`SCHEMA_VERSION`].
    pub schema_version: u32,
    /// When it was evaluated.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub generated_at: Timestamp,
    /// In the order of the requirements.
    pub capabilities: Vec<Verdict>,
}

impl Evaluation {
    /// One cell of the chart, if the criteria declare or require it.
    pub fn cell(&self, provider: &ProviderId, capability: &str) -> Option<&Cell> {
        self.certification.providers.iter().find(|chart| chart.provider == *provider)?.capabilities.get(capability)
    }
}

impl ProofStore {
    /// Judges every requirement. It reads the evidence of the proofs that decide, each blob once, and no other.
    pub fn evaluate(&self, criteria: &Criteria, now: Timestamp) -> Result<Evaluation, StoreError> {
        let mut judge = Evaluator { store: self, checker: BlobChecker::new(self, Some(READ_TIMEOUT)), criteria, now };
        let verdicts: Vec<_> =
            self.snapshot(|| criteria.requirements.iter().map(|requirement| judge.verdict(requirement)).collect())?;
        Ok(Evaluation {
            certification: Certification::new(criteria, &verdicts, now),
            diagnostic: Diagnostic { schema_version: SCHEMA_VERSION, generated_at: now, capabilities: verdicts },
        })
    }
}
