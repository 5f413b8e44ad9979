//! Kimi Code: a folder for each session, with a log named `wire.jsonl` for each of its agents.

#[cfg(feature = "control")]
mod agent;
mod decode;
mod message;
#[cfg(feature = "qualify")]
mod profile;
mod restore;
mod source;
mod tools;
mod wire;

#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

use self::source::Home;
#[cfg(feature = "control")]
use crate::acp::AcpDriver;
use crate::common::installation::OnPath;

const HOME_VARIABLE: &str = "KIMI_CODE_HOME";

/// Kimi Code, with its sessions under `~/.kimi-code`, or where `KIMI_CODE_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let root = environment.folder(HOME_VARIABLE, ".kimi-code");
    let provider = Provider::new(ProviderId::new("kimi"), decode::Kimi)
        .with_installation(OnPath::new("kimi", environment).in_npm_package("@moonshot-ai/kimi-code"))
        .with_source(Home::at(&root))
        .with_restorer(Home::at(&root))
        .with_roots(root, Home::at);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AcpDriver::new(agent::KimiAgent));
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(profile::KimiProfile);
    provider
}
