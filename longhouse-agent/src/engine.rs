//! Which build of Longhouse is installed, and which one is running.

use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::process::Stdio;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::{SignedDuration, Timestamp};
use longhouse_control::{Liveness, ProcessIdentity};
use longhouse_core::Environment;
use serde::{Deserialize, Serialize};

use crate::Machine;

pub(crate) const PROGRAM: &str = "longhouse";
const FILE_NAME: &str = "engine.json";
const FRESH_FOR: SignedDuration = SignedDuration::from_secs(120);
const VERSION_PATIENCE: Duration = Duration::from_secs(10);

/// One build of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Build {
    /// Its version.
    pub version: String,
    /// The commit that it was built from, if it was built in a checkout.
    pub commit: Option<String>,
}

impl Build {
    /// A build of this version, from this commit.
    pub fn new(version: &str, commit: Option<&str>) -> Self {
        Self { version: version.to_owned(), commit: commit.map(str::to_owned) }
    }

    /// This library's version, with no commit.
    pub(crate) fn of_library() -> Self {
        Self::new(env!("CARGO_PKG_VERSION"), None)
    }

    /// Reads what `longhouse --version` prints.
    fn parse(printed: &str) -> Option<Self> {
        let mut words = printed.strip_prefix(PROGRAM)?.split_whitespace();
        let version = words.next().filter(|word| word.starts_with(|first: char| first.is_ascii_digit()))?.to_owned();
        Some(Self { version, commit: words.next().map(|word| word.trim_matches(['(', ')']).to_owned()) })
    }

    async fn of_program(program: &Utf8Path) -> Option<Self> {
        let mut command = tokio::process::Command::new(program);
        command.arg("--version").stdin(Stdio::null()).kill_on_drop(true);
        let output = tokio::time::timeout(VERSION_PATIENCE, command.output()).await.ok()?.ok()?;
        Self::parse(&String::from_utf8(output.stdout).ok()?)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.version)?;
        self.commit.iter().try_for_each(|commit| write!(f, " ({commit})"))
    }
}

/// What a watcher says of itself, again and again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    pub(crate) build: Build,
    pub(crate) process: ProcessIdentity,
    /// The `longhouse` program that it was started as. An embedding program leaves it out.
    program: Option<Utf8PathBuf>,
    at: Timestamp,
}

impl Heartbeat {
    /// Says that this process is the machine's watcher.
    pub(crate) fn write(machine: &Machine) -> io::Result<()> {
        let (process, at) = (ProcessIdentity::of(std::process::id())?, Timestamp::now());
        let beat = Self { build: machine.build().clone(), process, program: machine.engine().map(Into::into), at };
        write_state(machine, FILE_NAME, &beat)
    }

    pub(crate) fn read(machine: &Machine) -> Option<Self> {
        serde_json::from_slice(&fs::read(machine.data_folder().join(FILE_NAME)).ok()?).ok()
    }

    /// Whether its very process is alive, and has spoken lately.
    pub(crate) fn is_current(&self, now: Timestamp) -> bool {
        self.process.liveness() == Liveness::Alive && now.duration_since(self.at).abs() < FRESH_FOR
    }
}

/// The build that a restart would run: the program that a live watcher was started as, or else the
/// one on `PATH`, or else this one.
pub(crate) async fn installed(machine: &Machine, watcher: Option<&Heartbeat>) -> Option<Build> {
    let on_path = on_path(PROGRAM, machine.environment());
    let program = watcher.and_then(|beat| beat.program.as_deref()).or(on_path.as_deref()).or(machine.engine())?;
    Build::of_program(program).await
}

/// Where a program is, given by its name or its absolute path.
pub(crate) fn on_path(program: &str, environment: &Environment) -> Option<Utf8PathBuf> {
    let folders = environment.variable("PATH").unwrap_or_default().split(':');
    folders.map(|folder| Utf8Path::new(folder).join(program)).find(|path| path.is_absolute() && path.is_file())
}

/// Replaces a small private file in the data folder, so that a reader sees all of the old one or the new.
pub(crate) fn write_state(machine: &Machine, name: &str, value: &impl Serialize) -> io::Result<()> {
    let folder = machine.data_folder();
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    draft.write_all(&serde_json::to_vec(value)?)?;
    draft.persist(folder.join(name)).map(drop).map_err(|failure| failure.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_is_read_back_from_how_it_prints() {
        for commit in [None, Some("3f2d99c".to_owned())] {
            let build = Build { version: "1.2.3".into(), commit };
            assert_eq!(Build::parse(&format!("longhouse {build}\n")), Some(build));
        }
        assert_eq!(Build::parse("longhouse: not found"), None);
    }
}
