//! One SQLite file, so that a bundle's proofs and evidence are kept together or not at all.

mod read;

use std::collections::BTreeMap;
use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::sync::Arc;
use std::time::Duration;

use camino::Utf8Path;
use jiff::Timestamp;
pub(crate) use read::{Attempts, Order, Stored};
use rusqlite::types::Value;
use rusqlite::{Connection, TransactionBehavior, params, params_from_iter};

use crate::bundle::BlobMap;
use crate::{BlobSource, Digest, EvidenceClass, Proof, ProofOutcome, StoreError};

const FORMAT: u32 = 1;
const SCHEMA: &str = include_str!("schema.sql");

/// The columns that [`columns`] gives, in its order.
const COLUMNS: &str =
    "id, provider, scenario, assertion, variant, provider_version, is_stand_in, is_semantic_fail, generated_at, record";

/// Proofs, how each came here, and their evidence. Many processes may have one store open.
///
/// Opening is cheap, so a server can open it for each request.
pub struct ProofStore {
    database: Connection,
    remote: Option<Arc<dyn BlobSource>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Local,
    Publisher(&'a str),
}

impl ProofStore {
    /// Opens the store in the file `path`, and makes it, private to the user, if there is none.
    pub fn open(path: &Utf8Path) -> Result<Self, StoreError> {
        let mut database = create(path).map_err(|error| StoreError::Open(path.into(), error)).and_then(connect)?;
        if format(&database)? == 0 {
            enter_wal_mode(&database)?;
            let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if format(&transaction)? == 0 {
                transaction.execute_batch(SCHEMA)?;
            }
            transaction.commit()?;
        }
        Ok(Self { database, remote: None })
    }

    /// Opens the store so that nothing can change it. If there is none, it reads as empty and none is made.
    pub fn open_to_read(path: &Utf8Path) -> Result<Self, StoreError> {
        let exists = path.try_exists().map_err(|error| StoreError::Open(path.into(), error))?;
        let mut database = if exists { connect(path)? } else { Connection::open_in_memory()? };
        if format(&database)? == 0 {
            database = Connection::open_in_memory()?;
            database.execute_batch(SCHEMA)?;
        }
        database.pragma_update(None, "query_only", true)?;
        Ok(Self { database, remote: None })
    }

    /// Resolves evidence that is published by reference in `remote`.
    #[must_use]
    pub fn with_remote(self, remote: Arc<dyn BlobSource>) -> Self {
        Self { remote: Some(remote), ..self }
    }

    pub(crate) fn remote(&self) -> Option<&dyn BlobSource> {
        self.remote.as_deref()
    }

    /// Runs `read` on the store as it is at one moment. Writers are not held up.
    pub(crate) fn snapshot<T>(&self, read: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
        let _transaction = self.database.unchecked_transaction()?;
        read()
    }

    /// Stores proofs and evidence that the caller has checked. A row that it replaces was either equal or damaged.
    pub(crate) fn insert(
        &mut self,
        proofs: &[Proof],
        inline: &BlobMap,
        attested: &BTreeMap<Digest, u64>,
        origin: Origin,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let publisher = match origin {
            Origin::Local => None,
            Origin::Publisher(name) => Some(name),
        };
        let now = now.to_string();
        let transaction = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let values = "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10";
        let upsert = format!(
            "INSERT INTO proofs ({COLUMNS}) VALUES ({values}) ON CONFLICT DO UPDATE SET ({COLUMNS}) = ({values})"
        );
        for proof in proofs {
            let id = proof.id().to_string();
            transaction.prepare_cached(&upsert)?.execute(params_from_iter(columns(proof)))?;
            let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO origins VALUES (?, ?, ?, ?)")?;
            insert.execute(params![id, publisher.is_none(), publisher, now])?;
            let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO citations VALUES (?, ?)")?;
            for artifact in proof.evidence() {
                insert.execute(params![artifact.sha256.to_string(), id])?;
            }
        }
        for (digest, bytes) in inline {
            let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO blobs VALUES (?, ?)")?;
            insert.execute(params![digest.to_string(), &bytes[..]])?;
        }
        for (digest, length) in attested {
            let mut insert = transaction.prepare_cached("INSERT OR IGNORE INTO attestations VALUES (?, ?, ?)")?;
            insert.execute(params![digest.to_string(), length.cast_signed(), now])?;
        }
        Ok(transaction.commit()?)
    }
}

fn columns(proof: &Proof) -> [Value; 10] {
    let attempt = proof.attempt();
    [
        proof.id().to_string().into(),
        attempt.subject.provider.to_string().into(),
        attempt.claim.scenario.clone().into(),
        attempt.claim.assertion.clone().into(),
        attempt.claim.variant.clone().into(),
        attempt.subject.provider_version.clone().into(),
        (attempt.evidence_class == EvidenceClass::Hermetic).into(),
        (attempt.claim.outcome == ProofOutcome::SemanticFail).into(),
        attempt.generated_at.as_microsecond().into(),
        proof.canonical().to_owned().into(),
    ]
}

fn create(path: &Utf8Path) -> io::Result<&Utf8Path> {
    if let Some(folder) = path.parent() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    // Never open a file that exists: closing it would drop the locks of this process's connections to it.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(path),
    }
}

fn connect(path: &Utf8Path) -> Result<Connection, StoreError> {
    let database = Connection::open(path).map_err(|error| StoreError::Open(path.into(), io::Error::other(error)))?;
    database.busy_timeout(Duration::from_secs(30))?;
    Ok(database)
}

/// SQLite does not wait when two processes change the journal mode at once, so we do.
fn enter_wal_mode(database: &Connection) -> rusqlite::Result<()> {
    let enter = || database.pragma_update(None, "journal_mode", "wal");
    for _ in 0..500 {
        match enter() {
            Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
    enter()
}

fn format(database: &Connection) -> Result<u32, StoreError> {
    match database.pragma_query_value(None, "user_version", |row| row.get(0))? {
        found if found > FORMAT => Err(StoreError::TooNew(found)),
        found => Ok(found),
    }
}
