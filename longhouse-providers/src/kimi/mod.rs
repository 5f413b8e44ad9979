//! Kimi Code: a folder for each session, with a log named `wire.jsonl` for each of its agents.

mod decode;
mod message;
mod restore;
mod source;
mod tools;
mod wire;

use longhouse_core::{Environment, Provider, ProviderId};

use self::source::Home;
use crate::common::installation::OnPath;

const HOME_VARIABLE: &str = "KIMI_CODE_HOME";

/// Kimi Code, with its sessions under `~/.kimi-code`, or where `KIMI_CODE_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let root = environment.folder(HOME_VARIABLE, ".kimi-code");
    Provider::new(ProviderId::new("kimi"), decode::Kimi)
        .with_installation(OnPath::new("kimi", environment).in_npm_package("@moonshot-ai/kimi-code"))
        .with_source(Home::at(&root))
        .with_restorer(Home::at(&root))
        .with_roots(root, Home::at)
}
