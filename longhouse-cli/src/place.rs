//! Where a new session starts.

use camino::{Utf8Path, Utf8PathBuf};

use crate::failure::{Failure, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct PlaceArgs {
    /// With --host: start on the machine with this name or id [default: the host's own]
    #[arg(long, value_name = "MACHINE")]
    pub(crate) on: Option<String>,
    /// Start in this folder; with --host, an absolute path there [default: the path of this one]
    #[arg(long, value_name = "PATH")]
    pub(crate) folder: Option<Utf8PathBuf>,
}

impl PlaceArgs {
    pub(crate) fn folder(&self) -> Outcome<Utf8PathBuf> {
        absolute(self.folder.as_deref().unwrap_or(".".into()))
    }
}

/// A back end takes no path that is relative to this terminal.
pub(crate) fn absolute(path: &Utf8Path) -> Outcome<Utf8PathBuf> {
    camino::absolute_utf8(path).map_err(|error| Failure::failed(format!("cannot use the folder {path}: {error}")))
}
