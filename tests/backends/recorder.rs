//! A back end that passes each call to another, and notes the answer.

use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse::{Changes, Operation, Perform, Result, RunTurn, SessionId, Streaming, TurnReport, TurnWatcher, Wall};
use longhouse_proof::Digest;
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Debug)]
pub(super) struct Exchange {
    /// As in `GET /api/sessions`.
    pub(super) route: String,
    /// The response. For a failure, the body that a host would send, which has the code, message and hint.
    pub(super) answer: Value,
    pub(super) error_kind: Option<longhouse::ErrorKind>,
}

#[derive(Clone, Default)]
pub(super) struct Log(Arc<Mutex<Vec<Exchange>>>);

impl Log {
    pub(super) fn take(&self) -> Vec<Exchange> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    fn note(&self, route: &str, outcome: Result<impl Serialize, &longhouse::Error>) {
        let error_kind = outcome.as_ref().err().map(|error| error.kind);
        let answer = outcome.map_or_else(|error| json!({ "error": error }), |response| json!(response));
        self.0.lock().unwrap().push(Exchange { route: route.into(), answer, error_kind });
    }
}

pub(super) struct Recorder<B> {
    backend: B,
    log: Log,
}

impl<B> Recorder<B> {
    pub(super) fn new(backend: B, log: &Log) -> Self {
        Self { backend, log: log.clone() }
    }

    fn noting<T: Serialize>(&self, route: &str, outcome: Result<T>) -> Result<T> {
        self.log.note(route, outcome.as_ref());
        outcome
    }

    fn noting_stream(&self, outcome: Result<Box<dyn Changes>>) -> Result<Box<dyn Changes>> {
        self.log.note("GET /api/events", outcome.as_ref().map(|_| ()));
        outcome
    }
}

fn route_of<R: Operation>() -> String {
    format!("{} {}", R::METHOD, R::PATH)
}

impl<R: Operation, B: Perform<R>> Perform<R> for Recorder<B> {
    fn perform(&self, request: R) -> Result<R::Response> {
        self.noting(&route_of::<R>(), self.backend.perform(request))
    }
}

impl<B: Streaming> Streaming for Recorder<B> {
    fn export_raw(&self, id: &str, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        self.noting("GET /api/sessions/{id}/raw", self.backend.export_raw(id, folder))
    }

    fn proof_evidence(&self, digest: Digest) -> Result<Vec<u8>> {
        self.noting("GET /api/agents/provider-capability-proofs/blobs/{sha256}", self.backend.proof_evidence(digest))
    }

    fn run(&self, turn: RunTurn, watcher: &mut dyn TurnWatcher) -> Result<TurnReport> {
        self.noting(&route_of::<RunTurn>(), self.backend.run(turn, watcher))
    }

    fn changes(&self, session: &SessionId) -> Result<Box<dyn Changes>> {
        self.noting_stream(self.backend.changes(session))
    }

    fn wall_changes(&self, wall: &Wall) -> Result<Box<dyn Changes>> {
        self.noting_stream(self.backend.wall_changes(wall))
    }
}
