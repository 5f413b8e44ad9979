//! Grok Build: a folder for each session, whose `updates.jsonl` holds ACP notifications and Grok's own.

mod decode;
mod dialect;
mod installation;
mod restore;
mod source;
mod thread;
mod tokens;
mod wire;

use longhouse_core::{Environment, Provider, ProviderId};

use self::source::Home;

const HOME_VARIABLE: &str = "GROK_HOME";

/// Grok Build, with its sessions under `~/.grok`, or where `GROK_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let root = environment.folder(HOME_VARIABLE, ".grok");
    Provider::new(ProviderId::new("grok"), decode::Grok)
        .with_installation(installation::Cli::new(&root, environment))
        .with_source(Home::at(&root))
        .with_restorer(Home::at(&root))
        .with_roots(root, Home::at)
}
