//! Connecting a machine to a host, and disconnecting it.

use longhouse_agent::Machine;

use super::{Connection, RemoteControl, pass_on_forgetting};
use crate::{Error, PlainHttp, PublicUrl, Result};

/// Enrols a machine with a host, which then gets every session outside the excluded folders. Doing it again
/// changes the name or the choice of control.
#[derive(Clone, Debug)]
pub struct Connect {
    /// The host.
    pub url: PublicUrl,
    /// Whether it may be reached by plain HTTP.
    pub plain_http: PlainHttp,
    /// What to call this machine; by default, its name so far.
    pub name: Option<String>,
    /// What the host may do here.
    pub control: RemoteControl,
}

/// Gives a machine token, if one turns out to be needed.
pub trait TokenSource {
    /// A token, for which a person may be asked.
    fn require(&mut self) -> Result<String>;

    /// A token, if there is one to be had without asking.
    fn offer(&mut self) -> Option<String>;
}

impl Connect {
    /// Enrols, and keeps the record of the connection where only its owner can read it.
    pub fn apply(self, machine: &Machine, token: &mut dyn TokenSource) -> Result<Connection> {
        self.url.require_privacy(self.plain_http)?;
        let earlier = Connection::load(machine)?;
        if let Some(other) = earlier.as_ref().filter(|earlier| earlier.url != self.url) {
            let error = Error::failed(format!("this machine is connected to {}", other.url));
            return Err(error.with_hint("run `longhouse disconnect` first"));
        }
        let mut archive = machine.archive()?;
        if let Some(name) = &self.name {
            archive.rename_machine(name)?;
        }
        let connection = self.enrol(machine, earlier, token)?;
        // A copy has been given a name with its new id.
        let mut archive = machine.archive()?;
        if let Some(name) = &self.name
            && *name != archive.machine_name()?
        {
            archive.rename_machine(name)?;
            connection.remake(machine, connection.control.clone())?;
        }
        Ok(connection)
    }

    fn enrol(&self, machine: &Machine, earlier: Option<Connection>, token: &mut dyn TokenSource) -> Result<Connection> {
        let with_token = |token: String| Connection::make(machine, self.url.clone(), &token, self.control.clone());
        let Some(earlier) = earlier else { return with_token(token.require()?) };
        match earlier.remake(machine, self.control.clone()) {
            Err(error) if error.is_revoked() => with_token(token.require()?),
            Err(error) if error.is_copy() => match token.offer().map(with_token) {
                Some(made) if !made.as_ref().is_err_and(Error::is_copy) => made,
                _ => earlier.separate(machine, self.control.clone()),
            },
            remade => remade,
        }
    }
}

/// Ends a machine's connection. What was shipped stays on the host. Returns whether the host has revoked the token.
///
/// It fails if the host cannot be told, unless `force` is set. A copied data folder leaves the token to its original.
pub fn disconnect(machine: &Machine, force: bool) -> Result<bool> {
    let told = Connection::require(machine).and_then(|connection| {
        if connection.check().is_err_and(|error| error.is_copy()) {
            return Ok(false);
        }
        match pass_on_forgetting(machine).and_then(|()| connection.revoke_token()) {
            Err(error) if !error.is_revoked() => {
                Err(error.with_hint("try again when the host is back, or add --force"))
            }
            _ => Ok(true),
        }
    });
    let is_revoked = if force { told.unwrap_or(false) } else { told? };
    Connection::remove(machine)?;
    Ok(is_revoked)
}
