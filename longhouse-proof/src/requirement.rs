//! What has to be proved.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Capability, Level, Mode};

use crate::{Digest, EvidenceClass};

/// One assertion that a capability rests on. A capability may have several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirement {
    /// Whose capability it is.
    pub provider: ProviderId,
    /// The [name of an action](capability_name), or of anything else that can be proved.
    pub capability: String,
    /// The scenario that proves it.
    pub scenario: String,
    /// The oldest revision of the scenario that counts.
    pub minimum_revision: u32,
    /// The scenario's assertion.
    pub assertion: String,
    /// The way in which the scenario is run, if it has several.
    pub variant: Option<String>,
    /// The classes that count.
    pub accepted: Vec<EvidenceClass>,
    /// How long a pass counts.
    pub max_age: SignedDuration,
}

impl Requirement {
    /// Asks for a pass on the real CLI within seven days, at revision 1 or later, with no variant.
    pub fn new(
        provider: ProviderId,
        capability: impl Into<String>,
        scenario: impl Into<String>,
        assertion: impl Into<String>,
    ) -> Self {
        Self {
            provider,
            capability: capability.into(),
            scenario: scenario.into(),
            minimum_revision: 1,
            assertion: assertion.into(),
            variant: None,
            accepted: vec![EvidenceClass::LiveNoToken, EvidenceClass::LiveToken],
            max_age: SignedDuration::from_hours(7 * 24),
        }
    }
}

/// The name of an action in requirements and charts, such as `detached_launch`.
pub fn capability_name(action: Action) -> String {
    serde_json::json!(action).as_str().unwrap_or_default().to_owned()
}

/// What an evaluation judges proofs by.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Criteria {
    pub(crate) requirements: Vec<Requirement>,
    /// The level that the release declares for each provider's actions.
    pub(crate) declared: BTreeMap<ProviderId, BTreeMap<String, Level>>,
    pub(crate) installed: BTreeMap<ProviderId, String>,
    pub(crate) build: Option<String>,
    pub(crate) adapters: BTreeMap<ProviderId, Digest>,
}

impl Criteria {
    /// Criteria with these requirements, for any version and build.
    pub fn new(requirements: impl IntoIterator<Item = Requirement>) -> Self {
        Self { requirements: requirements.into_iter().collect(), ..Self::default() }
    }

    /// Gives the provider a cell for every action. No proof lifts one that `capability` does not support.
    ///
    /// Pass the declared capability, not a [`Restricted`](crate::Restricted) one, or a failing cell
    /// would show as unsupported.
    pub fn provider(mut self, provider: ProviderId, capability: &dyn Capability) -> Self {
        let level = |&action: &Action| {
            let mode = if action == Action::Console { Mode::Console } else { Mode::Helm };
            (capability_name(action), capability.support(mode, action).level())
        };
        self.declared.insert(provider, Action::ALL.iter().map(level).collect());
        self
    }

    /// Counts only the proofs that name this version of the provider's CLI.
    pub fn installed(mut self, provider: ProviderId, version: impl Into<String>) -> Self {
        self.installed.insert(provider, version.into());
        self
    }

    /// Accepts only the proofs of this Longhouse build.
    pub fn pin_build(mut self, build: impl Into<String>) -> Self {
        self.build = Some(build.into());
        self
    }

    /// Accepts only the provider's proofs that were made with this adapter.
    pub fn pin_adapter(mut self, provider: ProviderId, adapter: Digest) -> Self {
        self.adapters.insert(provider, adapter);
        self
    }
}
