//! Making a copy of a data folder a machine of its own.

use std::fs::File;

use longhouse_agent::{Machine, Service};
use longhouse_core::MachineId;
use serde::Deserialize;

use super::{Connection, RemoteControl, protocol};
use crate::{Error, Result};

#[derive(Deserialize)]
struct IssuedToken {
    token: String,
}

impl Connection {
    /// For a record that was copied with its folder. Enrols this machine under an
    /// id and a token of its own. The token has the powers of the original's, and is revoked with it.
    pub(crate) fn separate(&self, machine: &Machine, control: RemoteControl) -> Result<Self> {
        // `watch` and `ship` may find out at the same time.
        let lock = File::create(machine.data_folder().join("connection.lock"))?;
        lock.lock()?;
        if let Some(newer) = Self::load(machine)?.filter(|current| current != self) {
            return Ok(newer);
        }
        let issued: IssuedToken = self.client()?.ask(protocol::COPY, &serde_json::json!({}))?;
        Self::make(machine, self.url.clone(), &issued.token, control)
    }
}

/// Sessions' ids derive from the machine's, so they change with it.
pub(super) fn take_new_id(machine: &Machine) -> Result<()> {
    let mut archive = machine.archive()?;
    let id = format!("{:016x}", getrandom::u64().map_err(Error::failed)?);
    let name = format!("{:.60}-{id:.4}", archive.machine_name()?);
    archive.become_machine(&MachineId::new(id), &name)?;
    Ok(Service::over(machine.clone(), archive)?.control().rebind_sessions()?)
}
