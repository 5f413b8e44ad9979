//! A disposable home and workspace for one provider CLI.

mod account;
mod builder;
mod config;
mod processes;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

pub use account::AccountConfig;
pub use builder::{WorldBuilder, pinned_clis};
use camino::{Utf8Path, Utf8PathBuf};
pub use config::{CliConfig, McpServerEntry, Permissions, WorldSetup};
use longhouse_core::Environment;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::Profile;
use crate::model::Model;

const POLL: Duration = Duration::from_millis(10);

/// A throwaway home, a git workspace, a scripted model, and a CLI that is set up for all three.
///
/// Dropping it ends every process that was started in it, and removes its files.
///
/// It is not a sandbox. The CLI gets none of the user's variables or settings, and its proxy
/// variables name a port that refuses everything, but it runs with the user's rights.
pub struct World {
    profile: Box<dyn Profile>,
    program: Utf8PathBuf,
    home: Utf8PathBuf,
    workspace: Utf8PathBuf,
    variables: BTreeMap<String, String>,
    permissions: Permissions,
    timeout: Duration,
    model: Model,
    root: TempDir,
}

/// A command that ran to its end.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// How it exited.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

/// Why a world could not be made, used or cleared away.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages name the fields")]
pub enum WorldError {
    /// A program that is needed is absent.
    #[error("there is no program `{program}` in {place}; install it there")]
    NotInstalled { program: String, place: String },
    /// A command did not finish, and was killed.
    #[error("`{program}` was still running after {timeout:?}; its errors were {stderr:?}")]
    Hung { program: String, timeout: Duration, stderr: String },
    /// Processes outlived being killed.
    #[error("the processes {pids:?} could not be ended")]
    Survivors { pids: Vec<i32> },
    /// The system refused something.
    #[error("cannot {doing}: {source}")]
    Io { doing: String, source: io::Error },
}

fn cannot(doing: impl Into<String>) -> impl FnOnce(io::Error) -> WorldError {
    |source| WorldError::Io { doing: doing.into(), source }
}

impl World {
    /// Begins a world for the CLI of `profile`, which is looked for in the folder `clis` alone.
    pub fn builder(profile: impl Profile + 'static, clis: impl Into<Utf8PathBuf>) -> WorldBuilder {
        WorldBuilder::new(Box::new(profile), clis.into())
    }

    /// The provider's profile.
    pub fn profile(&self) -> &dyn Profile {
        &*self.profile
    }

    /// The CLI's absolute path.
    pub fn program(&self) -> &Utf8Path {
        &self.program
    }

    /// The CLI's arguments with which a detached launch has this world's permissions.
    pub fn launch_arguments(&self) -> &'static [&'static str] {
        match self.permissions {
            Permissions::Allowed => self.profile.allowing_arguments(),
            Permissions::Asked => &[],
        }
    }

    /// The home folder.
    pub fn home(&self) -> &Utf8Path {
        &self.home
    }

    /// A git repository with one commit, which the CLI trusts.
    pub fn workspace(&self) -> &Utf8Path {
        &self.workspace
    }

    /// The model that the CLI talks to.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The whole environment. A process that is started with it belongs to this world.
    pub fn variables(&self) -> &BTreeMap<String, String> {
        &self.variables
    }

    /// The same, for finding what the provider wrote.
    pub fn environment(&self) -> Environment {
        let mut environment = Environment::new(&self.home);
        for (name, value) in &self.variables {
            environment = environment.with(name, value);
        }
        environment
    }

    /// A command that runs in the workspace, with this world's environment alone and no input.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(&self.workspace).stdin(Stdio::null());
        command
    }

    /// The [`command`](Self::command) for the provider's CLI.
    pub fn cli(&self) -> Command {
        self.command(&self.program)
    }

    /// The command that has the CLI run `prompt` as one turn.
    pub fn one_shot(&self, prompt: &str) -> Command {
        let mut command = self.cli();
        command.args(self.profile.one_shot(prompt));
        command
    }

    /// Runs a command to its end, or kills it at the timeout.
    pub fn run(&self, mut command: Command) -> Result<Finished, WorldError> {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut run = || {
            // Files, because a daemon that the command leaves behind would keep a pipe open.
            let stdout = tempfile::tempfile_in(&self.root)?;
            let stderr = tempfile::tempfile_in(&self.root)?;
            let mut child = command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
            let started = Instant::now();
            while child.try_wait()?.is_none() && started.elapsed() < self.timeout {
                thread::sleep(POLL);
            }
            let status = child.try_wait()?;
            if status.is_none() {
                child.kill()?;
                child.wait()?;
            }
            Ok((status, text_of(stdout)?, text_of(stderr)?))
        };
        match run().map_err(cannot(format!("run `{program}`")))? {
            (Some(status), stdout, stderr) => Ok(Finished { status, stdout, stderr }),
            (None, _, stderr) => Err(WorldError::Hung { program, timeout: self.timeout, stderr }),
        }
    }

    /// The ids of this world's live processes: those that were started with its `HOME` or its
    /// `LONGHOUSE_WORLD`, and their descendants.
    pub fn processes(&self) -> Result<Vec<i32>, WorldError> {
        Ok(self.live_processes()?.iter().map(processes::WorldProcess::pid).collect())
    }

    /// These processes of this world, and all that descend from them.
    pub(crate) fn descendants(&self, pids: &[i32]) -> Result<Vec<i32>, WorldError> {
        let tree = processes::with_descendants(self.live_processes()?, |process| pids.contains(&process.pid()));
        Ok(tree.iter().map(processes::WorldProcess::pid).collect())
    }

    /// Signals those of `pids` that are live processes of this world, and returns how many are.
    pub(crate) fn signal(&self, pids: &[i32], signal: Signal) -> Result<usize, WorldError> {
        let mut chosen = self.live_processes()?;
        chosen.retain(|process| pids.contains(&process.pid()));
        for process in chosen.iter() {
            process.signal(signal);
        }
        Ok(chosen.len())
    }

    /// Ends this world's processes and removes its files, as dropping it does, but reports failure.
    /// Returns how many processes had to be ended.
    pub fn close(self) -> Result<usize, WorldError> {
        let ended = self.end_processes()?;
        std::fs::remove_dir_all(&self.root).map_err(cannot(format!("remove {}", self.root.path().display())))?;
        Ok(ended)
    }

    fn live_processes(&self) -> Result<Vec<processes::WorldProcess>, WorldError> {
        // A CLI may hand its children only a few well-known variables, or give them another home.
        let marks = ["HOME", builder::MARK].map(|name| format!("{name}={}", self.home));
        processes::find(&marks).map_err(cannot("list processes"))
    }

    fn end_processes(&self) -> Result<usize, WorldError> {
        let started = Instant::now();
        let mut ended = std::collections::BTreeSet::new();
        // Repeat until none is found, since one may fork between the listing and the signal.
        loop {
            let alive = self.live_processes()?;
            let pids: Vec<_> = alive.iter().map(processes::WorldProcess::pid).collect();
            if pids.is_empty() {
                return Ok(ended.len());
            }
            if started.elapsed() > Duration::from_secs(30) {
                return Err(WorldError::Survivors { pids });
            }
            for process in alive.iter() {
                process.signal(Signal::KILL);
            }
            ended.extend(pids);
            thread::sleep(POLL);
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.end_processes();
    }
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
