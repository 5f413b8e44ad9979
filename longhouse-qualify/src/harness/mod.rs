//! A world with `longhouse` in it, used as a person or a script would use it.

mod host;
mod prompts;
mod session;
mod terminal;

use std::io::{Seek, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use longhouse_core::ErrorCode;
use longhouse_core::control::{Action, Capability, Mode, Support};
use serde::Serialize;
use serde_json::Value;

pub use self::host::Host;
pub(crate) use self::prompts::HeldTurn;
pub use self::prompts::Prompt;
pub(crate) use self::session::Sessions;
pub(crate) use self::terminal::TestTerminal;
use crate::{World, WorldError};

pub(crate) const REFUSED: i32 = 3;
const TIMED_OUT: i32 = 4;
/// The refusals that a slow machine can cause by itself.
const LATE_CODES: [ErrorCode; 4] =
    [ErrorCode::NotConnected, ErrorCode::PhaseUnknown, ErrorCode::StaleFacts, ErrorCode::Starting];
const FIRST_POLL: Duration = Duration::from_millis(20);
const LAST_POLL: Duration = Duration::from_millis(400);

/// Why a check did not pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CheckError {
    /// The CLI ran, and did not do what is claimed.
    Failed(String),
    /// Something hung or broke down, so nothing was learned.
    Infrastructure(String),
    /// What the check needs could not be arranged.
    Blocked(String),
}

/// The result of a check, or of one of its steps.
pub type CheckResult<T = ()> = Result<T, CheckError>;

impl CheckError {
    pub(crate) fn reason(&self) -> &str {
        let (Self::Failed(reason) | Self::Infrastructure(reason) | Self::Blocked(reason)) = self;
        reason
    }

    /// For a step that only prepares a check, whose failure says nothing of the action under test.
    #[must_use]
    pub fn in_preparation(self) -> Self {
        Self::Blocked(self.reason().to_owned())
    }
}

impl From<WorldError> for CheckError {
    fn from(error: WorldError) -> Self {
        Self::Infrastructure(error.to_string())
    }
}

impl From<std::io::Error> for CheckError {
    fn from(error: std::io::Error) -> Self {
        Self::Infrastructure(error.to_string())
    }
}

/// Fails the check unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! ensure {
    ($holds:expr, $($reason:tt)+) => {
        if !$holds {
            return Err($crate::background::CheckError::Failed(format!($($reason)+)));
        }
    };
}
pub(crate) use crate::ensure;

/// One `longhouse` command, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct CommandOutput {
    args: Vec<String>,
    pub(crate) code: Option<i32>,
    pub(crate) json: Value,
    pub(crate) stderr: String,
}

impl CommandOutput {
    /// What it printed, if it succeeded.
    pub(crate) fn succeeded(self) -> CheckResult<Value> {
        self.require_in_time()?;
        ensure!(self.code == Some(0), "{self}");
        Ok(self.json)
    }

    /// A command that ran out of time, or that lacked fresh facts, shows only that something was slow.
    fn require_in_time(&self) -> CheckResult {
        let refusal = serde_json::from_value(self.json["error"]["code"].clone());
        let is_late = self.code == Some(TIMED_OUT) || refusal.is_ok_and(|code| LATE_CODES.contains(&code));
        if is_late { Err(CheckError::Infrastructure(self.to_string())) } else { Ok(()) }
    }

    pub(crate) fn was_refused(&self) -> CheckResult {
        if self.code != Some(REFUSED) {
            self.require_in_time()?;
        }
        ensure!(self.code == Some(REFUSED) && !self.stderr.trim().is_empty(), "no refusal with a reason: {self}");
        Ok(())
    }
}

impl std::fmt::Display for CommandOutput {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let command = self.args.first().map_or("", String::as_str);
        let said = self.stderr.trim();
        let said = if said.is_empty() { &self.json.to_string() } else { said };
        match self.code {
            Some(code) => write!(f, "`longhouse {command}` exited with {code}: {said}"),
            None => write!(f, "`longhouse {command}` was killed: {said}"),
        }
    }
}

/// What all the scenarios of one qualification share.
#[derive(Clone, Copy)]
pub(crate) struct HarnessOptions<'a> {
    pub(crate) longhouse: &'a Utf8Path,
    pub(crate) capability: &'a dyn Capability,
    /// False when the CLI talks to a real model.
    pub(crate) scripted: bool,
    pub(crate) timeout: Duration,
    pub(crate) stop: &'a AtomicBool,
}

