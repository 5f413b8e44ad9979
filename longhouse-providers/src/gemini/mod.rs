//! Gemini CLI, which writes a session as a log of changes to a list of messages, and earlier as one JSON file.

mod decode;
mod message;
pub(crate) mod parts;
pub(crate) mod restore;
mod shell;
mod source;
mod thread;
pub(crate) mod tools;
mod wire;

use camino::Utf8Path;
use longhouse_core::{Environment, Provider, ProviderId};

use self::decode::Chats;
use self::source::Store;
use crate::common::installation::OnPath;

/// The variable that stands for the home folder. The CLI's own folder is within it.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const FOLDER: &str = ".gemini";

/// Gemini CLI, with its sessions under `~/.gemini`, or `$GEMINI_CLI_HOME/.gemini`.
pub fn provider(environment: &Environment) -> Provider {
    let home = environment.variable(HOME_VARIABLE).map_or(environment.home(), Utf8Path::new);
    let store = Store::at(&home.join(FOLDER));
    Provider::new(ProviderId::new("gemini"), Chats)
        .with_installation(OnPath::new("gemini", environment).in_npm_package("@google/gemini-cli"))
        .with_source(store.clone())
        .with_roots(store.root.clone(), Store::at)
        .with_restorer(store)
}
