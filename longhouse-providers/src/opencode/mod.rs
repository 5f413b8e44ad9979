//! OpenCode: a SQLite database that holds every session, or the JSON files that came before it.
//!
//! A session is kept as versions of its rows, so a turn that is undone or deleted stays. The
//! database file itself is never kept, because it also holds credentials.

mod api;
mod database;
mod decode;
mod digests;
mod files;
mod rows;
mod schema;
mod source;
mod tables;
mod thread;
mod tool;
mod undone;
mod wire;

use longhouse_core::{Environment, Provider, ProviderId};

/// OpenCode, under `$XDG_DATA_HOME/opencode`, with `OPENCODE_DB` and `OPENCODE_DATA_DIR` honoured.
pub fn provider(environment: &Environment) -> Provider {
    Provider::new(ProviderId::new("opencode"), decode::OpenCode).with_source(source::Storage::new(environment))
}
