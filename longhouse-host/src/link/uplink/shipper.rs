//! Bringing the host's copy of a machine's archive up to date, one shipment at a time.

use std::collections::BTreeMap;

use longhouse_archive::shipping::{Backlog, Ends, Inventory};
use longhouse_archive::{Archive, Error};
use longhouse_core::SessionId;
use serde::Serialize;

use crate::link::connection::Line;
use crate::link::protocol::{self, Manifests, Sessions};
use crate::link::{Connection, LinkError};

const SESSIONS_AT_ONCE: usize = 32;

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
pub(super) struct Shipper {
    line: Line,
    theirs: Inventory,
    /// After a refusal, this many sessions go alone, to find the one that is at fault.
    suspects: usize,
    account: Shipped,
}

impl Shipper {
    pub(super) fn new(connection: &Connection) -> Result<Self, LinkError> {
        let line = Line::new(connection)?;
        let theirs = line.ask(protocol::INVENTORY, &serde_json::json!({}))?;
        Ok(Self { line, theirs, suspects: 0, account: Shipped::default() })
    }

    pub(super) fn theirs(&self) -> &Inventory {
        &self.theirs
    }

    pub(super) fn refused(&self) -> &BTreeMap<SessionId, String> {
        &self.account.refused
    }

    pub(super) fn held_back(&self) -> &[SessionId] {
        &self.account.held_back
    }

    pub(super) fn into_account(self) -> Shipped {
        self.account
    }

    /// Passes on what was forgotten, and returns what else is due.
    pub(super) fn forget(&mut self, archive: &Archive) -> Result<Backlog, LinkError> {
        let backlog = archive.backlog(&self.theirs)?;
        if !backlog.forgotten.is_empty() {
            self.line.tell(protocol::FORGET, &Sessions { sessions: backlog.forgotten.clone() })?;
            self.theirs.forget(&backlog.forgotten);
            self.account.forgotten += backlog.forgotten.len();
        }
        self.account.held_back.clone_from(&backlog.held_back);
        Ok(backlog)
    }

    /// Sends at most one shipment, and returns how many sessions are still due.
    pub(super) fn step(&mut self, archive: &Archive) -> Result<usize, LinkError> {
        let Backlog { changed: mut due, billing_changed, .. } = self.forget(archive)?;
        due.retain(|id| !self.account.refused.contains_key(id));
        if due.is_empty() && billing_changed {
            let settings_alone = archive.pack(&archive.machine_id()?, &[])?;
            self.line.haul(protocol::SHIPMENTS, settings_alone.encode())?;
            self.theirs.add(&settings_alone);
        }
        let batch = &due[..due.len().min(if self.suspects > 0 { 1 } else { SESSIONS_AT_ONCE })];
        self.suspects = self.suspects.saturating_sub(1);
        let settled = match (self.send(archive, batch), batch) {
            (Err(error), [only]) if is_of_the_cargo(&error) => {
                self.account.refused.insert(only.clone(), error.to_string());
                1
            }
            (Err(error), several) if is_of_the_cargo(&error) => {
                self.suspects = several.len();
                0
            }
            (completed, _) => completed?,
        };
        Ok(due.len() - settled)
    }

    fn send(&mut self, archive: &Archive, batch: &[SessionId]) -> Result<usize, LinkError> {
        if batch.is_empty() {
            return Ok(0);
        }
        let manifests = batch.iter().map(|id| archive.manifest(id)).collect::<Result<_, _>>()?;
        let ends: Vec<Ends> = self.line.ask(protocol::ENDS, &Manifests { manifests })?;
        let shipment = archive.pack(&archive.machine_id()?, &batch.iter().cloned().zip(ends).collect::<Vec<_>>())?;
        let (packed, completed) = (shipment.encode(), shipment.completed().count());
        self.account.bytes += packed.len();
        self.line.haul(protocol::SHIPMENTS, packed)?;
        self.theirs.add(&shipment);
        self.account.sessions += completed;
        Ok(completed)
    }
}

/// Whether a session is at fault, and not the link. It must not hold up the others.
fn is_of_the_cargo(error: &LinkError) -> bool {
    matches!(error, LinkError::Archive(Error::Damaged(_) | Error::BadShipment(_) | Error::NotFound(_)))
        || matches!(error.code(), Some("bad_shipment" | "no_renderer" | "body_too_large"))
}
