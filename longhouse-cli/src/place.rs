//! Where a new session starts.

use camino::Utf8PathBuf;

use crate::context::Context;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct PlaceArgs {
    /// With --host: start on the machine with this name or id [default: the host's own]
    #[arg(long, value_name = "MACHINE")]
    pub(crate) on: Option<String>,
    /// With --host: start in this absolute folder there [default: the path of this one]
    #[arg(long, value_name = "PATH")]
    pub(crate) folder: Option<Utf8PathBuf>,
}

impl PlaceArgs {
    pub(crate) fn folder(&self, context: &Context) -> Outcome<Utf8PathBuf> {
        if context.host.is_none() && (self.on.is_some() || self.folder.is_some()) {
            return Err(Failure::bad_usage("--on and --folder go with --host"));
        }
        let here = || {
            camino::absolute_utf8(".").map_err(|error| Failure::failed(format!("cannot start in this folder: {error}")))
        };
        self.folder.clone().map_or_else(here, Ok)
    }
}
