//! Codex: rollouts of every generation, their titles and the prompt history.

mod activity;
mod copied;
mod decode;
mod header;
mod items;
mod message;
mod outcome;
mod restore;
mod rollout_file;
mod source;
mod thread;
mod tokens;
mod wire;

use longhouse_core::{Environment, Provider, ProviderId};

use crate::common::installation::OnPath;

/// The Codex provider. Its root is `$CODEX_HOME`, or else `~/.codex`.
pub fn provider(environment: &Environment) -> Provider {
    let root = environment.folder("CODEX_HOME", ".codex");
    Provider::new(ProviderId::new("codex"), decode::Rollouts)
        .with_installation(OnPath::new("codex", environment))
        .with_source(source::Home::new(root.clone()))
        .with_restorer(restore::Restore { root })
}
