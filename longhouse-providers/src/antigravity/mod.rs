//! Antigravity: its CLI (`agy`), desktop app and IDE, which write the same files.
//!
//! The format is undocumented, and this reader has been run only on files composed from public reports.

mod database;
mod decode;
#[cfg(feature = "control")]
mod helm;
mod layout;
mod log;
mod payload;
mod restore;
mod sidecars;
mod source;
#[cfg(feature = "qualify")]
mod stand_in;
mod step;
mod thread;
mod tokens;
mod tools;

#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};

#[cfg(feature = "control")]
pub use self::helm::AntigravityDriver;
#[cfg(feature = "qualify")]
pub use self::stand_in::AntigravityStandIn;
use crate::common::installation::OnPath;

/// Antigravity, with its conversations under `~/.gemini`. No variable moves them.
pub fn provider(environment: &Environment) -> Provider {
    let source = source::Folders { root: environment.home().join(".gemini") };
    let provider = Provider::new(ProviderId::new("antigravity"), decode::Conversations);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AntigravityDriver);
    provider
        .with_installation(OnPath::new("agy", environment))
        .with_roots(source.root.clone(), |root| source::Folders { root: root.to_owned() })
        .with_source(source)
        .with_restorer(restore::Restore)
}
