//! How the latest turns that our sends started have ended, so that a sender gets its own turn's reply
//! even when another turn has followed.

use camino::Utf8PathBuf;
use longhouse_core::control::LastTurn;
use longhouse_core::{RequestId, SessionId};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::store::{self, Durability, Store};

const KEPT_TURNS: usize = 16;

#[derive(Serialize, Deserialize)]
struct SentTurn {
    requests: Vec<RequestId>,
    turn: LastTurn,
}

pub(crate) fn path(store: &Store, session: &SessionId) -> Utf8PathBuf {
    store.session(session).join("turns.json")
}

/// A file that is damaged has no turns, and is replaced at the end of the next.
fn read(store: &Store, session: &SessionId) -> Vec<SentTurn> {
    store::read_json(&path(store, session)).ok().flatten().unwrap_or_default()
}

pub(crate) fn add(store: &Store, session: &SessionId, requests: Vec<RequestId>, turn: LastTurn) -> Result<()> {
    let mut turns = read(store, session);
    turns.drain(..turns.len().saturating_sub(KEPT_TURNS - 1));
    turns.push(SentTurn { requests, turn });
    store::write_json(&path(store, session), &turns, Durability::Cached)
}

pub(crate) fn find(store: &Store, session: &SessionId, request: &RequestId) -> Option<LastTurn> {
    read(store, session).into_iter().rfind(|sent| sent.requests.contains(request)).map(|sent| sent.turn)
}
