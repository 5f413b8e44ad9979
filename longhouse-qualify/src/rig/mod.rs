//! A world with `longhouse` in it, used as a person or a script would use it.

mod host;
mod session;
mod terminal;
mod witness;

use std::io::{Seek, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use longhouse_core::control::{Action, Capability, Mode, Support};
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::host::Host;
pub(crate) use self::session::Sessions;
pub(crate) use self::terminal::Terminal;
pub(crate) use self::witness::{Busy, Prompt};
use crate::{World, WorldError};

pub(crate) const REFUSED: i32 = 3;
const TIMED_OUT: i32 = 4;
/// The refusals that a slow machine can cause by itself.
const LATE_CODES: [&str; 4] = ["not_connected", "phase_unknown", "stale_facts", "starting"];
const FIRST_POLL: Duration = Duration::from_millis(20);
const LAST_POLL: Duration = Duration::from_millis(400);

/// Why a check did not pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    /// The CLI ran, and did not do what is claimed.
    Broken(String),
    /// Something hung or broke down, so nothing was learned.
    Breakdown(String),
    /// What the check needs could not be arranged.
    Blocked(String),
}

pub(crate) type Checked<T = ()> = Result<T, Miss>;

impl Miss {
    pub(crate) fn why(&self) -> &str {
        let (Self::Broken(why) | Self::Breakdown(why) | Self::Blocked(why)) = self;
        why
    }

    /// For a step that only prepares a check, whose failure says nothing of the action under test.
    pub(crate) fn in_preparation(self) -> Self {
        Self::Blocked(self.why().to_owned())
    }
}

impl From<WorldError> for Miss {
    fn from(error: WorldError) -> Self {
        Self::Breakdown(error.to_string())
    }
}

impl From<std::io::Error> for Miss {
    fn from(error: std::io::Error) -> Self {
        Self::Breakdown(error.to_string())
    }
}

/// Fails the check unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($why:tt)+) => {
        if !$holds {
            return Err($crate::rig::Miss::Broken(format!($($why)+)));
        }
    };
}
pub(crate) use ensure;

/// One `longhouse` command, and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Ran {
    args: Vec<String>,
    pub(crate) code: Option<i32>,
    pub(crate) json: Value,
    pub(crate) stderr: String,
}

impl Ran {
    /// What it printed, if it succeeded.
    pub(crate) fn succeeded(self) -> Checked<Value> {
        self.require_in_time()?;
        ensure!(self.code == Some(0), "{self}");
        Ok(self.json)
    }

    /// A command that ran out of time, or that lacked fresh facts, shows only that something was slow.
    fn require_in_time(&self) -> Checked {
        let is_late = self.code == Some(TIMED_OUT) || LATE_CODES.contains(&text(&self.json["error"]["code"]));
        if is_late { Err(Miss::Breakdown(self.to_string())) } else { Ok(()) }
    }

    pub(crate) fn was_refused(&self) -> Checked {
        if self.code != Some(REFUSED) {
            self.require_in_time()?;
        }
        ensure!(self.code == Some(REFUSED) && !self.stderr.trim().is_empty(), "no refusal with a reason: {self}");
        Ok(())
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (command, said) = (self.args.first().map_or("", String::as_str), self.stderr.trim());
        let said = if said.is_empty() { &self.json.to_string() } else { said };
        match self.code {
            Some(code) => write!(f, "`longhouse {command}` exited with {code}: {said}"),
            None => write!(f, "`longhouse {command}` was killed: {said}"),
        }
    }
}

/// What all the rigs of one qualification share.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) longhouse: &'a Utf8Path,
    pub(crate) capability: &'a dyn Capability,
    /// False when the CLI talks to a real model.
    pub(crate) scripted: bool,
    pub(crate) patience: Duration,
    pub(crate) stop: &'a AtomicBool,
}

pub(crate) struct Rig<'a> {
    pub(crate) setting: Setting<'a>,
    pub(crate) sessions: Sessions,
    pub(crate) world: World,
    prompts: witness::Prompts,
    log: Mutex<Vec<Ran>>,
    /// Evidence that a check has set aside, by its role.
    pub(crate) kept: Vec<(String, Vec<u8>)>,
}

pub(crate) fn supports(capability: &dyn Capability, action: Action) -> bool {
    let mode = if action == Action::Console { Mode::Console } else { Mode::Helm };
    matches!(capability.support(mode, action), Support::Yes { .. })
}

impl<'a> Rig<'a> {
    pub(crate) fn new(setting: Setting<'a>, world: World) -> Self {
        let (sessions, prompts, log, kept) = Default::default();
        Self { setting, sessions, world, prompts, log, kept }
    }

    pub(crate) fn supports(&self, action: Action) -> bool {
        supports(self.setting.capability, action)
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(self.setting.longhouse);
        command.args(args);
        command
    }

    /// Runs `longhouse --json` to its end.
    pub(crate) fn run(&self, args: &[&str]) -> Checked<Ran> {
        self.feed(args, "")
    }

    /// The same, with `input` on its standard input.
    pub(crate) fn feed(&self, args: &[&str], input: &str) -> Checked<Ran> {
        self.go_on()?;
        let mut stdin = tempfile::tempfile_in(self.world.home())?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut command = self.command(&["--json"]);
        command.args(args).stdin(stdin);
        let finished = self.world.run(command)?;
        let ran = Ran {
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
            code: finished.status.code(),
            json: serde_json::from_str(&finished.stdout).unwrap_or_default(),
            stderr: finished.stderr,
        };
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        // Polling would bury the rest, and a transcript is kept once, at the end.
        if log.last() != Some(&ran) && args.first() != Some(&"show") {
            log.push(ran.clone());
        }
        Ok(ran)
    }

    /// Runs one command twice at once.
    pub(crate) fn race(&self, args: &[&str]) -> Checked<[Ran; 2]> {
        thread::scope(|scope| {
            let other = scope.spawn(|| self.run(args));
            let first = self.run(args);
            Ok([first?, other.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause))?])
        })
    }

    /// Looks until `look` finds something. Running out of time shows nothing of the CLI: the machine may be slow.
    pub(crate) fn until<T>(&self, awaited: &str, mut look: impl FnMut() -> Checked<Option<T>>) -> Checked<T> {
        let (started, mut pause) = (Instant::now(), FIRST_POLL);
        loop {
            self.go_on()?;
            let is_last = started.elapsed() > self.setting.patience;
            if let Some(found) = look()? {
                return Ok(found);
            }
            if is_last {
                return Err(Miss::Breakdown(format!("waited {:?} in vain for {awaited}", self.setting.patience)));
            }
            thread::sleep(pause);
            pause = LAST_POLL.min(pause * 3 / 2);
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.setting.stop.load(Ordering::Relaxed)
    }

    fn go_on(&self) -> Checked {
        if self.is_stopped() { Err(Miss::Blocked("stopped".into())) } else { Ok(()) }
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

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
