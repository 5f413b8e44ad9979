//! Finds Grok's CLI and its version.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Installation, Problem};

use crate::common::installation::OnPath;
use crate::common::process;

const PACKAGE: &str = "@xai-official/grok";

pub(super) struct Cli {
    on_path: OnPath,
    /// The program that npm's launcher runs, once it has unpacked it.
    unpacked: Utf8PathBuf,
}

impl Cli {
    pub(super) fn new(root: &Utf8Path, environment: &Environment) -> Self {
        Self { on_path: OnPath::new("grok", environment).in_npm_package(PACKAGE), unpacked: root.join("bin/grok") }
    }
}

impl Installation for Cli {
    fn program(&self) -> Option<Utf8PathBuf> {
        self.on_path.program()
    }

    /// npm's launcher is not run. In an empty home it would first unpack 160 MB, which takes seconds.
    fn version(&self, program: &Utf8Path) -> Result<String, Problem> {
        let is_launcher =
            program.canonicalize_utf8().is_ok_and(|path| path.ancestors().any(|up| up.ends_with(PACKAGE)));
        self.on_path.version(if is_launcher && process::is_program(&self.unpacked) { &self.unpacked } else { program })
    }
}
