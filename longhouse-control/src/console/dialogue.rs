//! A turn of a CLI that has to be spoken to. A helper process stands between it and the monitor: it takes the
//! prompt as any CLI would, and prints each [`TurnUpdate`] as a line of JSON.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use longhouse_core::{Environment, Registry};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::timeout;

use super::files::TurnFolder;
use super::provider::console_of;
use super::{TurnContext, TurnUpdate};
use crate::exit_status::exit_code;
use crate::{Error, ProcessIdentity, Result, driver, process};

/// How long a CLI has to write its files and exit, once its input is closed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

/// How long its output is still read after its exit. A child of its own may hold that open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// What [`Console::converse`](super::Console::converse) works with.
#[non_exhaustive]
pub struct Dialogue {
    /// The prompt.
    pub prompt: String,
    /// The CLI's input.
    pub stdin: ChildStdin,
    /// The CLI's output.
    pub stdout: ChildStdout,
    /// The link to those who follow the turn.
    pub monitor: MonitorLink,
}

/// Takes a dialogue's updates, and says when the turn is to stop.
pub struct MonitorLink {
    interrupts: Signal,
}

impl MonitorLink {
    /// Passes an update on.
    pub fn report(&self, update: &TurnUpdate) {
        // If it is lost, the turn fails for lack of a verdict.
        if let Ok(line) = serde_json::to_string(update) {
            writeln!(io::stdout(), "{line}").ok();
        }
    }

    /// Waits until the turn is to be interrupted. Safe to cancel.
    pub async fn interrupted(&mut self) {
        self.interrupts.recv().await;
    }
}

/// Holds the dialogue of the turn in `folder`, and returns the CLI's exit status.
pub(crate) fn run(registry: &Registry, environment: &Environment, folder: &str) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(converse(registry, environment, &TurnFolder { path: folder.into() }))
}

async fn converse(registry: &Registry, environment: &Environment, folder: &TurnFolder) -> Result<ExitCode> {
    let monitor = MonitorLink { interrupts: signal(SignalKind::interrupt())? };
    let claim = folder.claim()?.ok_or_else(|| Error::Failed(format!("{} holds no claim", folder.path)))?;
    let driver = driver::find(registry, &claim.spec.provider)?;
    let console = console_of(&*driver)?;
    let turn = TurnContext { spec: &claim.spec, environment, folder };
    let prompt = io::read_to_string(io::stdin())?;

    // The CLI stays in this process's group, so the monitor ends it whatever becomes of this process.
    let program = console.invocation(&turn)?.program;
    let mut child = program.on_pipes().spawn().map_err(program.cannot_start())?;
    let identity = child.id().and_then(|pid| ProcessIdentity::of(pid).ok());
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (stdin, stdout) = pipes.ok_or("it has no pipes").map_err(program.cannot_start())?;

    let mut processes = Vec::new();
    let mut dialogue = console.converse(&turn, Dialogue { prompt, stdin, stdout, monitor });
    tokio::select! {
        // A tool may have a process group of its own, and outlive the CLI.
        () = &mut dialogue => processes.extend(identity.iter().flat_map(ProcessIdentity::descendants)),
        _ = child.wait() => drop(timeout(DRAIN_TIMEOUT, &mut dialogue).await),
    }
    drop(dialogue);
    let status = timeout(EXIT_TIMEOUT, child.wait()).await.ok().and_then(Result::ok);
    processes.extend(identity);
    process::end_all(&processes).await;
    Ok(status.and_then(exit_code).and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
}
