//! Bringing another machine's session here from the host.

use longhouse_archive::shipping::{Manifest, Shipment};
use longhouse_archive::{Archive, Session};
use longhouse_core::SessionId;

use super::Connection;
use super::protocol::{self, Sessions, Wanted};
use crate::Result;

impl Connection {
    /// Copies the evidence of one of the host's sessions, with all that restoring it takes, into a scratch
    /// archive. Every byte is checked against its hash. Returns the session as that archive has it.
    pub(crate) fn fetch(&self, session: &Session, scratch: &mut Archive) -> Result<Session> {
        let (client, machine) = (self.client()?, &session.machine_id);
        let mut needed: Vec<(SessionId, Manifest)> =
            client.ask(protocol::DEPENDENCIES, &Sessions { sessions: vec![session.id.clone()] })?;
        while !needed.is_empty() {
            let ends = needed.iter().map(|(id, manifest)| Ok((id.clone(), scratch.ends(machine, manifest)?)));
            let wanted = Wanted { machine: machine.clone(), sessions: ends.collect::<Result<_>>()? };
            let packed = client.transfer(protocol::EVIDENCE, serde_json::to_vec(&wanted)?)?;
            let shipment = Shipment::decode(&packed)?;
            if shipment.is_empty() {
                // The rest was forgotten meanwhile.
                break;
            }
            scratch.receive(machine, &shipment)?;
            shipment.completed().for_each(|done| needed.retain(|(id, _)| *id != done));
        }
        Ok(scratch.session(session.id.as_str())?)
    }
}
