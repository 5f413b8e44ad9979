//! Bringing the host's copy of a machine's archive up to date, one shipment at a time.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use longhouse_agent::Machine;
use longhouse_archive::shipping::{Backlog, Ends, Inventory};
use longhouse_archive::{self as archive, Archive};
use longhouse_core::SessionId;
use serde::Serialize;

use super::protocol::{self, Manifests, Sessions};
use super::{Connection, LinkClient};
use crate::{Error, ErrorCode, Result};

const SESSIONS_AT_ONCE: usize = 32;
/// How long the host's word on where a session ends is built on. Only by asking again do we learn that it has
/// forgotten the session, and is dropping what we send.
const ENDS_LIFETIME: Duration = Duration::from_secs(60);

/// What was shipped.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Shipped {
    /// How many sessions were brought up to date.
    pub sessions: usize,
    /// How many bytes were sent, compressed.
    pub bytes: usize,
    /// How many sessions the host was told to forget.
    pub forgotten: usize,
    /// The sessions that could not be shipped, each with the cause.
    pub refused: BTreeMap<SessionId, String>,
    /// The sessions that stay on this machine because they may be in an excluded folder.
    pub held_back: Vec<SessionId>,
}

#[derive(Debug)]
pub(crate) struct Shipper {
    client: LinkClient,
    inventory: Inventory,
    /// Where the sessions that were lately shipped end at the host, and when it was last asked.
    ends: BTreeMap<SessionId, (Ends, Instant)>,
    /// After a refusal, this many sessions go alone, to find the one that is at fault.
    to_send_alone: usize,
    shipped: Shipped,
}

/// Ships all that the archive holds and the host lacks, with one try.
pub(crate) fn ship(machine: &Machine, connection: &Connection) -> Result<Shipped> {
    let mut shipper = Shipper::as_own_machine(machine, connection)?;
    let archive = machine.archive()?;
    while shipper.step(&archive)? > 0 {}
    Ok(shipper.shipped)
}

/// Has the machine's host, if it has one, forget what was forgotten here. It ships nothing.
pub(crate) fn pass_on_forgetting(machine: &Machine) -> Result<()> {
    let Some(connection) = Connection::load(machine)? else { return Ok(()) };
    Shipper::as_own_machine(machine, &connection)?.forget(&machine.archive()?).map(drop)
}

impl Shipper {
    /// A copy of another machine's data folder becomes a machine of its own first.
    fn as_own_machine(machine: &Machine, connection: &Connection) -> Result<Self> {
        match Self::new(connection) {
            Err(error) if error.is_separate_copy() => {
                Self::new(&connection.separate(machine, connection.control.clone())?)
            }
            shipper => shipper,
        }
    }

    pub(crate) fn new(connection: &Connection) -> Result<Self> {
        let client = connection.client()?;
        let inventory = client.ask(protocol::INVENTORY, &serde_json::json!({}))?;
        Ok(Self { client, inventory, ends: BTreeMap::new(), to_send_alone: 0, shipped: Shipped::default() })
    }

    pub(crate) fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    pub(crate) fn refused(&self) -> &BTreeMap<SessionId, String> {
        &self.shipped.refused
    }

    pub(crate) fn held_back(&self) -> &[SessionId] {
        &self.shipped.held_back
    }

    /// Passes on what was forgotten, and returns what else is due.
    pub(crate) fn forget(&mut self, archive: &Archive) -> Result<Backlog> {
        let backlog = archive.backlog(&self.inventory)?;
        if !backlog.forgotten.is_empty() {
            self.client.tell(protocol::FORGET, &Sessions { sessions: backlog.forgotten.clone() })?;
            self.inventory.forget(&backlog.forgotten);
            self.shipped.forgotten += backlog.forgotten.len();
        }
        self.shipped.held_back.clone_from(&backlog.held_back);
        Ok(backlog)
    }

    /// Sends at most one shipment, and returns how many sessions are still due.
    pub(crate) fn step(&mut self, archive: &Archive) -> Result<usize> {
        let Backlog { changed: mut due, billing_changed, .. } = self.forget(archive)?;
        due.retain(|id| !self.shipped.refused.contains_key(id));
        if due.is_empty() && billing_changed {
            let settings_alone = archive.pack(&archive.machine_id()?, &[])?;
            self.client.transfer(protocol::SHIPMENTS, settings_alone.encode())?;
            self.inventory.add(&settings_alone);
        }
        let batch = &due[..due.len().min(if self.to_send_alone > 0 { 1 } else { SESSIONS_AT_ONCE })];
        self.to_send_alone = self.to_send_alone.saturating_sub(1);
        let settled = match (self.send(archive, batch), batch) {
            (Err(error), [only]) if is_about_a_session(&error) => {
                self.shipped.refused.insert(only.clone(), error.to_string());
                1
            }
            (Err(error), several) if is_about_a_session(&error) => {
                self.to_send_alone = several.len();
                0
            }
            (completed, _) => completed?,
        };
        Ok(due.len() - settled)
    }

    fn send(&mut self, archive: &Archive, batch: &[SessionId]) -> Result<usize> {
        if batch.is_empty() {
            return Ok(0);
        }
        self.ends.retain(|_, (_, asked_at)| asked_at.elapsed() < ENDS_LIFETIME);
        if batch.iter().all(|id| self.ends.contains_key(id)) {
            match self.send_from_ends(archive, batch) {
                // The host may hold less than it did, as after a restore.
                Err(error) if error.code == ErrorCode::BadShipment => {}
                outcome => return outcome,
            }
        }
        let manifests = batch.iter().map(|id| archive.manifest(id)).collect::<Result<_, _>>()?;
        let ends: Vec<Ends> = self.client.ask(protocol::ENDS, &Manifests { manifests })?;
        self.ends.extend(batch.iter().cloned().zip(ends.into_iter().map(|ends| (ends, Instant::now()))));
        self.send_from_ends(archive, batch)
    }

    fn send_from_ends(&mut self, archive: &Archive, batch: &[SessionId]) -> Result<usize> {
        let with_ends = |id: &SessionId| Some((id.clone(), self.ends.get(id)?.0.clone()));
        let wanted: Vec<_> = batch.iter().filter_map(with_ends).collect();
        let shipment = archive.pack(&archive.machine_id()?, &wanted)?;
        let (packed, completed) = (shipment.encode(), shipment.completed().count());
        self.shipped.bytes += packed.len();
        self.client.transfer(protocol::SHIPMENTS, packed)?;
        self.inventory.add(&shipment);
        for id in batch {
            if let Some((ends, _)) = self.ends.get_mut(id) {
                ends.add(id, &shipment);
            }
        }
        self.shipped.sessions += completed;
        Ok(completed)
    }
}

/// Whether a session is at fault, and not the link. It must not hold up the others.
fn is_about_a_session(error: &Error) -> bool {
    matches!(error.cause(), Some(archive::Error::Damaged(_) | archive::Error::NotFound(_)))
        || matches!(error.code, ErrorCode::BadShipment | ErrorCode::NoRenderer | ErrorCode::BodyTooLarge)
}
