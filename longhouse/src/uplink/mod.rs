//! What keeps a machine's link to its host up.

mod backoff;
mod orders;
mod reporter;
mod rounds;
mod signal;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use longhouse_agent::Machine;
use longhouse_agent::notification::LinkedHost;
use longhouse_agent::watch::WatchHandle;

use self::rounds::UplinkLoop;
use self::signal::SyncSignal;
use crate::Result;
use crate::link::Connection;

/// How often a machine with no link looks for a new connection.
const CONNECTION_POLL: Duration = Duration::from_secs(2);

/// Keeps a machine's host up to date, and takes its orders. It holds no state of its own: the archive is
/// the spool, so it can be ended at any moment, and an outage of any length loses nothing.
#[derive(Debug)]
pub struct Uplink {
    machine: Machine,
    /// A connection whose token the host has revoked. It is not tried again.
    revoked: Option<Connection>,
}

impl Uplink {
    /// Runs on threads of its own for as long as the watcher does. It notices `connect` and `disconnect` by
    /// itself, and logs its troubles.
    pub fn start(machine: Machine, watcher: &WatchHandle) {
        let signal = Arc::new(SyncSignal::default());
        let (news, requester) = (watcher.subscribe(), signal.clone());
        thread::spawn(move || {
            news.iter().for_each(|_| requester.request());
            requester.close();
        });
        thread::spawn(move || Self { machine, revoked: None }.run(&signal));
    }

    fn run(&mut self, signal: &Arc<SyncSignal>) {
        let mut last_trouble = None;
        while !signal.is_closed() {
            let trouble = self.serve_connection(signal).err().map(|error| match error.is_revoked() {
                true => {
                    "the host has revoked this machine's token, so the link has ended; connect again with a new one"
                        .into()
                }
                false => format!("there is no link to the host: {error}"),
            });
            if let Some(new) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                tracing::warn!("{new}");
            }
            last_trouble = trouble;
            thread::sleep(CONNECTION_POLL);
        }
    }

    /// Returns at once if there is no connection to serve.
    fn serve_connection(&mut self, signal: &Arc<SyncSignal>) -> Result<()> {
        let connection =
            Connection::load(&self.machine)?.filter(|connection| self.revoked.as_ref() != Some(connection));
        let Some(connection) = connection else { return Ok(()) };
        // If these fail, only the link in a notification is affected.
        let _ = LinkedHost::Connected.announce(&self.machine, Some(connection.url.to_string()));
        let ended = UplinkLoop::run(&self.machine, &connection, signal);
        let _ = LinkedHost::Connected.announce(&self.machine, None);
        self.revoked = ended.as_ref().is_err_and(crate::Error::is_revoked).then_some(connection);
        ended
    }
}
