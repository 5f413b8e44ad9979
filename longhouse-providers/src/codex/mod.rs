//! Codex: rollouts of every generation, their titles and the prompt history.

mod activity;
mod calls;
#[cfg(feature = "control")]
mod console;
mod copied;
mod decode;
#[cfg(feature = "demo")]
pub(crate) mod demo;
mod header;
#[cfg(feature = "control")]
mod helm;
mod items;
mod message;
mod outcome;
mod patches;
mod realtime;
mod restore;
mod review;
mod rollout_file;
mod script;
mod source;
mod thread;
mod tokens;
mod wire;
mod wrapper;

use camino::Utf8PathBuf;
use longhouse_core::{Environment, Provider, ProviderId};

#[cfg(feature = "control")]
pub use self::helm::Helm;
use crate::common::installation::OnPath;

/// The Codex provider. Its root is `$CODEX_HOME`, or else `~/.codex`.
pub fn provider(environment: &Environment) -> Provider {
    let root = root(environment);
    Provider::new(ProviderId::new("codex"), decode::Rollouts)
        .with_installation(OnPath::new("codex", environment))
        .with_source(source::Home::new(root.clone()))
        .with_roots(root.clone(), |root| source::Home::new(root.to_owned()))
        .with_restorer(restore::Restore { root })
}

fn root(environment: &Environment) -> Utf8PathBuf {
    environment.folder("CODEX_HOME", ".codex")
}
