//! Qwen Code. It began as a fork of Gemini CLI, and writes a session as a tree of records that hold Gemini's parts.

#[cfg(feature = "control")]
mod agent;
mod decode;
#[cfg(feature = "qualify")]
mod profile;
mod restore;
mod source;
mod system;
mod tokens;
mod wire;

use camino::{Utf8Path, Utf8PathBuf};
#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

use self::decode::Chats;
use self::source::Store;
#[cfg(feature = "control")]
use crate::acp::AcpDriver;
use crate::common::installation::OnPath;

/// The variable that moves the CLI's whole folder.
const HOME_VARIABLE: &str = "QWEN_HOME";
/// The variable that moves its sessions, and leaves its settings.
const RUNTIME_VARIABLE: &str = "QWEN_RUNTIME_DIR";

/// Qwen Code, with its sessions under `~/.qwen`, or where `QWEN_RUNTIME_DIR` or `QWEN_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let root = sessions_root(environment);
    let store = Store::at(&root);
    let provider = Provider::new(ProviderId::new("qwen"), Chats)
        .with_installation(OnPath::new("qwen", environment).in_npm_package("@qwen-code/qwen-code"))
        .with_source(store.clone())
        .with_roots(root, Store::at)
        .with_restorer(store);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AcpDriver::new(agent::QwenAgent));
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(profile::QwenProfile);
    provider
}

fn sessions_root(environment: &Environment) -> Utf8PathBuf {
    folder(environment, environment.variable(RUNTIME_VARIABLE).or(environment.variable(HOME_VARIABLE)))
}

/// The folder that a variable names, which may start with `~`, or else the default one.
fn folder(environment: &Environment, named: Option<&str>) -> Utf8PathBuf {
    let folder = Utf8Path::new(named.unwrap_or("~/.qwen"));
    folder.strip_prefix("~").map_or_else(|_| folder.to_owned(), |rest| environment.home().join(rest))
}
