//! Keeping a run controllable when the state folder is deleted, or replaced by a backup.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::UnixListener;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::Supervisor;
use crate::store::{self, SOCKET};
use crate::{Error, Result, lock, logging};

const CHECK_EVERY: Duration = Duration::from_millis(500);

/// A deletion or a copy that is under way gets this long to finish.
const SETTLE_DELAY: Duration = Duration::from_millis(300);

/// Short, so that the command that makes the data folder again already finds the session.
const POLL_WHILE_GONE: Duration = Duration::from_millis(20);

/// The supervisor's socket, and the task that serves it.
pub(super) struct Listening {
    file: (u64, u64),
    task: JoinHandle<()>,
}

impl Supervisor {
    pub(super) fn listen(self: &Arc<Self>) -> Result<Listening> {
        let address = self.run.socket_path(SOCKET);
        // A restored folder may hold a dead copy of the socket.
        std::fs::remove_file(&address).ok();
        let listener = UnixListener::bind(&address).map_err(Error::of(&address))?;
        std::fs::set_permissions(&address, std::fs::Permissions::from_mode(0o600))?;
        Ok(Listening { file: store::identity(&address.metadata()?), task: tokio::spawn(self.clone().accept(listener)) })
    }

    /// Puts the run back on record whenever its files are gone. It never returns.
    pub(super) async fn stay_reachable(self: &Arc<Self>, mut listening: Listening) {
        loop {
            sleep(CHECK_EVERY).await;
            if self.is_reachable(&listening) {
                continue;
            }
            sleep(SETTLE_DELAY).await;
            // Making the data folder here could put it in the way of a backup that is about to be moved in.
            while self.run.spec().store.root().parent().is_some_and(|data| !data.is_dir()) {
                sleep(POLL_WHILE_GONE).await;
            }
            match self.reinstate() {
                Ok(fresh) => {
                    tracing::info!("run files written again");
                    listening.task.abort();
                    listening = fresh;
                }
                Err(error) => logging::warn(error),
            }
        }
    }

    fn is_reachable(&self, listening: &Listening) -> bool {
        let socket = self.run.folder().join(SOCKET).metadata();
        socket.is_ok_and(|file| store::identity(&file) == listening.file)
            && self.run.with_session(|session| session.owner.is_on_record()).unwrap_or(true)
    }

    /// The claims come back before the socket does, so that no retry is carried out a second time.
    fn reinstate(self: &Arc<Self>) -> Result<Listening> {
        self.run.reinstate()?;
        for (claim, delivery) in lock(&self.receipts).values() {
            claim.reinstate(delivery.clone())?;
        }
        self.listen()
    }
}
