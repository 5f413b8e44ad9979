//! Telling the host what sessions are doing, and how far behind its copy is.

use std::collections::BTreeMap;
use std::time::Instant;

use camino::Utf8Path;
use longhouse_agent::service::{State, Status};
use longhouse_agent::{Machine, Service};
use longhouse_archive::shipping::Inventory;
use longhouse_archive::{Archive, Filter};
use longhouse_core::SessionId;
use longhouse_core::control::RunState;
use tokio::runtime::{Builder, Runtime};

use crate::link::connection::Line;
use crate::link::protocol::{self, Report};
use crate::link::{Connection, LinkError, RemoteControl};

/// A report must fit one request. Sessions that wait or run come first, and so keep their replies.
const REPLY_BYTES: usize = 256 << 10;

type States = BTreeMap<SessionId, State>;

/// A connection has one, so that no report overtakes another.
pub(super) struct Reporter {
    line: Line,
    control: RemoteControl,
    archive: Archive,
    service: Service,
    runtime: Runtime,
    behind_since: Option<Instant>,
    told: Option<Report>,
}

impl Reporter {
    pub(super) fn new(machine: Machine, connection: &Connection) -> Result<Self, LinkError> {
        Ok(Self {
            line: Line::new(connection)?,
            control: connection.control.clone(),
            archive: machine.archive()?,
            service: Service::new(machine)?,
            runtime: Builder::new_current_thread().enable_all().build()?,
            behind_since: None,
            told: None,
        })
    }

    pub(super) fn has_live_sessions(&self) -> bool {
        self.told.as_ref().is_some_and(|told| told.states.values().any(State::is_live))
    }

    /// For the end of a round that `began` then, and has left `behind` sessions unshipped.
    pub(super) fn report(&mut self, theirs: &Inventory, behind: usize, began: Instant) -> Result<(), LinkError> {
        self.behind_since = (behind > 0).then(|| self.behind_since.unwrap_or(began));
        let mut states = self.states()?;
        // The host drops the state of a session that it lacks, and would not be told it again.
        states.retain(|id, _| theirs.holds(id));
        self.tell_if_new(states, u32::try_from(behind).unwrap_or(u32::MAX))
    }

    /// For the middle of a shipment. An end is kept for the next report, since it lets another
    /// machine resume the session from evidence that may still be on its way.
    pub(super) fn update_live_sessions(&mut self) -> Result<(), LinkError> {
        let told = self.told.clone().filter(|told| !told.states.is_empty());
        let Some(Report { mut states, behind, .. }) = told else { return Ok(()) };
        let mut fresh = self.states()?;
        fresh.retain(|id, state| state.is_live() && states.contains_key(id));
        states.append(&mut fresh);
        self.tell_if_new(states, behind)
    }

    fn tell_if_new(&mut self, states: States, behind: u32) -> Result<(), LinkError> {
        if self.told.as_ref().is_none_or(|told| (told.behind, &told.states) != (behind, &states)) {
            let behind_for_seconds = self.behind_since.map_or(0, |since| since.elapsed().as_secs() as u32);
            let report = Report { states, behind, behind_for_seconds };
            self.line.tell(protocol::REPORT, &report)?;
            self.told = Some(report);
        }
        Ok(())
    }

    fn states(&self) -> Result<States, LinkError> {
        let (mut states, mut room) = (BTreeMap::new(), REPLY_BYTES);
        for Status { session, mut state, .. } in self.runtime.block_on(self.service.wall(&Filter::default()))? {
            let is_known = state.run != RunState::Unknown || state.is_waiting();
            if is_known && self.service.is_local(&session) && self.archive.may_ship(&session)? {
                self.control.narrow(&mut state, session.summary.cwd.as_deref().map(Utf8Path::new));
                if let Some(turn) = &mut state.last_turn {
                    turn.reply.take_if(|reply| reply.len() > room);
                    room -= turn.reply.as_ref().map_or(0, String::len);
                }
                states.insert(session.id, state);
            }
        }
        Ok(states)
    }
}
