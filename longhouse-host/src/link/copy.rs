//! Making a copy of a data folder a machine of its own.

use std::fs::File;

use longhouse_agent::{Machine, Service, service};
use longhouse_core::MachineId;

use super::connection::Line;
use super::{Connection, LinkError, RemoteControl, protocol};
use crate::IssuedToken;
use crate::store::random_hex;

impl Connection {
    /// For a record that [was copied](LinkError::is_copy) with its folder. Enrols this machine under an
    /// id and a token of its own. The token has the powers of the original's, and is revoked with it.
    pub fn separate(&self, machine: &Machine, control: RemoteControl) -> Result<Self, LinkError> {
        // `watch` and `ship` may find out at the same time.
        let turn = File::create(machine.data_folder().join("connection.lock"))?;
        turn.lock()?;
        if let Some(newer) = Self::load(machine)?.filter(|current| current != self) {
            return Ok(newer);
        }
        let issued: IssuedToken = Line::new(self)?.ask(protocol::COPY, &serde_json::json!({}))?;
        Self::make(machine, self.url.clone(), &issued.token, control)
    }
}

/// Sessions' ids derive from the machine's, so they change with it.
pub(super) fn take_new_id(machine: &Machine) -> Result<(), LinkError> {
    let (mut archive, id) = (machine.archive()?, random_hex::<8>()?);
    let name = format!("{:.60}-{id:.4}", archive.machine_name()?);
    archive.become_machine(&MachineId::new(id), &name)?;
    Ok(Service::over(machine.clone(), archive)?.control().rebind_sessions().map_err(service::Error::from)?)
}
