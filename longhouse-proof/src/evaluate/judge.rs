//! Picks the attempt that decides a requirement, and says what it shows.

use jiff::Timestamp;

use super::{ProofStatus, Reason, Verdict};
use crate::evidence::BlobChecker;
use crate::store::{Attempts, Order, Stored};
use crate::{Criteria, Proof, ProofOutcome, ProofStore, Requirement, StoreError};

pub(super) struct Evaluator<'a> {
    pub(super) store: &'a ProofStore,
    pub(super) checker: BlobChecker<'a>,
    pub(super) criteria: &'a Criteria,
    pub(super) now: Timestamp,
}

/// What is wrong with a record, whatever is required of it. No blob is read.
pub(crate) fn integrity(stored: &Stored, now: Timestamp) -> Vec<Reason> {
    applying([
        (Reason::RecordAltered, stored.proof.is_none()),
        (Reason::NotPublished, !stored.is_local && !stored.is_published),
        (Reason::FutureDated, stored.proof.as_ref().is_some_and(|proof| proof.is_future_dated(now))),
    ])
}

fn applying<const N: usize>(reasons: [(Reason, bool); N]) -> Vec<Reason> {
    reasons.into_iter().filter_map(|(reason, applies)| applies.then_some(reason)).collect()
}

impl Evaluator<'_> {
    pub(super) fn verdict(&mut self, requirement: &Requirement) -> Result<Verdict, StoreError> {
        let version = self.criteria.installed.get(&requirement.provider).map(String::as_str);
        let all = Attempts { at: requirement, version, with_stand_ins: true, order: Order::NewestFirst };
        let Some(latest) = self.store.first_attempt(all)? else {
            let on_another = self.store.first_attempt(Attempts { version: None, ..all })?.map(|_| Reason::OtherVersion);
            return Ok(Verdict::new(
                requirement,
                (ProofStatus::NeverProven, on_another.into_iter().collect()),
                None,
                None,
            ));
        };
        // Attempts on a stand-in count only if there is none on the real CLI, so they cannot hide its failure.
        let real = Attempts { with_stand_ins: false, ..all };
        let deciding = match self.store.first_attempt(real)? {
            Some(latest_real) => self.deciding(real)?.unwrap_or(latest_real),
            None => self.deciding(all)?.unwrap_or_else(|| latest.clone()),
        };
        let status_of = self.status_of(requirement, &deciding)?;
        Ok(Verdict::new(requirement, status_of, deciding.proof.as_ref(), latest.proof.as_ref()))
    }

    /// The newest pass that qualifies, or the failure that revokes it, or else a pass that might
    /// qualify if its evidence could be reached.
    fn deciding(&mut self, attempts: Attempts) -> Result<Option<Stored>, StoreError> {
        let mut newer_failure: Option<Stored> = None;
        let mut unreachable = None;
        // The visitor returns `None` to go on, `Some(None)` to stop with nothing, and `Some(Some(_))` to decide.
        let found = self.store.find_attempt(attempts, |stored| {
            let Some(proof) = &stored.proof else { return Ok(None) };
            if self.is_too_old(attempts.at, proof) {
                return Ok(Some(None));
            }
            if !self.mismatches(attempts.at, &stored).is_empty() {
                return Ok(None);
            }
            match proof.outcome() {
                ProofOutcome::Pass => {
                    let reasons = self.checker.reasons(proof)?;
                    if reasons.is_empty() {
                        return Ok(Some(Some(stored)));
                    }
                    if reasons.iter().all(|reason| reason.is_outage()) {
                        unreachable.get_or_insert(stored);
                    }
                }
                ProofOutcome::SemanticFail | ProofOutcome::InfrastructureError => {
                    // It takes two failures to revoke a pass, or one semantic failure on this machine.
                    // Of two, the semantic one is reported.
                    let revoking = match newer_failure.replace(stored.clone()) {
                        Some(newer) if newer.is_semantic_fail || !stored.is_semantic_fail => newer,
                        Some(_) => stored,
                        None if stored.is_local && stored.is_semantic_fail => stored,
                        None => return Ok(None),
                    };
                    // A newer pass that cannot be checked just now may have put it right.
                    return Ok(Some(unreachable.take().or(Some(revoking))));
                }
                ProofOutcome::Blocked | ProofOutcome::Skipped => {}
            }
            Ok(None)
        })?;
        Ok(found.flatten().or(unreachable))
    }

    fn status_of(
        &mut self,
        requirement: &Requirement,
        stored: &Stored,
    ) -> Result<(ProofStatus, Vec<Reason>), StoreError> {
        let mut reasons = self.mismatches(requirement, stored);
        let Some(proof) = &stored.proof else { return Ok((ProofStatus::UnacceptableEvidence, reasons)) };
        reasons.extend(self.checker.reasons(proof)?);
        let is_too_old = self.is_too_old(requirement, proof);
        let status = match proof.outcome() {
            _ if !reasons.iter().all(|reason| reason.is_outage()) => ProofStatus::UnacceptableEvidence,
            _ if !reasons.is_empty() => ProofStatus::EvidenceUnavailable,
            ProofOutcome::Pass if is_too_old => ProofStatus::Stale,
            ProofOutcome::Pass => ProofStatus::Pass,
            ProofOutcome::SemanticFail => ProofStatus::SemanticFail,
            ProofOutcome::InfrastructureError => ProofStatus::InfrastructureError,
            ProofOutcome::Blocked => ProofStatus::Blocked,
            ProofOutcome::Skipped => ProofStatus::Skipped,
        };
        reasons.extend(is_too_old.then_some(Reason::TooOld));
        Ok((status, reasons))
    }

    /// Why an attempt does not count, but for its age and its blobs.
    fn mismatches(&self, requirement: &Requirement, stored: &Stored) -> Vec<Reason> {
        let mut reasons = integrity(stored, self.now);
        if let Some(attempt) = stored.proof.as_ref().map(Proof::attempt) {
            let build = &self.criteria.build;
            let adapter = self.criteria.adapters.get(&requirement.provider);
            reasons.extend(applying([
                (Reason::RevisionTooOld, attempt.claim.scenario_revision < requirement.minimum_revision),
                (Reason::ClassNotAccepted, !requirement.accepted.contains(&attempt.evidence_class)),
                (Reason::BuildMismatch, build.as_ref().is_some_and(|pin| *pin != attempt.subject.longhouse_build)),
                (Reason::AdapterMismatch, adapter.is_some_and(|pin| *pin != attempt.subject.adapter_digest)),
            ]));
        }
        reasons
    }

    fn is_too_old(&self, requirement: &Requirement, proof: &Proof) -> bool {
        self.now.duration_since(proof.attempt().generated_at) > requirement.max_age
    }
}
