//! Starting a provider's processes. Each leads a process group of its own, which ends with it.

use std::process::Stdio;

use camino::Utf8PathBuf;
use longhouse_core::control::End;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;

use super::Run;
use crate::exit_status::exit_code;
use crate::helper::RUN_VARIABLE;
use crate::store::{self, LOG};
use crate::{Error, Liveness, ProcessIdentity, Result, Size, Terminal, logging, process, terminal};

/// A program to start.
#[derive(Clone)]
pub struct Program {
    pub(crate) path: Utf8PathBuf,
    pub(crate) args: Vec<String>,
    pub(crate) set: Vec<(String, String)>,
    pub(crate) unset: Vec<String>,
    ends_run: bool,
}

impl Program {
    /// The program at `path`. The run ends when it does.
    pub fn new(path: impl Into<Utf8PathBuf>) -> Self {
        Self { path: path.into(), args: Vec::new(), set: Vec::new(), unset: Vec::new(), ends_run: true }
    }

    /// Adds arguments. Other users can read them, so they must hold no secret.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.set.push((name.into(), value.into()));
        self
    }

    /// Withholds inherited variables.
    #[must_use]
    pub fn without_env(mut self, names: &[&str]) -> Self {
        self.unset.extend(names.iter().map(|name| (*name).to_owned()));
        self
    }

    /// Lets the run go on after it exits, as when it is only the UI of a server.
    #[must_use]
    pub fn auxiliary(self) -> Self {
        Self { ends_run: false, ..self }
    }

    /// The command, with pipes for its standard input and output.
    pub(crate) fn on_pipes(&self) -> Command {
        let mut command = Command::new(&self.path);
        for name in &self.unset {
            command.env_remove(name);
        }
        command.args(&self.args).envs(self.set.iter().cloned()).stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    pub(crate) fn cannot_start<E: std::fmt::Display>(&self) -> impl FnOnce(E) -> Error {
        Error::of(format!("{} cannot be started", self.path))
    }
}

/// A process that a [`Run`] started.
#[derive(Clone, Debug)]
pub struct ChildProcess {
    identity: ProcessIdentity,
    exit: watch::Receiver<Option<i32>>,
}

impl ChildProcess {
    /// Its verified identity.
    pub fn identity(&self) -> &ProcessIdentity {
        &self.identity
    }

    /// Waits for its exit status, as a shell gives it.
    pub async fn exited(&self) -> i32 {
        self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(1)
    }

    /// Ends it and its group.
    pub async fn end(&self) {
        process::end_all(std::slice::from_ref(&self.identity)).await;
    }
}

/// A process with its standard input and output. Its errors go to the run's log.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pipes {
    /// The process.
    pub process: ChildProcess,
    /// Its input. Dropping this closes it.
    pub stdin: ChildStdin,
    /// Its output. Keep reading it, or the process will block.
    pub stdout: ChildStdout,
}

impl Run {
    /// Starts a program on pipes.
    pub fn spawn(&self, program: &Program) -> Result<Pipes> {
        let mut command = program.on_pipes();
        command.env(RUN_VARIABLE, self.folder()).stderr(store::open_for_append(&self.folder().join(LOG))?);
        let mut child = command.current_dir(self.cwd()).process_group(0).spawn().map_err(program.cannot_start())?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let process = self.adopt(child, program)?;
        let (stdin, stdout) = pipes.ok_or("it has no pipes").map_err(program.cannot_start())?;
        Ok(Pipes { process, stdin, stdout })
    }

    /// Starts a program on a pseudo-terminal. From then on it is what people attach to.
    pub fn spawn_terminal(&self, program: &Program) -> Result<Terminal> {
        let expected_size = self.state().expected_size.take();
        let size = expected_size.unwrap_or(Size::DEFAULT);
        let (pty, pts) = pty_process::open().map_err(Error::of("a pseudo-terminal cannot be opened"))?;
        terminal::set_size(&pty, size)?;

        let term = self.environment().variable("TERM").filter(|term| *term != "dumb").unwrap_or("xterm-256color");
        let command = pty_process::Command::new(&program.path).args(&program.args).current_dir(self.cwd());
        let command = program.unset.iter().fold(command, pty_process::Command::env_remove);
        let command = command.env("TERM", term).envs(program.set.iter().cloned()).env(RUN_VARIABLE, self.folder());
        let child = command.spawn(pts).map_err(program.cannot_start())?;
        let terminal = Terminal::start(pty, self.adopt(child, program)?, size, expected_size.is_some())?;
        self.state().terminal = Some(terminal.clone());
        Ok(terminal)
    }

    /// Has all that now descends from `process` ended with the run, even if it has left that process's group.
    pub fn adopt_descendants(&self, process: &ChildProcess) {
        if process.identity.liveness() == Liveness::Alive {
            let descendants = process.identity.descendants();
            self.state().processes.extend(descendants);
        }
    }

    fn adopt(&self, mut child: Child, program: &Program) -> Result<ChildProcess> {
        let Some(identity) = child.id().and_then(|pid| ProcessIdentity::of(pid).ok()) else {
            // It is not yet reaped, so its id is still its own.
            child.start_kill()?;
            return Err(program.cannot_start()("its process cannot be identified"));
        };
        tracing::debug!(pid = identity.pid, program = %program.path, "process started");
        let mut state = self.state();
        state.processes.push(identity.clone());
        if program.ends_run {
            state.executable.get_or_insert_with(|| program.path.clone());
        }
        drop(state);
        let (sender, exit) = watch::channel(None);
        tokio::spawn(self.clone().reap(child, identity.clone(), program.ends_run, sender));
        self.save_processes()?;
        Ok(ChildProcess { identity, exit })
    }

    async fn reap(self, mut child: Child, identity: ProcessIdentity, ends_run: bool, exit: watch::Sender<Option<i32>>) {
        let status = child.wait().await.ok();
        let code = status.and_then(exit_code).unwrap_or(1);
        tracing::debug!(pid = identity.pid, code, "process exited");
        // A launcher that was killed leaves the real program behind in its group.
        let survivors = identity.group();
        self.state().processes.extend(survivors.iter().cloned());
        exit.send_replace(Some(code));
        if ends_run {
            return self.end(End::Exited { code });
        }
        if process::end_all(&survivors).await {
            self.state().processes.retain(|process| *process != identity && !survivors.contains(process));
            self.save_processes().unwrap_or_else(logging::warn);
        }
        self.changed();
    }
}
