//! Codex: rollouts of every generation, their titles and the prompt history.

mod activity;
mod calls;
#[cfg(feature = "control")]
mod console;
mod copied;
mod corrections;
mod decode;
#[cfg(feature = "demo")]
pub(crate) mod demo;
mod header;
#[cfg(feature = "control")]
mod helm;
mod index;
mod items;
mod limits;
mod message;
mod outcome;
mod outputs;
mod patches;
#[cfg(feature = "qualify")]
mod profile;
mod realtime;
mod restore;
mod review;
mod rollout_file;
mod script;
mod shell;
mod source;
mod thread;
mod tokens;
mod window;
mod wire;
mod wrapper;
#[cfg(feature = "control")]
mod writer;

use camino::Utf8PathBuf;
#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

#[cfg(feature = "control")]
pub use self::helm::CodexDriver;
#[cfg(feature = "qualify")]
pub use self::profile::CodexProfile;
use crate::common::installation::OnPath;

/// The Codex provider. Its root is `$CODEX_HOME`, or else `~/.codex`.
pub fn provider(environment: &Environment) -> Provider {
    let root = root(environment);
    let provider = Provider::new(ProviderId::new("codex"), decode::Rollouts);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(CodexDriver);
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(CodexProfile);
    provider
        .with_installation(OnPath::new("codex", environment))
        .with_source(source::Home::new(root.clone()))
        .with_roots(root.clone(), |root| source::Home::new(root.to_owned()))
        .with_restorer(restore::Restore { root })
}

fn root(environment: &Environment) -> Utf8PathBuf {
    environment.folder("CODEX_HOME", ".codex")
}
