//! Bringing another machine's session here from the host.

use std::io;

use longhouse_archive::shipping::{Manifest, Shipment};
use longhouse_archive::{Archive, Session};
use longhouse_core::SessionId;

use super::connection::Line;
use super::protocol::{self, Sessions, Wanted};
use super::{Connection, LinkError};

impl Connection {
    /// Copies the evidence of one of the host's sessions, with all that restoring it takes, into a scratch
    /// archive. Every byte is checked against its hash. Returns the session as that archive has it.
    pub fn fetch(&self, session: &Session, scratch: &mut Archive) -> Result<Session, LinkError> {
        let (line, machine) = (Line::new(self)?, &session.machine_id);
        let mut kin: Vec<(SessionId, Manifest)> =
            line.ask(protocol::KIN, &Sessions { sessions: vec![session.id.clone()] })?;
        while !kin.is_empty() {
            let ends = kin.iter().map(|(id, manifest)| Ok((id.clone(), scratch.ends(machine, manifest)?)));
            let wanted = Wanted { machine: machine.clone(), sessions: ends.collect::<Result<_, LinkError>>()? };
            let packed = line.haul(protocol::EVIDENCE, serde_json::to_vec(&wanted).map_err(io::Error::from)?)?;
            let shipment = Shipment::decode(&packed)?;
            if shipment.is_empty() {
                // The rest was forgotten meanwhile.
                break;
            }
            scratch.receive(machine, &shipment)?;
            shipment.completed().for_each(|done| kin.retain(|(id, _)| *id != done));
        }
        Ok(scratch.session(session.id.as_str())?)
    }
}
