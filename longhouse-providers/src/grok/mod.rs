//! Grok Build: a folder for each session, whose `updates.jsonl` holds ACP notifications and Grok's own.

#[cfg(feature = "control")]
mod agent;
mod decode;
mod dialect;
mod installation;
#[cfg(feature = "qualify")]
mod profile;
mod restore;
mod source;
mod thread;
mod tokens;
mod wire;

#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

use self::source::Home;
#[cfg(feature = "control")]
use crate::acp::AcpDriver;

const HOME_VARIABLE: &str = "GROK_HOME";

/// Grok Build, with its sessions under `~/.grok`, or where `GROK_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let root = environment.folder(HOME_VARIABLE, ".grok");
    let provider = Provider::new(ProviderId::new("grok"), decode::Grok)
        .with_installation(installation::Cli::new(&root, environment))
        .with_source(Home::at(&root))
        .with_restorer(Home::at(&root))
        .with_roots(root, Home::at);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AcpDriver::new(agent::GrokAgent));
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(profile::GrokProfile);
    provider
}
