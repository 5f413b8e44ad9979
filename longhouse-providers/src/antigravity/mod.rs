//! Antigravity: its CLI (`agy`), desktop app and IDE, which write the same files.
//!
//! The format is undocumented, and this reader has been run only on files composed from public reports.

mod database;
mod decode;
mod layout;
mod log;
mod payload;
mod restore;
mod source;
mod step;
mod thread;

use longhouse_core::{Environment, Provider, ProviderId};

use crate::common::installation::OnPath;

/// Antigravity, with its conversations under `~/.gemini`. No variable moves them.
pub fn provider(environment: &Environment) -> Provider {
    let source = source::Folders { root: environment.home().join(".gemini") };
    Provider::new(ProviderId::new("antigravity"), decode::Conversations)
        .with_installation(OnPath::new("agy", environment))
        .with_source(source)
        .with_restorer(restore::Restore)
}
