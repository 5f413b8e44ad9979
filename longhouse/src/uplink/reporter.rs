//! Telling the host what sessions are doing, and how far behind its copy is.

use std::collections::BTreeMap;
use std::time::Instant;

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse_agent::service::{State, Status};
use longhouse_agent::{Machine, Service};
use longhouse_archive::shipping::Inventory;
use longhouse_archive::{Archive, Filter};
use longhouse_core::SessionId;
use longhouse_core::control::RunState;

use crate::Result;
use crate::link::protocol::{self, Report};
use crate::link::{Connection, LinkClient, RemoteControl};
use crate::runtime::block_on;

/// A report must fit one request. Sessions that wait or run come first, and so keep their replies.
const REPLY_BYTES: usize = 256 << 10;
/// Once that room is used up, a queued message is reported by its start.
const SHORTEST_MESSAGE_BYTES: usize = 100;

type States = BTreeMap<SessionId, State>;

/// A connection has one, so that no report overtakes another.
pub(super) struct Reporter {
    client: LinkClient,
    control: RemoteControl,
    archive: Archive,
    service: Service,
    behind_since: Option<Instant>,
    last_report: Option<Report>,
}

impl Reporter {
    pub(super) fn new(machine: Machine, connection: &Connection) -> Result<Self> {
        Ok(Self {
            client: connection.client()?,
            control: connection.control.clone(),
            archive: machine.archive()?,
            service: Service::new(machine)?,
            behind_since: None,
            last_report: None,
        })
    }

    pub(super) fn has_live_sessions(&self) -> bool {
        self.last_report.as_ref().is_some_and(|last_report| last_report.states.values().any(State::is_live))
    }

    /// Whether the host has been told of any session that [`update_live_sessions`](Self::update_live_sessions) could update.
    pub(super) fn has_states(&self) -> bool {
        self.last_report.as_ref().is_some_and(|last_report| !last_report.states.is_empty())
    }

    /// For the end of a round that `began` then, and has left `behind` sessions unshipped.
    pub(super) fn report(&mut self, inventory: &Inventory, behind: usize, began: Instant) -> Result<()> {
        self.behind_since = (behind > 0).then(|| self.behind_since.unwrap_or(began));
        let mut states = self.states()?;
        // The host drops the state of a session that it lacks, and would not be told it again.
        states.retain(|id, _| inventory.holds(id));
        self.tell_if_new(states, u32::try_from(behind).unwrap_or(u32::MAX))
    }

    /// For the middle of a shipment. An end is kept for the next report, since it lets another
    /// machine resume the session from evidence that may still be on its way.
    pub(super) fn update_live_sessions(&mut self) -> Result<()> {
        let Some(Report { mut states, behind, .. }) = self.last_report.clone() else { return Ok(()) };
        let mut fresh = self.states()?;
        fresh.retain(|id, state| state.is_live() && states.contains_key(id));
        states.append(&mut fresh);
        self.tell_if_new(states, behind)
    }

    fn tell_if_new(&mut self, states: States, behind: u32) -> Result<()> {
        let quota = self.service.machine().status_line_quota(&self.archive, &Filter::default(), Timestamp::now())?;
        let is_told = |last: &Report| last.behind == behind && last.states == states && last.quota == quota;
        if !self.last_report.as_ref().is_some_and(is_told) {
            let behind_for_seconds = self.behind_since.map_or(0, |since| since.elapsed().as_secs() as u32);
            let report = Report { states, behind, behind_for_seconds, quota };
            self.client.tell(protocol::REPORT, &report)?;
            self.last_report = Some(report);
        }
        Ok(())
    }

    fn states(&self) -> Result<States> {
        let (mut states, mut room) = (BTreeMap::new(), REPLY_BYTES);
        let service = &self.service;
        for Status { session, mut state, .. } in block_on(async || Ok(service.wall(&Filter::default()).await?))? {
            let is_known = state.run != RunState::Unknown || state.is_waiting();
            if is_known && self.service.is_local(&session) && self.archive.may_ship(&session)? {
                self.control.narrow(&mut state, session.summary.cwd.as_deref().map(Utf8Path::new));
                if let Some(turn) = &mut state.last_turn {
                    turn.reply.take_if(|reply| reply.len() > room);
                    room -= turn.reply.as_ref().map_or(0, String::len);
                }
                for message in &mut state.held {
                    if message.text.len() > room.max(SHORTEST_MESSAGE_BYTES) {
                        message.text.truncate(message.text.floor_char_boundary(SHORTEST_MESSAGE_BYTES));
                        message.text.push('…');
                    }
                    room = room.saturating_sub(message.text.len());
                }
                states.insert(session.id, state);
            }
        }
        Ok(states)
    }
}
