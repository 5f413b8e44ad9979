//! Finding a provider's CLI, and asking it short questions.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ErrorCode, Stamp};
use tokio::io::AsyncReadExt;

use super::{Pipes, Program, Run};
use crate::store::{self, Durability};
use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

impl Run {
    /// The first executable of this name on the `PATH`. Relative entries are skipped, so that a
    /// project cannot supply the program.
    pub fn find_program(&self, name: &str) -> Result<Utf8PathBuf> {
        let folders = self.environment().variable("PATH").unwrap_or_default().split(':').map(Utf8Path::new);
        let runs =
            |path: &Utf8PathBuf| path.metadata().is_ok_and(|f| f.is_file() && f.permissions().mode() & 0o111 != 0);
        let found = folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)).find(runs);
        found.ok_or_else(|| Error::Failed(format!("`{name}` is not on the PATH; install it, or add its folder")))
    }

    /// Runs a program to its end, within 30 seconds, and returns its exit status and what it printed.
    pub async fn output(&self, program: Program) -> Result<(i32, String)> {
        let Pipes { process, stdin, stdout } = self.spawn(&program.auxiliary())?;
        drop(stdin);
        let finish = async {
            let mut printed = Vec::new();
            stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut printed).await?;
            Ok((process.exited().await, String::from_utf8_lossy(&printed).into_owned()))
        };
        if let Ok(finished) = tokio::time::timeout(TIMEOUT, finish).await {
            return finished;
        }
        process.end().await;
        Err(Error::TimedOut(format!("{} did not answer within {TIMEOUT:?}", self.spec().provider)))
    }

    /// Refuses a program whose `--version` is below `oldest`. A pass is remembered until the file
    /// changes, so that most launches do not wait for it.
    pub async fn require_version(&self, path: &Utf8Path, oldest: [u32; 3]) -> Result<()> {
        let versions = self.spec().store.versions();
        let cache_file = versions.join(store::digest(path.as_str()));
        let passed = (Stamp::from(&path.metadata().map_err(Error::of(path))?), oldest);
        if store::read_json(&cache_file).ok().flatten() == Some(passed) {
            return Ok(());
        }
        let (code, printed) = self.output(Program::new(path).args(["--version"])).await?;
        let Some(version) = first_version(&printed).filter(|_| code == 0) else {
            return Err(Error::Failed(format!("`{path} --version` gave no version (status {code}); reinstall it")));
        };
        if version < oldest {
            let [found, oldest] = [version, oldest].map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"));
            let reason = format!("{path} is version {found}; update it to {oldest} or later");
            return Err(Error::refused(ErrorCode::ProviderIncompatible, reason));
        }
        store::make_folder(&versions)?;
        store::write_json(&cache_file, &passed, Durability::Cached)
    }
}

fn first_version(text: &str) -> Option<[u32; 3]> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
        let mut numbers = word.split('.').map(|number| number.parse().ok());
        Some([numbers.next()??, numbers.next()??, numbers.next()??])
    })
}
