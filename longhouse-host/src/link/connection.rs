//! A machine's record of its host, and its requests to it.

use std::io::{self, Write};
use std::time::Duration;
use std::{fmt, fs};

use camino::Utf8PathBuf;
use longhouse_agent::Machine;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::protocol::{self, Enrolment, Manifests};
use super::{Fingerprint, LinkError, RemoteControl, copy};
use crate::PublicUrl;
use crate::client::Client;

const FILE_NAME: &str = "connection.json";
const PATIENCE: Duration = Duration::from_secs(60);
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
    pub fn make(machine: &Machine, url: PublicUrl, token: &str, control: RemoteControl) -> Result<Self, LinkError> {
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

    fn enrol(&self, machine: &Machine) -> Result<(), LinkError> {
        let archive = machine.archive()?;
        let enrolment =
            Enrolment { machine: archive.machine_id()?, name: archive.machine_name()?, control: self.control.clone() };
        Line::new(self)?.tell(protocol::ENROLMENT, &enrolment)
    }

    /// Asks the host whether it still takes this machine.
    pub fn check(&self) -> Result<(), LinkError> {
        let nothing = Manifests { manifests: Vec::new() };
        Line::new(self)?.ask_within::<IgnoredAny>(protocol::ENDS, &nothing, CHECK_TIMEOUT).map(drop)
    }

    /// The machine's connection, if it has one.
    pub fn load(machine: &Machine) -> Result<Option<Self>, LinkError> {
        let record: Option<Self> = match fs::read(path(machine)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(unusable(machine))?,
        };
        Ok(record.map(|record| Self { fingerprint: Fingerprint::of(machine), ..record }))
    }

    /// The same host and token, with another choice of control.
    pub fn remake(&self, machine: &Machine, control: RemoteControl) -> Result<Self, LinkError> {
        Self::make(machine, self.url.clone(), &self.token, control)
    }

    /// Has the host revoke the token. What was shipped stays there.
    pub fn resign(&self) -> Result<(), LinkError> {
        match self.client()?.delete::<IgnoredAny>(protocol::ENROLMENT).map_err(LinkError::from) {
            Err(error) if !error.is_revoked() => Err(error),
            _ => Ok(()),
        }
    }

    /// Removes the record. From then on, nothing is shipped and no order is carried out.
    pub fn remove(machine: &Machine) -> Result<(), LinkError> {
        fs::remove_file(path(machine)).map_err(unusable(machine))
    }

    /// A client with the machine's token, which reads other machines only if it was made to.
    pub fn client(&self) -> Result<Client, LinkError> {
        let fingerprint = serde_json::to_string(&self.fingerprint).map_err(io::Error::from)?;
        Ok(Client::new(self.url.clone(), &self.token)?.with_header(protocol::FINGERPRINT, fingerprint))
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

fn unusable(machine: &Machine) -> impl Fn(io::Error) -> LinkError {
    |error| LinkError::Record { path: path(machine), cause: error.to_string() }
}

/// Requests of the protocol. Each has a time limit, since a dead link sends no sign.
#[derive(Clone, Debug)]
pub(super) struct Line(Client);

impl Line {
    pub(super) fn new(connection: &Connection) -> Result<Self, LinkError> {
        connection.client().map(Self)
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, path: &str, message: &impl Serialize) -> Result<T, LinkError> {
        self.ask_within(path, message, PATIENCE)
    }

    pub(super) fn tell(&self, path: &str, message: &impl Serialize) -> Result<(), LinkError> {
        self.ask::<IgnoredAny>(path, message).map(drop)
    }

    pub(super) fn ask_within<T: DeserializeOwned>(
        &self,
        path: &str,
        message: &impl Serialize,
        time: Duration,
    ) -> Result<T, LinkError> {
        let answer = self.0.post_bytes(path, serde_json::to_vec(message).map_err(io::Error::from)?, time)?;
        Ok(self.0.parse(&answer[..])?)
    }

    /// For a request that carries a shipment, or is answered with one.
    pub(super) fn haul(&self, path: &str, body: Vec<u8>) -> Result<Vec<u8>, LinkError> {
        Ok(self.0.post_bytes(path, body, protocol::SHIPMENT_TIME)?)
    }
}
