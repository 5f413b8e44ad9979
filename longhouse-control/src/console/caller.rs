//! Starting a turn, following it, and replacing its monitor if that dies.

use std::collections::VecDeque;
use std::fs::File;
use std::process::Stdio;

use longhouse_core::control::{Action, Binding};
use longhouse_core::{ErrorCode, RequestId};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::sleep;

use super::files::{TurnFolder, TurnSpec};
use super::provider::console_of;
use super::reading::Output;
use super::{POLL, Progress, TurnRequest, TurnResult, TurnUpdate};
use crate::helper::{self, MONITOR};
use crate::ownership::Record;
use crate::{Control, Error, KeptSettings, Result, claims, driver, logging, store};

/// How many monitors one follower starts before it gives up on them.
pub(super) const MAX_RECOVERIES: u32 = 3;

/// A turn that is claimed. Dropping this ends nothing.
pub struct Turn {
    control: Control,
    folder: TurnFolder,
    request_id: RequestId,
    output: Output,
    unread: VecDeque<Progress>,
    recoveries: u32,
    _read_lock: File,
}

impl Control {
    /// Starts a Console turn, or joins the one that has the same request id.
    ///
    /// After a refusal nothing has reached the provider, and the id is still free.
    pub async fn turn(&self, request: TurnRequest) -> Result<Turn> {
        helper::require_not_a_helper()?;
        let driver = driver::find(&self.registry, &request.provider)?;
        console_of(&*driver)?;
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
        let spec = TurnSpec {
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
        let folder = TurnFolder::of(&self.store, &spec.run);
        store::make_folder(&folder.path)?;
        let held = folder.lock_for_reading()?;
        let claim = loop {
            let lock = folder.try_lock()?;
            match (folder.claim()?, lock) {
                (Some(claim), _) => break claim,
                (None, Some(lock)) => {
                    self.require_not_withdrawn(&spec.provider, &[Action::Console]).await?;
                    driver::require_workspace(&spec.cwd)?;
                    folder.write_request(&spec, &prompt)?;
                    let mut monitor = Command::new(&self.helper);
                    if let Some(variables) = &request.variables {
                        monitor.env_clear().envs(variables.iter().cloned());
                    }
                    spec.kept.apply_profile(&mut monitor);
                    start_monitor(monitor, &folder, lock).await?;
                }
                (None, None) => sleep(POLL).await,
            }
        };
        if claim.spec.fingerprint != spec.fingerprint {
            let reason = "that request id was used for another turn; choose a new one";
            return Err(Error::refused(ErrorCode::RequestConflict, reason));
        }
        if let Some(session) = &claim.session
            && !folder.is_over()
            && let Some(record) = Record::read(&self.store, &session.id)?
        {
            record.require_owner_runs()?;
        }
        let output = Output::open(driver, &claim)?;
        Ok(Turn {
            control: self.clone(),
            folder,
            request_id,
            output,
            unread: VecDeque::new(),
            recoveries: 0,
            _read_lock: held,
        })
    }

    /// Starts a monitor for each unfinished turn that has lost its own. No prompt is ever sent again.
    ///
    /// Returns a result for each such turn.
    pub async fn recover_turns(&self) -> Vec<Result<()>> {
        let mut results = Vec::new();
        for folder in TurnFolder::all(&self.store) {
            match self.recover(&folder).await {
                Ok(false) => {}
                Ok(true) => results.push(Ok(())),
                Err(error) => results.push(Err(error)),
            }
        }
        results
    }

    /// Returns whether the turn needed a monitor.
    pub(super) async fn recover(&self, folder: &TurnFolder) -> Result<bool> {
        if folder.is_over() {
            return Ok(false);
        }
        match folder.try_lock()? {
            // With no claim, a monitor would start the turn.
            Some(lock) if !folder.is_over() && folder.claim()?.is_some() => {
                start_monitor(Command::new(&self.helper), folder, lock).await.map(|()| true)
            }
            _ => Ok(false),
        }
    }
}

/// Starts a monitor, and waits until it has the claim. The lock goes to it as its standard input,
/// so the turn is never unlocked in between.
async fn start_monitor(mut monitor: Command, folder: &TurnFolder, lock: File) -> Result<()> {
    helper::require_not_a_helper()?;
    monitor.args([MONITOR, folder.path.as_str()]).current_dir("/");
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

fn lost(folder: &TurnFolder) -> Error {
    Error::Failed(format!("the turn's monitor is gone: {}", logging::cause_of_exit(&folder.log())))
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
                Some(claim) if claim.confirmed || is_over => return Ok(claim.existing_session()),
                _ => self.wait_a_moment().await?,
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
                    TurnUpdate::Progress(progress) => Some(progress),
                    _ => None,
                })),
                None if is_over => return Ok(None),
                None => self.wait_a_moment().await?,
            }
        }
    }

    /// Waits for the end. By then no process of the turn is left, and the thread can take another.
    pub async fn result(&mut self) -> Result<TurnResult> {
        loop {
            match self.folder.result()? {
                Some(result) => return Ok(result),
                None => self.wait_a_moment().await?,
            }
        }
    }

    /// Asks the provider to stop, even before it has named its session.
    pub fn interrupt(&self) -> Result<()> {
        self.folder.ask_to_stop()
    }

    async fn wait_a_moment(&mut self) -> Result<()> {
        sleep(POLL).await;
        if self.control.recover(&self.folder).await? {
            self.recoveries += 1;
        }
        if self.recoveries > MAX_RECOVERIES { Err(lost(&self.folder)) } else { Ok(()) }
    }
}
