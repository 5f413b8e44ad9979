//! Takes from a capability the actions that are known to be broken on this machine.

use std::collections::BTreeSet;

use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Capability, Mode, Support};

use crate::evidence::{BlobChecker, READ_TIMEOUT};
use crate::store::{Attempts, Order};
use crate::{ProofOutcome, ProofStore, Requirement, StoreError, capability_name};

const MODES: [Mode; 3] = [Mode::Shadow, Mode::Helm, Mode::Console];

/// A capability without the actions that failed on the installed CLI, as of when it was made.
#[derive(Clone, Debug)]
pub struct Restricted {
    /// A copy, which a [`Capability`] allows because its answers never change.
    declared: Vec<((Mode, Action), Support)>,
    withdrawn: BTreeSet<Action>,
}

impl Restricted {
    /// The actions that were taken away.
    pub fn withdrawn(&self) -> &BTreeSet<Action> {
        &self.withdrawn
    }
}

impl Capability for Restricted {
    fn support(&self, mode: Mode, action: Action) -> Support {
        match self.declared.iter().find(|(asked, _)| *asked == (mode, action)) {
            Some((_, Support::Yes { .. })) if self.withdrawn.contains(&action) => Support::No {
                reason: "this failed qualification on the installed version of the CLI; \
                         it is withdrawn until `longhouse qualify` passes",
            },
            Some(&(_, support)) => support,
            None => Support::No { reason: "nothing is declared for this mode" },
        }
    }
}

impl ProofStore {
    /// Withdraws each action for which one of `requirements` had a semantic failure, on this machine
    /// and on this version of the real CLI, and has not passed here since. Age changes neither.
    pub fn restrict(
        &self,
        declared: &dyn Capability,
        provider: &ProviderId,
        version: &str,
        requirements: &[Requirement],
    ) -> Result<Restricted, StoreError> {
        let mut withdrawn = BTreeSet::new();
        for requirement in requirements.iter().filter(|requirement| requirement.provider == *provider) {
            if let Some(&action) = Action::ALL.iter().find(|&&action| capability_name(action) == requirement.capability)
                && self.is_broken(requirement, version)?
            {
                withdrawn.insert(action);
            }
        }
        let questions = MODES.iter().flat_map(|&mode| Action::ALL.iter().map(move |&action| (mode, action)));
        let declared = questions.map(|(mode, action)| ((mode, action), declared.support(mode, action))).collect();
        Ok(Restricted { declared, withdrawn })
    }

    fn is_broken(&self, requirement: &Requirement, version: &str) -> Result<bool, StoreError> {
        let attempts =
            Attempts { at: requirement, version: Some(version), with_stand_ins: false, order: Order::LastKeptFirst };
        let mut passes = Vec::new();
        let failure = self.find_attempt(attempts, |stored| {
            let is_superseded = |revision| revision < requirement.minimum_revision;
            Ok(match stored.proof {
                _ if !stored.is_local => None,
                // A failure still counts if its record has been damaged.
                None => stored.is_semantic_fail.then_some(()),
                Some(proof) if is_superseded(proof.attempt().claim.scenario_revision) => None,
                Some(proof) if proof.outcome() == ProofOutcome::Pass => {
                    passes.push(proof);
                    None
                }
                Some(_) => stored.is_semantic_fail.then_some(()),
            })
        })?;
        // Evidence is checked only after a failure, so that most launches read no blob.
        if failure.is_some() {
            let mut checker = BlobChecker::new(self, Some(READ_TIMEOUT));
            for pass in &passes {
                if checker.reasons(pass)?.is_empty() {
                    return Ok(false);
                }
            }
        }
        Ok(failure.is_some())
    }
}
