//! Cline's CLI: a folder for each session, with JSON documents that are written whole at each change.

mod decode;
mod document;
mod installation;
mod message;
mod restore;
mod source;
mod tools;

use camino::Utf8PathBuf;
use longhouse_core::{Environment, Provider, ProviderId};

use self::source::Data;
use crate::common::installation::OnPath;

const DATA_VARIABLE: &str = "CLINE_DATA_DIR";

/// Cline, with its sessions under `~/.cline/data`, or where `CLINE_DIR`, `CLINE_DATA_DIR` and
/// `CLINE_SESSION_DATA_DIR` put them.
pub fn provider(environment: &Environment) -> Provider {
    let default = || environment.folder("CLINE_DIR", ".cline").join("data");
    let root = environment.variable(DATA_VARIABLE).map_or_else(default, Utf8PathBuf::from);
    let mut data = Data::at(&root);
    if let Some(sessions) = environment.variable("CLINE_SESSION_DATA_DIR") {
        data.sessions = sessions.into();
    }
    Provider::new(ProviderId::new("cline"), decode::Cline)
        .with_installation(installation::Cli(OnPath::new("cline", environment)))
        .with_source(data.clone())
        .with_restorer(data)
        .with_roots(root, Data::at)
}
