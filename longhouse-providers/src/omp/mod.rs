//! omp (oh-my-pi) and pi. omp is a fork of pi, and both write a session as a tree of JSON lines.

mod blobs;
mod decode;
mod edits;
#[cfg(feature = "control")]
mod helm;
mod layout;
mod message;
mod numbered_diff;
#[cfg(feature = "qualify")]
mod profile;
mod restore;
mod source;
mod thread;
mod tokens;
mod tools;
mod wire;

#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

use self::decode::Sessions;
#[cfg(feature = "control")]
pub use self::helm::OmpDriver;
use self::layout::{Flavour, Layout};
#[cfg(feature = "qualify")]
pub use self::profile::OmpProfile;
use crate::common::installation::OnPath;

/// omp, with its sessions under `~/.omp`, or where `PI_CONFIG_DIR`, `PI_CODING_AGENT_DIR` and
/// `PI_CODING_AGENT_SESSION_DIR` put them.
pub fn provider(environment: &Environment) -> Provider {
    let provider = assemble("omp", Flavour::Omp, environment);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(OmpDriver);
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(OmpProfile);
    provider
}

/// pi, with its sessions under `~/.pi`, or where `PI_CODING_AGENT_DIR` and
/// `PI_CODING_AGENT_SESSION_DIR` put them.
pub fn pi_provider(environment: &Environment) -> Provider {
    assemble("pi", Flavour::Pi, environment)
}

fn assemble(name: &'static str, flavour: Flavour, environment: &Environment) -> Provider {
    let layout = Layout::new(flavour, environment);
    Provider::new(ProviderId::new(name), Sessions)
        .with_installation(OnPath::new(name, environment))
        .with_source(layout.clone())
        .with_roots(layout.folders[0].root.clone(), move |root| Layout::at(flavour, root))
        .with_restorer(layout)
}
