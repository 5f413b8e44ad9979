//! Finding a session that another machine ran, so that it can go on here.

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse_agent::service::{State, Status};
use longhouse_archive::{Archive, Error, Session};
use longhouse_core::control::RunState;
use longhouse_host::client::{Client, ClientError};
use longhouse_host::link::{Connection, LinkError};
use longhouse_host::{HostStore, OwnerId};
use tempfile::TempDir;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

/// A session, and an archive that holds its evidence.
pub(super) struct Found {
    pub(super) session: Session,
    pub(super) archive: Archive,
    /// What its machine says of it, if that is another one.
    elsewhere: Option<Option<State>>,
    _scratch: Option<TempDir>,
}

impl Found {
    /// Looks in this machine's archive, and then asks the host that it is connected to.
    pub(super) fn new(context: &Context, archive: Archive, id: &str) -> Outcome<Self> {
        match archive.session(id) {
            Ok(session) if archive.is_local(&session)? => {
                Ok(Self { session, archive, elsewhere: None, _scratch: None })
            }
            // Only a host holds another machine's sessions.
            Ok(session) => {
                let mut states =
                    HostStore::open(&context.machine.data_folder())?.states(OwnerId::LOCAL, Timestamp::now())?;
                Ok(Self { elsewhere: Some(states.remove(&session.id)), session, archive, _scratch: None })
            }
            Err(Error::NotFound(_)) if let Some(connection) = Connection::load(&context.machine)? => {
                Self::fetch(context, &connection, id)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn fetch(context: &Context, connection: &Connection, id: &str) -> Outcome<Self> {
        let Status { session, state, .. } = match connection.client()?.get(&Client::session_path(id, "/status"), &[]) {
            Err(ClientError::Declined(declined)) if declined.code == "no_session" => {
                let hint =
                    "for another machine's session, connect with a token from `token create --kind machine --read-all`";
                return Err(Failure::from(ClientError::Declined(declined)).hint(hint));
            }
            status => status?,
        };
        // In the data folder, which only its owner can read.
        let scratch = tempfile::Builder::new()
            .prefix("fetched-")
            .tempdir_in(context.machine.data_folder())
            .map_err(LinkError::from)?;
        let folder = Utf8Path::from_path(scratch.path()).expect("the data folder's path is UTF-8");
        let mut archive = Archive::open(folder, context.machine.registry().clone())?;
        let session = connection.fetch(&session, &mut archive)?;
        Ok(Self { session, archive, elsewhere: Some(Some(state)), _scratch: Some(scratch) })
    }

    pub(super) fn is_from_elsewhere(&self) -> bool {
        self.elsewhere.is_some()
    }

    /// Refuses while its own machine reports a live owner. Unknown is not ended, so that gets a warning.
    pub(super) fn require_no_owner(&self) -> Outcome {
        let machine = &self.session.machine;
        match self.elsewhere.as_ref().and_then(Option::as_ref) {
            Some(state) if state.is_live() && !state.inferred => {
                let message = format!("the session is running on {machine}");
                return Err(Failure::refused("run_active", message).hint("end it there first"));
            }
            Some(state) if state.run == RunState::Ended => {}
            _ => output::warn(&format!(
                "whether it still runs on {machine} is unknown; if it does, the two go separate ways"
            )),
        }
        Ok(())
    }
}
