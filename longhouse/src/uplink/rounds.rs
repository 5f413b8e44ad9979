//! Rounds of shipping and then reporting, for as long as a connection lasts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use longhouse_agent::Machine;
use longhouse_archive::Archive;
use longhouse_core::{Billing, ProviderId};

use super::backoff::Backoff;
use super::orders;
use super::reporter::Reporter;
use super::signal::SyncSignal;
use crate::link::{Connection, Shipper};
use crate::{Error, Result};

/// For what leaves no trace in the archive, such as a process that has died or a `disconnect`.
const BUSY_POLL: Duration = Duration::from_secs(2);
const QUIET_POLL: Duration = Duration::from_secs(10);
/// How often running sessions are looked at while a shipment travels.
const SHIPPING_POLL: Duration = Duration::from_secs(1);
/// The host is asked again what it holds, and refused sessions are tried again.
const RESET_INTERVAL: Duration = Duration::from_secs(3600);

/// What lasts while all goes well.
pub(super) struct UplinkLoop {
    shipper: Shipper,
    archive: Archive,
    billing: BTreeMap<ProviderId, Billing>,
    reporter: Reporter,
    began: Instant,
}

impl UplinkLoop {
    /// Returns when the connection has changed, the token is revoked or the watcher has ended.
    pub(super) fn run(machine: &Machine, connection: &Connection, signal: &Arc<SyncSignal>) -> Result<()> {
        let is_over = Arc::new(AtomicBool::new(false));
        orders::listen(machine, connection, signal, &is_over)?;
        let mut previous = None::<Self>;
        let mut backoff = Backoff::default();
        let mut last_error = None;
        let ended = loop {
            let rounds = signal.begin_round();
            if rounds.is_closed || Connection::load(machine).ok().flatten().as_ref() != Some(connection) {
                break Ok(());
            }
            let state = match previous.take() {
                Some(state) if !rounds.needs_reset && state.is_fresh(machine) => Ok(state),
                _ => Self::new(machine, connection),
            };
            match state.and_then(|mut state| Ok((state.round()?, state))) {
                Ok((pause, state)) => {
                    previous = Some(state);
                    backoff = Backoff::default();
                    last_error = None;
                    signal.end_round(rounds, pause);
                }
                Err(error) if error.is_revoked() => break Err(error),
                Err(error) if error.is_separate_copy() => {
                    tracing::warn!(
                        "this data folder is a copy of another machine's, so it becomes a machine of its own"
                    );
                    break connection.separate(machine, connection.control.clone()).map(drop);
                }
                Err(error) => {
                    if last_error.as_ref() != Some(&error.message) {
                        tracing::warn!("the link to {} is down: {error}; trying again", connection.url);
                    }
                    last_error = Some(error.message);
                    thread::sleep(backoff.next());
                }
            }
        };
        is_over.store(true, Ordering::Relaxed);
        ended
    }

    /// The archive was opened with the settings of its time, and the host is to hear of new ones.
    fn is_fresh(&self, machine: &Machine) -> bool {
        self.began.elapsed() < RESET_INTERVAL && self.billing == machine.with_latest_settings().config().billing
    }

    fn new(machine: &Machine, connection: &Connection) -> Result<Self> {
        let (shipper, machine) = (Shipper::new(connection)?, machine.with_latest_settings());
        Ok(Self {
            shipper,
            archive: machine.archive()?,
            billing: machine.config().billing.clone(),
            reporter: Reporter::new(machine, connection)?,
            began: Instant::now(),
        })
    }

    /// One shipment, and a report if it has anything new to say. Returns how long to pause before the next.
    fn round(&mut self) -> Result<Duration> {
        let (began, refused_before) = (Instant::now(), self.shipper.refused().clone());
        let held_before = self.shipper.held_back().to_vec();
        let due = self.ship()?;
        for id in self.shipper.held_back().iter().filter(|id| !held_before.contains(id)) {
            tracing::warn!("the session {id} is held back until it is known to be outside the excluded folders");
        }
        for (id, cause) in self.shipper.refused().iter().filter(|(id, _)| !refused_before.contains_key(*id)) {
            tracing::warn!("the session {id} is not shipped: {cause}");
        }
        self.reporter.report(self.shipper.inventory(), due + self.shipper.refused().len(), began)?;
        Ok(match due {
            0 if self.reporter.has_live_sessions() => BUSY_POLL,
            0 => QUIET_POLL,
            _ => Duration::ZERO,
        })
    }

    /// Returns how many sessions are still due. A shipment can take minutes, and a session that
    /// waits for a person must not be hidden behind it.
    fn ship(&mut self) -> Result<usize> {
        let Self { shipper, archive, reporter, .. } = self;
        if !reporter.has_states() {
            return shipper.step(archive);
        }
        let (underway, arrival) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let updates = thread::Builder::new().name("reports".into()).spawn_scoped(scope, move || {
                while arrival.recv_timeout(SHIPPING_POLL) == Err(RecvTimeoutError::Timeout) {
                    reporter.update_live_sessions()?;
                }
                Ok::<_, Error>(())
            })?;
            let due = shipper.step(archive);
            drop(underway);
            let updated = updates.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            due.and_then(|due| updated.map(|()| due))
        })
    }
}
