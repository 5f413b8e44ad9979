//! Qwen Code. It began as a fork of Gemini CLI, and writes a session as a tree of records that hold Gemini's parts.

mod decode;
mod restore;
mod source;
mod system;
mod tokens;
mod wire;

use camino::Utf8Path;
use longhouse_core::{Environment, Provider, ProviderId};

use self::decode::Chats;
use self::source::Store;
use crate::common::installation::OnPath;

/// The variable that moves the CLI's whole folder.
const HOME_VARIABLE: &str = "QWEN_HOME";
/// The variable that moves its sessions, and leaves its settings.
const RUNTIME_VARIABLE: &str = "QWEN_RUNTIME_DIR";

/// Qwen Code, with its sessions under `~/.qwen`, or where `QWEN_RUNTIME_DIR` or `QWEN_HOME` puts them.
pub fn provider(environment: &Environment) -> Provider {
    let named = environment.variable(RUNTIME_VARIABLE).or(environment.variable(HOME_VARIABLE));
    let folder = Utf8Path::new(named.unwrap_or("~/.qwen"));
    let root = folder.strip_prefix("~").map_or_else(|_| folder.to_owned(), |rest| environment.home().join(rest));
    let store = Store::at(&root);
    Provider::new(ProviderId::new("qwen"), Chats)
        .with_installation(OnPath::new("qwen", environment).in_npm_package("@qwen-code/qwen-code"))
        .with_source(store.clone())
        .with_roots(root, Store::at)
        .with_restorer(store)
}
