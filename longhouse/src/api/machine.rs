//! What a machine has installed, and how it is doing.

use camino::Utf8PathBuf;
use longhouse_core::{Agent, ProviderId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::empty_requests;

empty_requests! {
    /// Asks what each provider has on the machine.
    ListProviders,
    /// Asks for Longhouse's builds, processes and adapters.
    GetServices,
    /// Asks what is missing or wrong. It runs each provider's CLI for its version, which can take seconds.
    Diagnose,
    /// Sends a trial notification.
    SendTrialNotification,
    /// Checks every proof.
    AuditProofs,
}

/// Asks for the agents that providers can run as.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListAgents {
    /// Only this provider's.
    pub provider: Option<String>,
    /// The absolute path of the folder that the session would start in; the home folder by default.
    #[schemars(with = "Option<String>")]
    pub folder: Option<Utf8PathBuf>,
}

/// An agent of one provider.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProviderAgent {
    /// The provider.
    pub provider: ProviderId,
    /// The agent.
    #[serde(flatten)]
    pub agent: Agent,
}

/// Asks for the newest proofs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListProofs {
    /// At most this many, and never over 512.
    pub limit: Option<usize>,
}
