//! GitHub Copilot CLI, which writes a session as a log of typed events.

mod decode;
mod restore;
mod source;
mod tokens;
mod tools;
mod wire;

use longhouse_core::{Environment, Provider, ProviderId};

use self::decode::Events;
use self::source::Store;
use crate::common::installation::OnPath;

/// The variable that moves the CLI's folder.
const HOME_VARIABLE: &str = "COPILOT_HOME";

/// Copilot CLI, with its sessions under `~/.copilot`, or where `COPILOT_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let store = Store::at(&environment.folder(HOME_VARIABLE, ".copilot"));
    Provider::new(ProviderId::new("copilot"), Events)
        .with_installation(OnPath::new("copilot", environment).in_npm_package("@github/copilot"))
        .with_source(store.clone())
        .with_roots(store.root.clone(), Store::at)
        .with_restorer(store)
}
