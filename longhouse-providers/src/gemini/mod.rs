//! Gemini CLI, which writes a session as a log of changes to a list of messages, and earlier as one JSON file.

#[cfg(feature = "control")]
mod agent;
mod decode;
mod message;
pub(crate) mod parts;
#[cfg(feature = "qualify")]
mod profile;
pub(crate) mod restore;
mod shell;
mod source;
mod thread;
pub(crate) mod tools;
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

/// The variable that stands for the home folder. The CLI's own folder is within it.
const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";
const FOLDER: &str = ".gemini";

/// Gemini CLI, with its sessions under `~/.gemini`, or `$GEMINI_CLI_HOME/.gemini`.
pub fn provider(environment: &Environment) -> Provider {
    let store = Store::at(&root(environment));
    let provider = Provider::new(ProviderId::new("gemini"), Chats)
        .with_installation(OnPath::new("gemini", environment).in_npm_package("@google/gemini-cli"))
        .with_source(store.clone())
        .with_roots(store.root.clone(), Store::at)
        .with_restorer(store);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AcpDriver::new(agent::GeminiAgent));
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(profile::GeminiProfile);
    provider
}

fn root(environment: &Environment) -> Utf8PathBuf {
    environment.variable(HOME_VARIABLE).map_or(environment.home(), Utf8Path::new).join(FOLDER)
}