/// A world with `longhouse` in it, and the evidence of the checks that have run there.
pub struct Harness<'a> {
    pub(crate) options: HarnessOptions<'a>,
    pub(crate) sessions: Sessions,
    pub(crate) world: World,
    prompts: prompts::Prompts,
    log: Mutex<Vec<CommandOutput>>,
    /// The name and content of each file of evidence that a check has added.
    pub(crate) evidence: Vec<(String, Vec<u8>)>,
}

pub(crate) fn supports(capability: &dyn Capability, action: Action) -> bool {
    let mode = if action == Action::Console { Mode::Console } else { Mode::Helm };
    matches!(capability.support(mode, action), Support::Yes { .. })
}

impl<'a> Harness<'a> {
    pub(crate) fn new(options: HarnessOptions<'a>, world: World) -> Self {
        Self {
            options,
            world,
            sessions: Sessions::default(),
            prompts: Default::default(),
            log: Mutex::default(),
            evidence: Vec::new(),
        }
    }

    /// The world that the checks run in.
    pub fn world(&self) -> &World {
        &self.world
    }

    pub(crate) fn supports(&self, action: Action) -> bool {
        supports(self.options.capability, action)
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(self.options.longhouse);
        command.args(args);
        command
    }

    /// Runs `longhouse --json` to its end.
    pub(crate) fn run(&self, args: &[&str]) -> CheckResult<CommandOutput> {
        self.run_with_input(args, "")
    }

    /// The same, with `input` on its standard input.
    pub(crate) fn run_with_input(&self, args: &[&str], input: &str) -> CheckResult<CommandOutput> {
        self.require_not_stopped()?;
        let mut stdin = tempfile::tempfile_in(self.world.home())?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut command = self.command(&["--json"]);
        command.args(args).stdin(stdin);
        let finished = self.world.run(command)?;
        let output = CommandOutput {
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
            code: finished.status.code(),
            json: serde_json::from_str(&finished.stdout).unwrap_or_default(),
            stderr: finished.stderr,
        };
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        // Repeated polls and whole transcripts are left out, to keep the evidence short.
        if log.last() != Some(&output) && args.first() != Some(&"show") {
            log.push(output.clone());
        }
        Ok(output)
    }

    /// Runs one command twice at once.
    pub(crate) fn run_twice_at_once(&self, args: &[&str]) -> CheckResult<[CommandOutput; 2]> {
        thread::scope(|scope| {
            let other = scope.spawn(|| self.run(args));
            let first = self.run(args);
            Ok([first?, other.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause))?])
        })
    }

    /// Polls until `look` finds something. A timeout is an infrastructure error, since the machine may be slow.
    pub fn until<T>(&self, awaited: &str, mut look: impl FnMut() -> CheckResult<Option<T>>) -> CheckResult<T> {
        let started = Instant::now();
        let mut pause = FIRST_POLL;
        loop {
            self.require_not_stopped()?;
            let is_last = started.elapsed() > self.options.timeout;
            if let Some(found) = look()? {
                return Ok(found);
            }
            if is_last {
                return Err(CheckError::Infrastructure(format!(
                    "waited {:?} in vain for {awaited}",
                    self.options.timeout
                )));
            }
            thread::sleep(pause);
            pause = LAST_POLL.min(pause * 3 / 2);
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.options.stop.load(Ordering::Relaxed)
    }

    fn require_not_stopped(&self) -> CheckResult {
        if self.is_stopped() { Err(CheckError::Blocked("stopped".into())) } else { Ok(()) }
    }

    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.world.workspace().join(name).exists()
    }

    /// Every command so far, one on each line.
    pub(crate) fn commands(&self) -> Vec<u8> {
        json_lines(self.log.lock().unwrap_or_else(PoisonError::into_inner).iter())
    }
}

pub(crate) fn json_lines(items: impl IntoIterator<Item = impl Serialize>) -> Vec<u8> {
    items.into_iter().flat_map(|item| format!("{}\n", serde_json::json!(item)).into_bytes()).collect()
}

/// The items of a JSON array. Any other value has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a JSON string. Any other value has none.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
