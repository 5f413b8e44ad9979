//! The process that owns one run, from its start to its last record.

mod act;
mod attach;
mod observe;
mod reinstate;
mod serve;
mod shutdown;

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use longhouse_core::RequestId;
use longhouse_core::control::{ControlSurface, Delivery, End};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

use crate::claims::Claim;
use crate::wire::{Order, RunOutcome};
use crate::{Drivers, Error, Result, Run, Terminal, driver};

/// How often the provider is observed when nothing says that it changed.
const HEARTBEAT: Duration = Duration::from_secs(1);

type Surface = Arc<dyn ControlSurface>;

struct Supervisor {
    run: Run,
    surface: watch::Sender<Option<Surface>>,
    /// Set once the processes are gone and the end is on record.
    outcome: watch::Sender<Option<RunOutcome>>,
    connections: watch::Sender<usize>,
    /// A command is observed for, authorized and carried out under this one lock.
    acting: Mutex<()>,
    observing: Mutex<()>,
    attaching: Mutex<()>,
    /// What became of each command that this run carried out.
    receipts: std::sync::Mutex<HashMap<RequestId, (Claim, Delivery)>>,
}

/// Standard error is the run's log, which the launcher shows if this fails.
pub(crate) fn main(drivers: Drivers) -> ExitCode {
    supervise(drivers).inspect_err(|error| crate::log(error)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn supervise(drivers: Drivers) -> Result<()> {
    rustix::process::setsid().map_err(Error::of("the supervisor cannot leave its terminal"))?;
    let order: Order = serde_json::from_reader(std::io::stdin().lock()).map_err(Error::of("the launch order"))?;
    let driver = driver::find(drivers, &order.provider)?;
    let environment = crate::helper::environment()?;
    let supervisor = Arc::new(Supervisor {
        run: Run::new(order, driver, environment)?,
        surface: watch::Sender::new(None),
        outcome: watch::Sender::new(None),
        connections: watch::Sender::new(0),
        acting: Mutex::default(),
        observing: Mutex::default(),
        attaching: Mutex::default(),
        receipts: Default::default(),
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build()?;
    let lived = runtime.block_on(supervisor.live());
    runtime.shutdown_background();
    lived
}

impl Supervisor {
    async fn live(self: Arc<Self>) -> Result<()> {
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

    /// Starts the provider, and keeps the journal current. Returns only if the start fails.
    async fn drive(self: Arc<Self>) -> Error {
        let start = async {
            if let Some(native) = self.run.resumes() {
                self.run.take_over(native).await?;
            }
            self.run.0.driver.start(self.run.clone()).await
        };
        match start.await {
            Ok(surface) => drop(self.surface.send_replace(Some(surface))),
            Err(error) => return error,
        }
        loop {
            self.observe().await;
            self.settle_late_confirmations().await;
            timeout(HEARTBEAT, self.run.0.changed.notified()).await.ok();
        }
    }

    /// Returns for a run that does not get ready while nobody could help it: one that was launched
    /// detached, or that has no session by which to attach.
    async fn start_timed_out(&self) -> Error {
        let patience = self.run.0.order.start_timeout;
        let mut unattended_since = Instant::now();
        while !self.run.state().was_ready {
            let reachable = !self.run.is_detached() && self.run.bound().is_some();
            if reachable || self.run.terminal().as_ref().is_some_and(Terminal::is_attached) {
                unattended_since = Instant::now();
            } else if unattended_since.elapsed() > patience {
                let note = self.observe().await.and_then(|(_, status)| status.note);
                let note = note.map(|note| format!(" ({note})")).unwrap_or_default();
                let provider = &self.run.0.order.provider;
                return Error::TimedOut(format!(
                    "{provider} was not ready after {patience:?}{note}{}",
                    self.last_words()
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
            surface = filled(&self.surface) => Some(surface),
            _ = self.finished() => None,
        }
    }

    async fn ending(&self) {
        filled(&self.run.0.ending).await;
    }

    fn is_ending(&self) -> bool {
        self.run.0.ending.borrow().is_some()
    }

    async fn finished(&self) -> RunOutcome {
        filled(&self.outcome).await
    }
}

async fn filled<T: Clone>(slot: &watch::Sender<Option<T>>) -> T {
    let mut changes = slot.subscribe();
    loop {
        if let Some(value) = changes.borrow_and_update().clone() {
            return value;
        }
        // The sender is borrowed here, so it cannot have gone.
        changes.changed().await.ok();
    }
}
