//! The chart: a cell for each provider and capability.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::ProviderId;
use longhouse_core::control::Level;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ProofStatus, Verdict};
use crate::{Criteria, EvidenceClass, ProofOutcome, Requirement, SCHEMA_VERSION};

/// The chart, fit for anyone to read: it has no evidence, ids, paths or machine names.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Certification {
    /// [`SCHEMA_VERSION`].
    pub schema_version: u32,
    /// When it was evaluated.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub generated_at: Timestamp,
    /// In the order of their names.
    pub providers: Vec<ProviderChart>,
}

/// One provider's cells.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProviderChart {
    /// The provider.
    pub provider: ProviderId,
    /// Its cells, by capability.
    pub capabilities: BTreeMap<String, Cell>,
}

/// One capability of one provider.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cell {
    /// What the proofs show.
    pub state: CellState,
    /// What that rests on.
    pub requirements: Vec<CellRequirement>,
    /// The level at which the release was tested, if no attempt on the real CLI bears on this cell.
    /// A machine's own chart shows it in place of [`state`](Self::state), and says so.
    #[serde(skip)]
    pub release_level: Option<Level>,
    #[serde(skip)]
    is_tried: bool,
}

/// The first of these that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CellState {
    /// The provider has no way to do it.
    Unsupported,
    /// Every requirement passes with a real model.
    Certified,
    /// Every requirement passes on the real CLI.
    Verified,
    /// A requirement has a semantic failure.
    Failing,
    /// A pass on the real CLI has grown too old.
    Stale,
    /// Anything else.
    Unproven,
}

/// The public part of a [`Verdict`], whose fields these are.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[expect(missing_docs, reason = "see `Verdict`")]
pub struct CellRequirement {
    pub scenario: String,
    pub assertion: String,
    pub variant: Option<String>,
    pub proof_status: ProofStatus,
    pub latest_outcome: Option<ProofOutcome>,
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub proven_at: Option<Timestamp>,
    pub provider_version: Option<String>,
    pub longhouse_build: Option<String>,
    pub max_age_seconds: i64,
}

type Judged<'a> = (&'a Requirement, &'a Verdict);

impl Certification {
    pub(super) fn new(criteria: &Criteria, verdicts: &[Verdict], now: Timestamp) -> Self {
        let mut grid: BTreeMap<&ProviderId, BTreeMap<&String, Vec<Judged>>> = BTreeMap::new();
        for (provider, levels) in &criteria.declared {
            grid.insert(provider, levels.keys().map(|capability| (capability, Vec::new())).collect());
        }
        for (requirement, verdict) in criteria.requirements.iter().zip(verdicts) {
            let cells = grid.entry(&requirement.provider).or_default();
            cells.entry(&requirement.capability).or_default().push((requirement, verdict));
        }
        let providers = grid.into_iter().map(|(provider, cells)| {
            let cell = |(capability, judged): (&String, Vec<Judged>)| {
                let declared = criteria.declared.get(provider).and_then(|levels| levels.get(capability));
                (capability.clone(), Cell::new(declared.copied(), &judged))
            };
            ProviderChart { provider: provider.clone(), capabilities: cells.into_iter().map(cell).collect() }
        });
        Self { schema_version: SCHEMA_VERSION, generated_at: now, providers: providers.collect() }
    }
}

impl From<Level> for CellState {
    fn from(level: Level) -> Self {
        match level {
            Level::Certified => Self::Certified,
            Level::Verified => Self::Verified,
            Level::Unsupported => Self::Unsupported,
            _ => Self::Unproven,
        }
    }
}

impl Cell {
    /// Whether an attempt on the real CLI bears on it.
    pub fn is_tried(&self) -> bool {
        self.is_tried
    }

    fn new(declared: Option<Level>, judged: &[Judged]) -> Self {
        let verdicts = || judged.iter().map(|(_, verdict)| verdict);
        let is_stand_in = |verdict: &Verdict| verdict.evidence_class == Some(EvidenceClass::Hermetic);
        let shows = |verdict: &Verdict, status| verdict.proof_status == status && !is_stand_in(verdict);
        let all_pass = !judged.is_empty() && verdicts().all(|verdict| shows(verdict, ProofStatus::Pass));
        let state = if declared == Some(Level::Unsupported) {
            CellState::Unsupported
        } else if all_pass && verdicts().all(|verdict| verdict.evidence_class == Some(EvidenceClass::LiveToken)) {
            CellState::Certified
        } else if all_pass {
            CellState::Verified
        } else if verdicts().any(|verdict| verdict.proof_status == ProofStatus::SemanticFail) {
            CellState::Failing
        } else if verdicts().any(|verdict| shows(verdict, ProofStatus::Stale)) {
            CellState::Stale
        } else {
            CellState::Unproven
        };
        let is_untried = state == CellState::Unproven
            && verdicts().all(|verdict| verdict.proof_status == ProofStatus::NeverProven || is_stand_in(verdict));
        let requirements = judged.iter().map(CellRequirement::new).collect();
        let is_tried = !is_untried && state != CellState::Unsupported;
        Self { state, requirements, release_level: declared.filter(|_| is_untried), is_tried }
    }
}

impl CellRequirement {
    fn new((requirement, verdict): &Judged) -> Self {
        Self {
            scenario: verdict.scenario.clone(),
            assertion: verdict.assertion.clone(),
            variant: verdict.variant.clone(),
            proof_status: verdict.proof_status,
            latest_outcome: verdict.latest.map(|latest| latest.outcome),
            proven_at: verdict.proven_at,
            provider_version: verdict.provider_version.clone(),
            longhouse_build: verdict.longhouse_build.clone(),
            max_age_seconds: requirement.max_age.as_secs(),
        }
    }
}
