//! Cline's CLI: a folder for each session, with JSON documents that are written whole at each change.

#[cfg(feature = "control")]
mod agent;
mod decode;
mod document;
mod installation;
mod message;
#[cfg(feature = "qualify")]
mod profile;
mod restore;
mod source;
mod tools;

use camino::Utf8PathBuf;
#[cfg(feature = "control")]
use longhouse_control::WithDriver;
use longhouse_core::{Environment, Provider, ProviderId};
#[cfg(feature = "qualify")]
use longhouse_qualify::WithProfile;

use self::source::Data;
#[cfg(feature = "control")]
use crate::acp::AcpDriver;
use crate::common::installation::OnPath;

const DATA_VARIABLE: &str = "CLINE_DATA_DIR";

/// Cline, with its sessions under `~/.cline/data`, or where `CLINE_DIR`, `CLINE_DATA_DIR` and
/// `CLINE_SESSION_DATA_DIR` put them.
pub fn provider(environment: &Environment) -> Provider {
    let data = data(environment);
    let root = data.root.clone();
    let provider = Provider::new(ProviderId::new("cline"), decode::Cline)
        .with_installation(installation::Cli(OnPath::new("cline", environment)))
        .with_source(data.clone())
        .with_restorer(data)
        .with_roots(root, Data::at);
    #[cfg(feature = "control")]
    let provider = provider.with_driver(AcpDriver::new(agent::ClineAgent));
    #[cfg(feature = "qualify")]
    let provider = provider.with_profile(profile::ClineProfile);
    provider
}

fn data(environment: &Environment) -> Data {
    let default = || environment.folder("CLINE_DIR", ".cline").join("data");
    let mut data = Data::at(&environment.variable(DATA_VARIABLE).map_or_else(default, Utf8PathBuf::from));
    if let Some(sessions) = environment.variable("CLINE_SESSION_DATA_DIR") {
        data.sessions = sessions.into();
    }
    data
}
