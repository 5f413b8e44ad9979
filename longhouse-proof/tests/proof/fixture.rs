//! A store in a temporary folder, and a remote store in memory that counts its reads.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use camino::Utf8PathBuf;
use jiff::{SignedDuration, Timestamp};
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Capability, Level, Mode, Support};
use longhouse_proof::*;
use serde_json::json;
use tempfile::TempDir;

pub(crate) const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

pub(crate) fn acme() -> ProviderId {
    ProviderId::new("acme")
}

/// Can do all but steer.
pub(crate) struct Declared;

impl Capability for Declared {
    fn support(&self, _: Mode, action: Action) -> Support {
        match action {
            Action::Steer => Support::No { reason: "it cannot" },
            _ => Support::Yes { mechanism: "a socket", level: Level::Verified },
        }
    }
}

/// The scenario has the capability's name.
pub(crate) fn requirement(capability: &str) -> Requirement {
    Requirement::new(acme(), capability, capability, "heard")
}

pub(crate) fn criteria() -> Criteria {
    Criteria::new([requirement("send")]).provider(acme(), &Declared)
}

/// An attempt at `requirement("send")` on the real CLI.
pub(crate) fn attempt(outcome: ProofOutcome, hours_ago: i64) -> Attempt {
    Attempt {
        subject: Subject {
            provider: acme(),
            provider_version: Some("1.0".into()),
            executable_digest: Some(Digest::of("executable")),
            longhouse_build: "build-1".into(),
            adapter_digest: Digest::of("adapter"),
            platform: "linux-x86_64".into(),
            mode: Mode::Helm,
        },
        claim: Claim {
            scenario: "send".into(),
            scenario_revision: 1,
            oracle_digest: Digest::of("oracle"),
            assertion: "heard".into(),
            variant: None,
            outcome,
        },
        evidence_class: EvidenceClass::LiveNoToken,
        generated_at: NOW - SignedDuration::from_hours(hours_ago),
        producer: "devbox-qualifier".into(),
        invocation_id: "run-1".into(),
    }
}

pub(crate) fn with(mut attempt: Attempt, change: impl FnOnce(&mut Attempt)) -> Attempt {
    change(&mut attempt);
    attempt
}

/// A log, and a cleanup receipt that is the same for every proof.
pub(crate) fn artifacts(log: &str) -> Artifacts {
    let mut artifacts = Artifacts::new(&json!({"survivors": 0}));
    artifacts.add("log", "text/plain", log.as_bytes());
    artifacts
}

pub(crate) fn bundle(attempt: Attempt, log: &str) -> Bundle {
    let mut bundle = Bundle::new();
    bundle.add(attempt, &artifacts(log)).unwrap();
    bundle
}

#[derive(Default)]
pub(crate) struct Remote {
    pub(crate) objects: Mutex<HashMap<Digest, Vec<u8>>>,
    pub(crate) is_down: Mutex<bool>,
    reads: Mutex<Vec<Digest>>,
}

impl Remote {
    pub(crate) fn upload(&self, bundle: &Bundle) {
        self.objects.lock().unwrap().extend(bundle.blobs().map(|(digest, bytes)| (digest, bytes.to_vec())));
    }

    /// The blobs asked for since the last call, sorted, with repeats.
    pub(crate) fn take_reads(&self) -> Vec<Digest> {
        let mut reads = std::mem::take(&mut *self.reads.lock().unwrap());
        reads.sort();
        reads
    }
}

impl BlobSource for Remote {
    fn open(&self, digest: Digest, _: Instant) -> io::Result<Option<Box<dyn Read + '_>>> {
        self.reads.lock().unwrap().push(digest);
        if *self.is_down.lock().unwrap() {
            return Err(io::ErrorKind::ConnectionRefused.into());
        }
        Ok(self.objects.lock().unwrap().get(&digest).map(|bytes| Box::new(Cursor::new(bytes.clone())) as _))
    }
}

pub(crate) struct Fixture {
    pub(crate) store: ProofStore,
    pub(crate) remote: Arc<Remote>,
    pub(crate) path: Utf8PathBuf,
    _folder: TempDir,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = Utf8PathBuf::try_from(folder.path().join("data/proofs.db")).unwrap();
        let remote = Arc::new(Remote::default());
        Self { store: ProofStore::open(&path).unwrap().with_remote(remote.clone()), remote, path, _folder: folder }
    }

    pub(crate) fn record(&mut self, attempt: Attempt, log: &str) -> Digest {
        self.store.record(&bundle(attempt, log), NOW).unwrap().proof_ids[0]
    }

    pub(crate) fn publish(&mut self, attempt: Attempt, log: &str) -> Digest {
        self.publish_bundle(&bundle(attempt, log))[0]
    }

    /// By reference.
    pub(crate) fn publish_bundle(&mut self, bundle: &Bundle) -> Vec<Digest> {
        self.remote.upload(bundle);
        self.store
            .publish(bundle.to_json(EvidenceTransfer::Reference).unwrap().as_bytes(), "ci", NOW)
            .unwrap()
            .proof_ids
    }

    /// The verdict on the first requirement, and the state of its cell.
    pub(crate) fn judge(&self, criteria: &Criteria) -> (Verdict, CellState) {
        let evaluation = self.store.evaluate(criteria, NOW).unwrap();
        let verdict = evaluation.diagnostic.capabilities[0].clone();
        let state = evaluation.cell(&verdict.provider, &verdict.capability).unwrap().state;
        (verdict, state)
    }

    pub(crate) fn damage(&self, statement: &str) {
        assert!(rusqlite::Connection::open(&self.path).unwrap().execute(statement, []).unwrap() > 0, "{statement}");
    }

    /// The rows in all tables.
    pub(crate) fn rows(&self) -> u32 {
        let database = rusqlite::Connection::open(&self.path).unwrap();
        let count =
            |table| database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u32>(0));
        ["proofs", "origins", "citations", "blobs", "attestations"].iter().map(|table| count(table).unwrap()).sum()
    }
}
