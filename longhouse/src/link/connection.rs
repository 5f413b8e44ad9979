//! A machine's record of its host.

use std::io::{self, Write};
use std::time::Duration;
use std::{fmt, fs};

use camino::Utf8PathBuf;
use longhouse_agent::Machine;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::protocol::{self, Enrolment, Manifests};
use super::{Fingerprint, LinkClient, RemoteControl, copy};
use crate::remote::Transport;
use crate::{Error, PublicUrl, Remote, Result};

const FILE_NAME: &str = "connection.json";
const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// The one host that a machine is enrolled with.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Connection {
    /// The host.
    pub url: PublicUrl,
    /// What it may do here.
    pub control: RemoteControl,
    token: String,
    /// Of the folder that the record was found in.
    #[serde(skip)]
    fingerprint: Fingerprint,
}

impl Connection {
    /// Enrols the machine with a machine token, and keeps the record where only its owner can read it.
    /// Doing it again changes the choice of control. A copy of another machine's data folder takes a new id.
    pub(super) fn make(machine: &Machine, url: PublicUrl, token: &str, control: RemoteControl) -> Result<Self> {
        machine.archive()?;
        let connection = Self { url, control, token: token.trim().to_owned(), fingerprint: Fingerprint::of(machine) };
        match connection.enrol(machine) {
            Err(error) if error.is_copy() && Self::load(machine)?.is_none_or(|old| old.token != connection.token) => {
                copy::take_new_id(machine)?;
                connection.enrol(machine)?;
            }
            enrolled => enrolled?,
        }
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(machine.data_folder())?;
            file.write_all(&serde_json::to_vec_pretty(&connection)?)?;
            file.as_file().sync_all()?;
            io::Result::Ok(file.persist(path(machine))?)
        };
        save().map_err(unusable(machine))?;
        Ok(connection)
    }

    fn enrol(&self, machine: &Machine) -> Result<()> {
        let archive = machine.archive()?;
        let enrolment =
            Enrolment { machine: archive.machine_id()?, name: archive.machine_name()?, control: self.control.clone() };
        self.client()?.tell(protocol::ENROLMENT, &enrolment)
    }

    /// Asks the host whether it still takes this machine.
    pub(super) fn check(&self) -> Result<()> {
        let nothing = Manifests { manifests: Vec::new() };
        self.client()?.ask_within::<IgnoredAny>(protocol::ENDS, &nothing, CHECK_TIMEOUT).map(drop)
    }

    /// The machine's connection, if it has one.
    pub fn load(machine: &Machine) -> Result<Option<Self>> {
        let record: Option<Self> = match fs::read(path(machine)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(unusable(machine))?,
        };
        Ok(record.map(|record| Self { fingerprint: Fingerprint::of(machine), ..record }))
    }

    /// The same host and token, with another choice of control.
    pub(super) fn remake(&self, machine: &Machine, control: RemoteControl) -> Result<Self> {
        Self::make(machine, self.url.clone(), &self.token, control)
    }

    /// The machine's connection, failing if it has none.
    pub fn require(machine: &Machine) -> Result<Self> {
        let missing =
            || Error::failed("this machine is connected to no host").with_hint("`longhouse connect URL` does that");
        Self::load(machine)?.ok_or_else(missing)
    }

    /// Has the host revoke the token. What was shipped stays there.
    pub(super) fn revoke_token(&self) -> Result<()> {
        self.client()?.delete(protocol::ENROLMENT)
    }

    /// Removes the record. From then on, nothing is shipped and no order is carried out.
    pub(super) fn remove(machine: &Machine) -> Result<()> {
        fs::remove_file(path(machine)).map_err(unusable(machine))
    }

    /// The host, as the machine's token sees it. That reads other machines only if it was made to.
    pub fn remote(&self) -> Result<Remote> {
        Ok(Remote::over(self.transport()?))
    }

    pub(crate) fn client(&self) -> Result<LinkClient> {
        Ok(LinkClient(self.transport()?))
    }

    fn transport(&self) -> Result<Transport> {
        let fingerprint = serde_json::to_string(&self.fingerprint)?;
        Ok(Transport::new(self.url.clone(), &self.token)?.with_header(protocol::FINGERPRINT, fingerprint))
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("url", &self.url).field("control", &self.control).finish_non_exhaustive()
    }
}

fn path(machine: &Machine) -> Utf8PathBuf {
    machine.data_folder().join(FILE_NAME)
}

fn unusable(machine: &Machine) -> impl Fn(io::Error) -> Error {
    |error| {
        Error::failed(format!("{}: {error}", path(machine)))
            .with_hint("`longhouse disconnect --force` removes it")
            .with_cause(error)
    }
}
