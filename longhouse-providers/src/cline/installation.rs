//! Finds Cline's CLI and its version.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Installation, Problem};

use crate::common::installation::OnPath;

/// npm may link `cline` to the launcher's package, or to that of the platform's program.
const PACKAGES: [&str; 5] =
    ["cline", "@cline/cli-linux-x64", "@cline/cli-linux-arm64", "@cline/cli-darwin-x64", "@cline/cli-darwin-arm64"];

pub(super) struct Cli(pub(super) OnPath);

impl Installation for Cli {
    fn program(&self) -> Option<Utf8PathBuf> {
        self.0.program()
    }

    fn version(&self, program: &Utf8Path) -> Result<String, Problem> {
        let target = program.canonicalize_utf8().unwrap_or_default();
        let folder = target.ancestors().nth(2);
        match PACKAGES.into_iter().find(|package| folder.is_some_and(|folder| folder.ends_with(package))) {
            Some(package) => self.0.clone().in_npm_package(package).version(program),
            None => self.0.version(program),
        }
    }
}
