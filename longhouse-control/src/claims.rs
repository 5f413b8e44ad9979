//! Durable claims: a command is written down under its request id before it is carried out.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use camino::Utf8PathBuf;
use longhouse_core::control::{Command, Delivery, Receipt};
use longhouse_core::{ErrorCode, RequestId, SessionId};
use serde::{Deserialize, Serialize};

use crate::store::{self, Durability, Store};
use crate::{Control, Error, Result};

const MAX_REQUEST_ID_BYTES: usize = 200;

/// The caller's request id, or a random one.
pub(crate) fn checked_or_new(request: Option<RequestId>) -> Result<RequestId> {
    let request = match request {
        Some(request) => request,
        None => RequestId::new(store::random_uuid()?),
    };
    if !(1..=MAX_REQUEST_ID_BYTES).contains(&request.as_str().len()) {
        return Err(Error::refused(
            ErrorCode::BadRequestId,
            format!("a request id has 1 to {MAX_REQUEST_ID_BYTES} bytes"),
        ));
    }
    Ok(request)
}

/// The claim of one request id in one session. Only the session's owner writes it.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    folder: Utf8PathBuf,
    path: Utf8PathBuf,
    command: String,
    /// Whether the command is carried out even if its claim cannot be written.
    stops: bool,
}

/// The claims of interrupts and terminations that could not be written, as on a full disk. A run must
/// still be stoppable then, so this process keeps them in memory instead.
fn unwritten() -> MutexGuard<'static, BTreeMap<Utf8PathBuf, StoredClaim>> {
    static CLAIMS: Mutex<BTreeMap<Utf8PathBuf, StoredClaim>> = Mutex::new(BTreeMap::new());
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredClaim {
    /// A digest, so that no prompt is kept here.
    command: String,
    delivery: Delivery,
}

/// Stands for the digest in the claim of a queued message that was cancelled.
const CANCELLED: &str = "cancelled";

pub(crate) fn conflict() -> Error {
    Error::refused(ErrorCode::RequestConflict, "that request id was used for another command; choose a new one")
}

fn folder_of(store: &Store, session: &SessionId) -> Utf8PathBuf {
    store.session(session).join("claims")
}

fn path_of(store: &Store, session: &SessionId, request: &RequestId) -> Utf8PathBuf {
    folder_of(store, session).join(store::digest(request.as_str()))
}

impl Control {
    /// The receipt that a repeat under this request id would get. `None` if nothing was sent under it.
    pub fn receipt(&self, id: &SessionId, request: &RequestId) -> Result<Option<Receipt>> {
        let written = store::read_json::<StoredClaim>(&path_of(&self.store, id, request))?;
        Ok(written.filter(|written| written.command != CANCELLED).map(|written| written.delivery.state))
    }
}

impl Claim {
    pub(crate) fn new(store: &Store, session: &SessionId, request: &RequestId, command: &Command) -> Result<Self> {
        let folder = folder_of(store, session);
        let path = path_of(store, session, request);
        let stops = command.stops();
        let command = store::digest(&serde_json::to_string(command).map_err(Error::of("a command"))?);
        Ok(Self { path, folder, command, stops })
    }

    /// The receipt of an earlier try. One that was cut short is unconfirmed.
    pub(crate) fn earlier(&self) -> Result<Option<Delivery>> {
        let remembered = unwritten().get(&self.path).cloned();
        let written = match remembered {
            Some(written) => Some(written),
            None => store::read_json(&self.path)?,
        };
        match written {
            Some(written) if written.command == CANCELLED => Err(Error::refused(
                ErrorCode::RequestConflict,
                "the message with that request id was cancelled; choose a new one",
            )),
            Some(written) if written.command != self.command => Err(conflict()),
            written => Ok(written.map(|written| written.delivery)),
        }
    }

    /// Records the claim. From here on the command counts as sent, even if this process dies.
    pub(crate) async fn take(&self) -> Result<()> {
        self.record(Receipt::Unconfirmed.into()).await
    }

    /// Uses up the request id of a message that was never sent, unless another command has taken it.
    pub(crate) async fn cancel(self) -> Result<()> {
        if self.path.exists() {
            return Ok(());
        }
        Self { command: CANCELLED.into(), ..self }.record(Receipt::Queued.into()).await
    }

    pub(crate) async fn record(&self, delivery: Delivery) -> Result<()> {
        let written = StoredClaim { command: self.command.clone(), delivery };
        let folder = self.folder.clone();
        let path = self.path.clone();
        let copy = written.clone();
        // A sync can take long, and keystrokes share this thread.
        let write = tokio::task::spawn_blocking(move || {
            store::make_folder(&folder)?;
            store::write_json(&path, &copy, Durability::Synced)
        });
        match write.await.map_err(Error::of("a claim"))? {
            Ok(()) => unwritten().remove(&self.path),
            Err(_) if self.stops => unwritten().insert(self.path.clone(), written),
            Err(error) => return Err(error),
        };
        Ok(())
    }

    /// Writes a receipt again, after the state folder was deleted or replaced.
    pub(crate) fn reinstate(&self, delivery: Delivery) -> Result<()> {
        store::make_folder(&self.folder)?;
        store::write_json(&self.path, &StoredClaim { command: self.command.clone(), delivery }, Durability::Cached)
    }

    /// Frees the request id, because nothing reached the provider.
    pub(crate) fn release(&self) -> Result<()> {
        if unwritten().remove(&self.path).is_some() && !self.path.exists() {
            return Ok(());
        }
        std::fs::remove_file(&self.path).map_err(Error::of(&self.path))
    }
}
