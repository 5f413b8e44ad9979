//! The process that owns one run, from its start to its last record.

mod act;
mod attach;
mod observe;
mod queue;
mod reinstate;
mod serve;
mod shutdown;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use longhouse_core::control::{ControlSurface, Delivery, End};
use longhouse_core::{Environment, Registry, RequestId};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::{Instant, timeout};

use crate::claims::Claim;
use crate::wire::{LaunchSpec, RunOutcome};
use crate::{Error, Result, Run, Terminal, driver};

/// How often the provider is observed when nothing says that it changed.
const HEARTBEAT: Duration = Duration::from_secs(1);

type Surface = Arc<dyn ControlSurface>;

struct Supervisor {
    run: Run,
    surface: watch::Sender<Option<Surface>>,
    /// Set once the processes are gone and the end is on record.
    outcome: watch::Sender<Option<RunOutcome>>,
    connections: watch::Sender<usize>,
    /// Held for the whole of a command: observing, authorizing and carrying it out.
    acting: Mutex<()>,
    observing: Mutex<()>,
    attaching: Mutex<()>,
    /// Says that the session was seen idle with a message waiting.
    message_due: Notify,
    /// What became of each command that this run carried out.
    receipts: std::sync::Mutex<HashMap<RequestId, (Claim, Delivery)>>,
}

/// Standard input is the run's [`LaunchSpec`]. Standard error is its log, which the launcher shows if this fails.
pub(crate) fn run(registry: Registry, environment: Environment) -> Result<()> {
    rustix::process::setsid().map_err(Error::of("the supervisor cannot leave its terminal"))?;
    let spec: LaunchSpec = serde_json::from_reader(std::io::stdin().lock()).map_err(Error::of("the launch request"))?;
    let driver = driver::find(&registry, &spec.provider)?;
    tracing::info!(provider = %spec.provider, run = %spec.run, resuming = spec.resume.is_some(), "supervisor started");
    let supervisor = Arc::new(Supervisor {
        run: Run::new(spec, driver, environment)?,
        surface: watch::Sender::new(None),
        outcome: watch::Sender::new(None),
        connections: watch::Sender::new(0),
        acting: Mutex::default(),
        observing: Mutex::default(),
        attaching: Mutex::default(),
        message_due: Notify::new(),
        receipts: Default::default(),
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build()?;
    let result = runtime.block_on(supervisor.run_to_end());
    runtime.shutdown_background();
    result
}

impl Supervisor {
    async fn run_to_end(self: Arc<Self>) -> Result<()> {
        let listening = self.listen()?;
        let mut stop = signal(SignalKind::terminate())?;

        // In a task of its own, a driver that panics fails its run and leaves no process behind.
        let mut driving = tokio::spawn(self.clone().drive());
        let error = tokio::select! {
            biased;
            ended = &mut driving => Some(ended.unwrap_or_else(Error::of("the supervisor failed"))),
            () = self.ending() => None,
            late = self.start_timed_out() => Some(late),
            () = self.stay_reachable(listening) => None,
            _ = stop.recv() => None,
        };
        driving.abort();
        self.run.end(error.as_ref().map_or(End::Terminated, |error| End::Failed { message: error.to_string() }));
        self.shut_down(error).await
    }

    /// Starts the provider, keeps the journal current and sends what is queued. Returns only if the start fails.
    async fn drive(self: Arc<Self>) -> Error {
        let start = async {
            if let Some(native) = self.run.resumes() {
                self.run.take_over(native).await?;
            }
            self.run.driver().start(self.run.clone()).await
        };
        match start.await {
            Ok(surface) => self.surface.send_replace(Some(surface)),
            Err(error) => return error,
        };
        tokio::select! {
            never = self.keep_observing() => match never {},
            never = self.deliver_queue() => match never {},
        }
    }

    async fn keep_observing(&self) -> Infallible {
        loop {
            if let Some((_, status)) = self.observe().await {
                self.review_queue(&status);
            }
            self.settle_late_confirmations().await;
            timeout(HEARTBEAT, self.run.shared.changed.notified()).await.ok();
        }
    }

    /// Returns once the run has been unready for longer than its start timeout. Time does not count while a
    /// person could answer a dialog: a terminal is attached, or an interactive launch has a session to attach to.
    async fn start_timed_out(&self) -> Error {
        let timeout = self.run.spec().start_timeout;
        let mut unattended_since = Instant::now();
        while !self.run.state().was_ready {
            let reachable = !self.run.is_detached() && self.run.bound().is_some();
            if reachable || self.run.terminal().as_ref().is_some_and(Terminal::is_attached) {
                unattended_since = Instant::now();
            } else if unattended_since.elapsed() > timeout {
                let note = self.observe().await.and_then(|(_, status)| status.note);
                let note = note.map(|note| format!(" ({note})")).unwrap_or_default();
                let provider = &self.run.spec().provider;
                return Error::TimedOut(format!(
                    "{provider} was not ready after {timeout:?}{note}{}",
                    self.recent_output()
                ));
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        std::future::pending().await
    }

    /// The driver's surface, or `None` if the run ends before there is one.
    async fn started(&self) -> Option<Surface> {
        tokio::select! {
            biased;
            surface = wait_for_value(&self.surface) => Some(surface),
            _ = self.finished() => None,
        }
    }

    async fn ending(&self) {
        wait_for_value(&self.run.shared.ending).await;
    }

    fn is_ending(&self) -> bool {
        self.run.shared.ending.borrow().is_some()
    }

    async fn finished(&self) -> RunOutcome {
        wait_for_value(&self.outcome).await
    }
}

/// Waits until `slot` holds a value.
async fn wait_for_value<T: Clone>(slot: &watch::Sender<Option<T>>) -> T {
    let mut changes = slot.subscribe();
    loop {
        if let Some(value) = changes.borrow_and_update().clone() {
            return value;
        }
        // The sender is borrowed here, so it cannot have gone.
        changes.changed().await.ok();
    }
}
