//! GitHub Copilot CLI, which writes a session as a log of typed events.

#[cfg(feature = "control")]
mod agent;
mod decode;
#[cfg(feature = "qualify")]
mod profile;
mod restore;
mod source;
mod tokens;
mod tools;
mod wire;

#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

use self::decode::Events;
use self::source::Store;
#[cfg(feature = "control")]
use crate::acp::AcpDriver;
use crate::common::installation::OnPath;

/// The variable that moves the CLI's folder.
const HOME_VARIABLE: &str = "COPILOT_HOME";

/// Copilot CLI, with its sessions under `~/.copilot`, or where `COPILOT_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let store = Store::at(&environment.folder(HOME_VARIABLE, ".copilot"));
    let provider = Provider::new(ProviderId::new("copilot"), Events)
        .with_installation(OnPath::new("copilot", environment).in_npm_package("@github/copilot"))
        .with_source(store.clone())
        .with_roots(store.root.clone(), Store::at)
        .with_restorer(store);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AcpDriver::new(agent::CopilotAgent));
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(profile::CopilotProfile);
    provider
}
