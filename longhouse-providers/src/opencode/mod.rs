//! OpenCode: a SQLite database that holds every session, or the JSON files that came before it.
//! Releases 1.x and OpenCode 2 use the same file, each with tables of its own.
//!
//! A session is kept as versions of its rows, so a turn that is undone or deleted stays. The
//! database file itself is never kept, because it also holds credentials.

#[cfg(feature = "agents")]
mod agents;
#[cfg(feature = "control")]
mod console;
mod database;
mod decode;
#[cfg(feature = "demo")]
pub(crate) mod demo;
mod dialogue;
mod digests;
mod document;
mod document_v2;
mod edits;
mod files;
mod flavour;
mod full_output;
#[cfg(feature = "control")]
mod helm;
#[cfg(feature = "control")]
mod inject;
#[cfg(feature = "control")]
mod mcp_setting;
mod migration;
#[cfg(feature = "control")]
mod presence;
#[cfg(feature = "qualify")]
mod profile;
mod release;
mod restore;
mod rows;
mod schema;
#[cfg(feature = "control")]
mod server;
mod snapshot;
mod source;
mod tables;
mod thread;
mod tool;
mod tracking;
mod turn;
mod undone;
mod unknown_tables;
mod wire;
#[cfg(feature = "control")]
mod writer;

#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

#[cfg(feature = "kilo")]
pub(crate) use self::flavour::Flavour;
use self::flavour::OPENCODE;
#[cfg(feature = "control")]
pub use self::helm::OpenCodeDriver;
#[cfg(feature = "qualify")]
pub use self::profile::OpenCodeProfile;
#[cfg(feature = "agents")]
use crate::common::installation::OnPath;

/// OpenCode, under `$XDG_DATA_HOME/opencode`, with `OPENCODE_DB` and `OPENCODE_DATA_DIR` honoured.
pub fn provider(environment: &Environment) -> Provider {
    let provider = OPENCODE.reader(environment);
    #[cfg(feature = "agents")]
    let provider = provider.with_agents(agents::Listing {
        program: OnPath::new("opencode", environment),
        environment: environment.clone(),
    });
    #[cfg(feature = "control")]
    let provider = provider.with_driver(OpenCodeDriver);
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(OpenCodeProfile);
    provider
}
