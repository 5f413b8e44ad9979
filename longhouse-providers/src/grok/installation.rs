//! Finds Grok's CLI and its version.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Installation, Problem};
use serde::Deserialize;

use crate::common::installation::OnPath;
use crate::common::process;

pub(super) struct Cli {
    on_path: OnPath,
    /// The program that npm's launcher runs, once it has unpacked it.
    unpacked: Utf8PathBuf,
}

impl Cli {
    pub(super) fn new(root: &Utf8Path, environment: &Environment) -> Self {
        Self { on_path: OnPath::new("grok", environment), unpacked: root.join("bin/grok") }
    }
}

impl Installation for Cli {
    fn program(&self) -> Option<Utf8PathBuf> {
        self.on_path.program()
    }

    /// npm's launcher is not run. In an empty home it would first unpack 160 MB, which takes seconds.
    fn version(&self, program: &Utf8Path) -> Result<String, Problem> {
        match npm_version(program) {
            Some(_) if process::is_program(&self.unpacked) => self.on_path.version(&self.unpacked),
            Some(version) => Ok(version),
            None => self.on_path.version(program),
        }
    }
}

/// The version of the npm package whose launcher this is.
fn npm_version(program: &Utf8Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: String,
    }
    let manifest = program.canonicalize_utf8().ok()?.ancestors().nth(2)?.join("package.json");
    let package: Package = serde_json::from_slice(&std::fs::read(manifest).ok()?).ok()?;
    (package.name == "@xai-official/grok").then_some(package.version)
}
