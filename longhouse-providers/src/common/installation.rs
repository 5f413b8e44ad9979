//! Finding a provider's CLI, and asking for its version.

use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Installation, Problem};
use serde::Deserialize;

use super::process;

/// Some CLIs take over a second to print their version on an idle machine, and all are run at once.
const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// The [`Installation`] of a CLI that is found by name on `PATH`, and answers `--version`.
#[derive(Clone)]
pub struct OnPath {
    name: &'static str,
    search_path: String,
    npm_package: Option<&'static str>,
}

impl OnPath {
    /// Looks for the program `name` on the `PATH` of `environment`, not on this process's.
    pub fn new(name: &'static str, environment: &Environment) -> Self {
        Self { name, search_path: environment.variable("PATH").unwrap_or_default().to_owned(), npm_package: None }
    }

    /// Where the program is a link into this npm package, reads the version there instead of running it.
    /// That suits a CLI which is slow to start.
    #[must_use]
    pub fn in_npm_package(self, package: &'static str) -> Self {
        Self { npm_package: Some(package), ..self }
    }

    fn package_version(&self, program: &Utf8Path) -> Option<String> {
        #[derive(Deserialize)]
        struct Manifest {
            version: String,
        }
        let package = self.npm_package?;
        let script = program.canonicalize_utf8().ok()?;
        let folder = script.ancestors().skip(1).find(|folder| folder.ends_with(package))?;
        let manifest: Manifest = serde_json::from_slice(&fs::read(folder.join("package.json")).ok()?).ok()?;
        version_in(&manifest.version).map(str::to_owned)
    }

    /// Some CLIs make their folders even for `--version`, so it runs in an empty home.
    fn run_version(&self, program: &Utf8Path) -> io::Result<String> {
        let home = tempfile::tempdir()?;
        let mut command = Command::new(program);
        command.arg("--version").current_dir(&home).env_clear().env("PATH", &self.search_path);
        command.env("HOME", home.path()).env("TMPDIR", home.path());
        process::output(&mut command, VERSION_TIMEOUT)
    }
}

impl Installation for OnPath {
    fn program(&self) -> Option<Utf8PathBuf> {
        process::find(self.name, &self.search_path)
    }

    fn version(&self, program: &Utf8Path) -> Result<String, Problem> {
        if let Some(version) = self.package_version(program) {
            return Ok(version);
        }
        let printed =
            self.run_version(program).map_err(|error| Problem::new(program, format!("`--version` {error}")))?;
        version_in(&printed).map(str::to_owned).ok_or_else(|| Problem::new(program, "`--version` printed no version"))
    }
}

/// The first word that starts with two numbers and a dot between them.
fn version_in(printed: &str) -> Option<&str> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let words = printed.split(|character: char| !character.is_ascii_alphanumeric() && !".-+".contains(character));
    words.map(|word| word.strip_prefix('v').unwrap_or(word).trim_end_matches('.')).find(|word| {
        let parts = word.split_once('.');
        word.len() <= 64 && parts.is_some_and(|(major, rest)| is_number(major) && rest.get(..1).is_some_and(is_number))
    })
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn the_version_is_picked_from_the_words_around_it() {
        assert_eq!(version_in("2.1.358 (Some Code)\n"), Some("2.1.358"));
        assert_eq!(version_in("some-cli 0.177.3-alpha.2\n"), Some("0.177.3-alpha.2"));
        assert_eq!(version_in("some/v18.2.3"), Some("18.2.3"));
        assert_eq!(version_in("Step 1. Sign in."), None);
    }
}
