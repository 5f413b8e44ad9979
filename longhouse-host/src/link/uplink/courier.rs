//! Shipping and reporting, on one thread, so that no report overtakes another.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use longhouse_agent::service::{State, Status};
use longhouse_agent::watch::WatchHandle;
use longhouse_agent::{Machine, Service};
use longhouse_archive::{Archive, Filter};
use longhouse_core::SessionId;
use longhouse_core::control::RunState;
use tokio::runtime::{Builder, Runtime};

use super::backoff::Backoff;
use super::orders;
use super::shipper::Shipper;
use crate::link::connection::Line;
use crate::link::protocol::{self, Report};
use crate::link::{Connection, LinkError};
use crate::lock;

/// For what leaves no trace in the archive, such as a process that has died or a `disconnect`.
const BUSY_POLL: Duration = Duration::from_secs(2);
const QUIET_POLL: Duration = Duration::from_secs(10);
/// The host is asked again what it holds, and refused sessions are tried again.
const STOCKTAKING: Duration = Duration::from_secs(3600);

/// Asks the courier for a round. Any number of requests are one.
#[derive(Debug, Default)]
pub(super) struct Bell {
    rounds: Mutex<Rounds>,
    changed: Condvar,
}

#[derive(Clone, Copy, Debug, Default)]
struct Rounds {
    asked: u64,
    done: u64,
    /// What the courier believes of the host may be wrong.
    is_doubted: bool,
    is_closed: bool,
}

impl Bell {
    fn change(&self, change: impl FnOnce(&mut Rounds)) -> Rounds {
        let mut rounds = lock(&self.rounds);
        let before = *rounds;
        change(&mut rounds);
        self.changed.notify_all();
        before
    }

    fn wait(&self, time: Duration, until: impl Fn(&Rounds) -> bool) {
        let waiting = |rounds: &mut Rounds| !(rounds.is_closed || until(rounds));
        drop(
            self.changed.wait_timeout_while(lock(&self.rounds), time, waiting).unwrap_or_else(PoisonError::into_inner),
        );
    }

    pub(super) fn ring(&self) {
        self.change(|rounds| rounds.asked += 1);
    }

    pub(super) fn ring_and_wait(&self, patience: Duration) {
        let before = self.change(|rounds| rounds.asked += 1).asked;
        self.wait(patience, |rounds| rounds.done > before);
    }

    pub(super) fn doubt(&self) {
        self.change(|rounds| (rounds.asked, rounds.is_doubted) = (rounds.asked + 1, true));
    }

    pub(super) fn close(&self) {
        self.change(|rounds| rounds.is_closed = true);
    }

    pub(super) fn is_closed(&self) -> bool {
        lock(&self.rounds).is_closed
    }
}

/// What lasts while all goes well.
pub(super) struct Courier<'a> {
    connection: &'a Connection,
    line: Line,
    shipper: Shipper,
    archive: Archive,
    service: Service,
    runtime: Runtime,
    began: Instant,
    behind_since: Option<Instant>,
    told: Option<Report>,
}

impl<'a> Courier<'a> {
    /// Returns when the connection has changed, the token is revoked or the watcher has ended.
    pub(super) fn run(
        machine: &Machine,
        connection: &'a Connection,
        bell: &Arc<Bell>,
        watcher: &WatchHandle,
    ) -> Result<(), LinkError> {
        let is_over = Arc::new(AtomicBool::new(false));
        orders::listen(machine, connection, bell, &is_over)?;
        let (mut courier, mut backoff, mut told) = (None::<Self>, Backoff::default(), None);
        let ended = loop {
            let rounds = bell.change(|rounds| rounds.is_doubted = false);
            if rounds.is_closed || Connection::load(machine).ok().flatten().as_ref() != Some(connection) {
                break Ok(());
            }
            let kept = courier.take().filter(|courier| !rounds.is_doubted && courier.began.elapsed() < STOCKTAKING);
            let round = kept.map_or_else(|| Self::new(machine, connection), Ok);
            match round.and_then(|mut courier| Ok((courier.round(watcher)?, courier))) {
                Ok((rest, kept)) => {
                    (courier, backoff, told) = (Some(kept), Backoff::default(), None);
                    bell.change(|now| now.done = rounds.asked);
                    bell.wait(rest, |now| now.asked > rounds.asked);
                }
                Err(error) if error.is_revoked() => break Err(error),
                Err(error) => {
                    if told.replace(error.to_string()) != told {
                        watcher.warn(&format!("the link to {} is down: {error}; trying again", connection.url));
                    }
                    thread::sleep(backoff.next());
                }
            }
        };
        is_over.store(true, Ordering::Relaxed);
        ended
    }

    fn new(machine: &Machine, connection: &'a Connection) -> Result<Self, LinkError> {
        let (shipper, machine) = (Shipper::new(connection)?, super::latest(machine));
        Ok(Self {
            connection,
            line: Line::new(connection)?,
            shipper,
            archive: machine.archive()?,
            service: Service::new(machine)?,
            runtime: Builder::new_current_thread().enable_all().build()?,
            began: Instant::now(),
            behind_since: None,
            told: None,
        })
    }

    /// One shipment, and a report if it has anything new to say. Returns how long it can then rest.
    fn round(&mut self, watcher: &WatchHandle) -> Result<Duration, LinkError> {
        let (began, refused_before) = (Instant::now(), self.shipper.refused().clone());
        let due = self.shipper.step(&self.archive)?;
        for (id, cause) in self.shipper.refused().iter().filter(|(id, _)| !refused_before.contains_key(*id)) {
            watcher.warn(&format!("the session {id} is not shipped: {cause}"));
        }
        let behind = u32::try_from(due + self.shipper.refused().len()).unwrap_or(u32::MAX);
        self.behind_since = (behind > 0).then(|| self.behind_since.unwrap_or(began));
        let behind_for_seconds = self.behind_since.map_or(0, |since| since.elapsed().as_secs() as u32);
        let report = Report { states: self.states()?, behind, behind_for_seconds };
        let poll = if report.states.values().any(State::is_live) { BUSY_POLL } else { QUIET_POLL };
        if self.told.as_ref().is_none_or(|told| (told.behind, &told.states) != (behind, &report.states)) {
            self.line.tell(protocol::REPORT, &report)?;
            self.told = Some(report);
        }
        Ok(if due > 0 { Duration::ZERO } else { poll })
    }

    fn states(&self) -> Result<BTreeMap<SessionId, State>, LinkError> {
        let mut states = BTreeMap::new();
        for Status { session, mut state, .. } in self.runtime.block_on(self.service.wall(&Filter::default()))? {
            let is_known = state.run != RunState::Unknown || state.is_waiting();
            if is_known && self.service.is_local(&session) && self.archive.may_ship(&session)? {
                self.connection.control.narrow(&mut state, session.summary.cwd.as_deref().map(Utf8Path::new));
                states.insert(session.id, state);
            }
        }
        Ok(states)
    }
}
