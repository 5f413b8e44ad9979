//! A machine's side of the link.

mod backoff;
mod bell;
mod courier;
mod orders;
mod reporter;
mod shipper;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use longhouse_agent::Machine;
use longhouse_agent::watch::WatchHandle;

use self::bell::Bell;
use self::courier::Courier;
pub use self::shipper::Shipped;
use self::shipper::Shipper;
use super::{Connection, LinkError};

/// How often a machine with no link looks for a new connection.
const LOOK: Duration = Duration::from_secs(2);

/// Keeps a machine's host up to date, and takes its orders. It holds no state of its own: the archive is
/// the spool, so it can be ended at any moment, and an outage of any length loses nothing.
#[derive(Debug)]
pub struct Uplink {
    machine: Machine,
}

impl Uplink {
    /// The uplink of this machine, connected or not.
    pub fn new(machine: Machine) -> Self {
        Self { machine }
    }

    /// Ships all that the archive holds and the host lacks, with one try. It does not sync.
    pub fn ship(&self, connection: &Connection) -> Result<Shipped, LinkError> {
        let (mut shipper, archive) = (self.shipper(connection)?, self.machine.archive()?);
        while shipper.step(&archive)? > 0 {}
        Ok(shipper.into_account())
    }

    /// Has the host forget what was forgotten here, and ships nothing.
    pub fn pass_on_forgetting(&self, connection: &Connection) -> Result<(), LinkError> {
        self.shipper(connection)?.forget(&self.machine.archive()?).map(drop)
    }

    fn shipper(&self, connection: &Connection) -> Result<Shipper, LinkError> {
        match Shipper::new(connection) {
            Err(error) if error.is_separate_copy() => {
                Shipper::new(&connection.separate(&self.machine, connection.control.clone())?)
            }
            shipper => shipper,
        }
    }

    /// Follows a watcher on threads of its own, for as long as that lasts. It notices `connect` and
    /// `disconnect` by itself. Its troubles become the watcher's news.
    pub fn follow(self, watcher: WatchHandle) {
        let (bell, news) = (Arc::new(Bell::default()), watcher.subscribe());
        let ringer = bell.clone();
        thread::spawn(move || {
            news.iter().for_each(|_| ringer.ring());
            ringer.close();
        });
        thread::spawn(move || {
            let (mut revoked, mut told) = (None, None);
            while !bell.is_closed() {
                let ended = Connection::load(&self.machine).and_then(|connection| {
                    let Some(connection) = connection.filter(|new| revoked.as_ref() != Some(new)) else {
                        return Ok(());
                    };
                    let ended = Courier::run(&self.machine, &connection, &bell, &watcher);
                    revoked = ended.as_ref().is_err_and(LinkError::is_revoked).then_some(connection);
                    ended
                });
                let trouble = ended.err().map(|error| match error.is_revoked() {
                    true => {
                        "the host has revoked this machine's token, so the link has ended; connect again with a new one"
                            .into()
                    }
                    false => format!("there is no link to the host: {error}"),
                });
                trouble.iter().filter(|new| told.as_ref() != Some(*new)).for_each(|new| watcher.warn(new));
                told = trouble;
                thread::sleep(LOOK);
            }
        });
    }
}

/// The machine, with the latest settings that can be used.
fn latest(machine: &Machine) -> Machine {
    machine.reloaded().unwrap_or_else(|_| machine.clone())
}
