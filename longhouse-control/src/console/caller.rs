//! Asking for a turn, following it, and finding it a monitor when it has none.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::process::Stdio;

use longhouse_core::RequestId;
use longhouse_core::control::{Action, Binding};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::sleep;

use super::files::{Folder, Order};
use super::provider::console_of;
use super::reading::Output;
use super::{POLL, Progress, Report, TurnRequest, TurnResult};
use crate::helper::MONITOR;
use crate::ownership::Record;
use crate::{Control, Error, KeptSettings, Result, claims, driver, store};

/// How many monitors one follower starts before it gives up on them.
pub(super) const MAX_RECOVERIES: u32 = 3;

/// A turn that is claimed. Dropping this ends nothing.
pub struct Turn {
    control: Control,
    folder: Folder,
    request_id: RequestId,
    output: Output,
    unread: VecDeque<Progress>,
    recoveries: u32,
    _held: File,
}

impl Control {
    /// Starts a Console turn, or joins the one that has the same request id.
    ///
    /// After a refusal nothing has reached the provider, and the id is still free.
    pub async fn turn(&self, request: TurnRequest) -> Result<Turn> {
        let console = console_of(driver::find(self.drivers, &request.provider)?)?;
        let request_id = claims::checked_or_new(request.request.clone())?;
        let prompt = request.input()?;
        request.check_names()?;
        let kept = match (request.kept.clone(), request.thread.earlier()) {
            (Some(kept), _) => kept,
            (None, Some(native)) => {
                self.kept_settings(&Binding::new(&self.machine, request.provider.clone(), native.clone()), Vec::new())?
            }
            (None, None) => KeptSettings::default(),
        };
        let order = Order {
            kept,
            store: self.store.clone(),
            machine: self.machine.clone(),
            run: request.run_id(&request_id)?,
            provider: request.provider.clone(),
            cwd: request.cwd.clone(),
            thread: request.thread.clone(),
            choices: request.choices.clone(),
            args: request.args.clone(),
            fingerprint: request.fingerprint()?,
        };
        let folder = Folder::of(&self.store, &order.run);
        store::make_folder(&folder.0)?;
        let held = folder.hold()?;
        let claim = loop {
            let lock = folder.try_lock()?;
            match (folder.claim()?, lock) {
                (Some(claim), _) => break claim,
                (None, Some(lock)) => {
                    self.require_sound(&order.provider, &[Action::Console]).await?;
                    driver::require_workspace(&order.cwd)?;
                    folder.place(&order, &prompt)?;
                    let mut monitor = Command::new(&self.helper);
                    if let Some(variables) = &request.variables {
                        monitor.env_clear().envs(variables.iter().cloned());
                    }
                    order.kept.apply_profile(&mut monitor);
                    hand_over(monitor, &folder, lock).await?;
                }
                (None, None) => sleep(POLL).await,
            }
        };
        if claim.order.fingerprint != order.fingerprint {
            let reason = "that request id was used for another turn; choose a new one";
            return Err(Error::refused("request_conflict", reason));
        }
        if let Some(session) = claim.session.as_ref().filter(|_| !folder.is_over()) {
            Record::read(&self.store, &session.id)?.iter().try_for_each(Record::require_owner_runs)?;
        }
        let output = Output::open(console, &claim)?;
        Ok(Turn {
            control: self.clone(),
            folder,
            request_id,
            output,
            unread: VecDeque::new(),
            recoveries: 0,
            _held: held,
        })
    }

    /// Starts a monitor for each unfinished turn that has lost its own. No prompt is ever sent again.
    ///
    /// Returns a result for each such turn.
    pub async fn recover_turns(&self) -> Vec<Result<()>> {
        let mut results = Vec::new();
        for folder in Folder::all(&self.store) {
            results.extend(self.recover(&folder).await.map(|recovered| recovered.then_some(())).transpose());
        }
        results
    }

    /// Returns whether the turn needed a monitor.
    pub(super) async fn recover(&self, folder: &Folder) -> Result<bool> {
        if folder.is_over() {
            return Ok(false);
        }
        match folder.try_lock()? {
            // With no claim, a monitor would start the turn.
            Some(lock) if !folder.is_over() && folder.claim()?.is_some() => {
                hand_over(Command::new(&self.helper), folder, lock).await.map(|()| true)
            }
            _ => Ok(false),
        }
    }
}

/// Starts a monitor, and waits until it has the claim. The lock goes to it as its standard input,
/// so the turn is never unlocked in between.
async fn hand_over(mut monitor: Command, folder: &Folder, lock: File) -> Result<()> {
    monitor.args([MONITOR, folder.0.as_str()]).current_dir("/");
    monitor.stdin(lock).stdout(Stdio::piped()).stderr(store::open_for_append(&folder.log())?);
    let mut child = monitor.spawn().map_err(Error::of("the turn's monitor cannot be started"))?;
    drop(monitor);
    let mut answer = String::new();
    if let Some(stdout) = child.stdout.take() {
        BufReader::new(stdout).read_line(&mut answer).await?;
    }
    tokio::spawn(async move { child.wait().await });
    serde_json::from_str(&answer).unwrap_or_else(|_| Err(lost(folder)))
}

fn lost(folder: &Folder) -> Error {
    let log = fs::read_to_string(folder.log()).unwrap_or_default();
    let cause = log.lines().next_back().unwrap_or("it left no word; does its `main` call `run_helper`?");
    Error::Failed(format!("the turn's monitor is gone: {}", cause.replace(char::is_control, "")))
}

impl Turn {
    /// Ask for the same turn under this id to join it again.
    pub fn request_id(&self) -> &RequestId {
        &self.request_id
    }

    /// Waits until the provider has confirmed the session. `None` if the turn ends without one.
    pub async fn session(&mut self) -> Result<Option<Binding>> {
        loop {
            let is_over = self.folder.is_over();
            match self.folder.claim()? {
                Some(claim) if claim.confirmed || is_over => return Ok(claim.real_session()),
                _ => self.pause().await?,
            }
        }
    }

    /// The next step, counted from the turn's start. `None` once the turn is over. Safe to cancel.
    pub async fn progress(&mut self) -> Result<Option<Progress>> {
        loop {
            if let Some(progress) = self.unread.pop_front() {
                return Ok(Some(progress));
            }
            let is_over = self.folder.is_over();
            match self.output.next(is_over)? {
                Some(reports) => self.unread.extend(reports.into_iter().filter_map(|report| match report {
                    Report::Progress(progress) => Some(progress),
                    _ => None,
                })),
                None if is_over => return Ok(None),
                None => self.pause().await?,
            }
        }
    }

    /// Waits for the end. By then no process of the turn is left, and the thread can take another.
    pub async fn result(&mut self) -> Result<TurnResult> {
        loop {
            match self.folder.result()? {
                Some(result) => return Ok(result),
                None => self.pause().await?,
            }
        }
    }

    /// Asks the provider to stop, even before it has named its session.
    pub fn interrupt(&self) -> Result<()> {
        self.folder.ask_to_stop()
    }

    async fn pause(&mut self) -> Result<()> {
        sleep(POLL).await;
        self.recoveries += u32::from(self.control.recover(&self.folder).await?);
        if self.recoveries > MAX_RECOVERIES { Err(lost(&self.folder)) } else { Ok(()) }
    }
}
