//! The only code that knows SQL. [`Catalog`] offers domain operations and [`Blobs`] named bytes, so
//! that SQLite can serve one person, and PostgreSQL and a bucket a team.

mod arrangements;
mod blobs;
mod confinement;
mod embeddings;
mod erasure;
mod ledgers;
mod lineage;
mod listing;
mod location;
mod machines;
mod moving;
mod notes;
mod overview;
mod projections;
mod projects;
mod responses;
mod salvage;
mod schema;
mod scopes;
mod segments;
mod sessions;
mod sources;
mod streams;
mod titles;
mod tombstones;

use std::cell::RefCell;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_core::MachineId;
use longhouse_store::{Argument, Arguments, Cause, Column, Database, Json, Row, Value};
use serde::{Deserialize, Serialize};

pub(crate) use self::arrangements::{EventPage, StoredArrangement};
use self::blobs::Uploads;
pub(crate) use self::blobs::{Blob, Blobs};
pub(crate) use self::embeddings::Outdated;
pub(crate) use self::ledgers::{SessionUsage, Spend, UsageLedger};
pub(crate) use self::listing::{Candidate, IdMatch, SessionRef};
pub use self::location::{Location, Owner};
pub(crate) use self::projections::{Postings, Projection};
pub(crate) use self::projects::SeenFolder;
pub(crate) use self::responses::{ChangedResponses, PendingResponse};
pub(crate) use self::scopes::Scope;
pub(crate) use self::segments::{Block, Segment};
pub(crate) use self::sessions::Description;
pub(crate) use self::sources::SourceState;
pub(crate) use self::streams::{Chunk, Generation, Piece, Stream};
use crate::error::{Error, Result};
use crate::lock::WriterLock;

macro_rules! key {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub(crate) struct $name(i64);

        impl Argument for $name {
            fn value(&self) -> Value<'_> {
                Value::Integer(self.0)
            }
        }

        impl Column<'_> for $name {
            fn read(value: Value<'_>) -> Result<Self, Cause> {
                i64::read(value).map(Self)
            }
        }
    )*};
}
key!(ScopeKey, SessionKey, StreamKey, ChunkKey);

impl ScopeKey {
    /// The key of no row.
    pub(crate) const NONE: Self = Self(0);
}

/// One connection to the archive, as one owner.
#[derive(Debug)]
pub(crate) struct Catalog {
    db: Database,
    location: Location,
    owner: i64,
    /// The only machine that it can see.
    confined_to: Option<MachineId>,
    uploads: RefCell<Uploads>,
}

impl Catalog {
    /// Connects, and brings the format up to date.
    pub(crate) fn open(location: &Location, owner: Owner) -> Result<Self> {
        let catalog = Self {
            db: location.connect()?,
            location: location.clone(),
            owner: owner.number().into(),
            confined_to: None,
            uploads: RefCell::default(),
        };
        catalog.migrate()?;
        catalog.db.track_log();
        Ok(catalog)
    }

    /// One with no sessions and no file, for reading.
    pub(crate) fn empty() -> Result<Self> {
        let location = Location::folder("".into());
        let owner = Owner::FIRST.number().into();
        let catalog =
            Self { db: Database::in_memory()?, location, owner, confined_to: None, uploads: RefCell::default() };
        catalog.db.migrate(schema::NAME, schema::MIGRATIONS, || catalog.create_local_machine())?;
        catalog.run("UPDATE machines SET id = 'unknown'", ())?;
        Ok(catalog)
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.db.is_read_only()
    }

    pub(crate) fn require_in_place(&self) -> Result<()> {
        if self.db.is_replaced() { Err(Error::Replaced(self.location.name().into())) } else { Ok(()) }
    }

    /// A connection for another thread. It sees what has been committed.
    pub(crate) fn reader(&self) -> Result<Self> {
        let reader = Self {
            db: self.db.another()?,
            location: self.location.clone(),
            owner: self.owner,
            confined_to: None,
            uploads: RefCell::default(),
        };
        match &self.confined_to {
            Some(machine) => reader.confine(machine),
            None => Ok(reader),
        }
    }

    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    pub(crate) fn blobs(&self) -> Blobs<'_> {
        Blobs::new(self)
    }

    /// The database's file. PostgreSQL has none.
    pub(crate) fn file(&self) -> Option<&camino::Utf8Path> {
        self.db.file()
    }

    /// Keeps other writers out between one [`write`](Self::write) and the next.
    pub(crate) fn lock(&self) -> Result<WriterLock> {
        WriterLock::wait(self.db.file())
    }

    /// Like [`lock`](Self::lock), or `None` if another process still has it after `timeout`.
    pub(crate) fn lock_within(&self, timeout: Duration) -> Result<Option<WriterLock>> {
        WriterLock::within(self.db.file(), timeout)
    }

    /// Makes changes that land together or not at all. `change` may [`commit_so_far`](Self::commit_so_far).
    pub(crate) fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.require_in_place()?;
        self.db.write(self.owner, || {
            if self.db.file().is_none() {
                let sql = "INSERT INTO versions VALUES (?, 1) ON CONFLICT (owner) DO UPDATE SET version = versions.version + 1";
                self.defer(sql, [self.owner])?;
            }
            change()
        })
    }

    pub(crate) fn commit_so_far(&self) -> Result<()> {
        self.require_in_place()?;
        Ok(self.db.commit_so_far(self.owner)?)
    }

    /// Answers from one state of the archive, whatever is committed meanwhile.
    pub(crate) fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.snapshot(read)
    }

    /// Changes when another connection commits.
    pub(crate) fn version(&self) -> Result<i64> {
        match self.db.file() {
            Some(_) => self.one("PRAGMA data_version", (), |row| row.get(0)),
            None => self
                .one("SELECT coalesce(max(version), 0) FROM versions WHERE owner = ?", [self.owner], |row| row.get(0)),
        }
    }

    fn run(&self, sql: &str, arguments: impl Arguments) -> Result<u64> {
        Ok(self.db.run(sql, arguments)?)
    }

    /// For the statements that each append runs. See [`Database::defer`].
    fn defer(&self, sql: &str, arguments: impl Arguments) -> Result<()> {
        Ok(self.db.defer(sql, arguments)?)
    }

    fn insert(&self, sql: &str, arguments: impl Arguments) -> Result<i64> {
        Ok(self.db.insert(sql, arguments)?)
    }

    fn any(&self, sql: &str, arguments: impl Arguments) -> Result<bool> {
        Ok(self.db.any(sql, arguments)?)
    }

    fn one<T>(&self, sql: &str, arguments: impl Arguments, map: impl FnMut(&Row) -> Read<T>) -> Result<T> {
        Ok(self.db.one(sql, arguments, map)?)
    }

    fn first<T>(&self, sql: &str, arguments: impl Arguments, map: impl FnMut(&Row) -> Read<T>) -> Result<Option<T>> {
        Ok(self.db.first(sql, arguments, map)?)
    }

    fn all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        arguments: impl Arguments,
        map: impl FnMut(&Row) -> Read<T>,
    ) -> Result<C> {
        Ok(self.db.all(sql, arguments, map)?)
    }
}

/// What was read from a row.
type Read<T> = longhouse_store::Result<T>;

/// PostgreSQL indexes no longer key. A path that is longer names no real file.
const MAX_KEY_BYTES: usize = 2000;

/// The keys of the scopes of the owner `?1`.
const OWN_SCOPES: &str = "SELECT id FROM scopes WHERE owner = ?1";

/// A time outside the years 1678 to 2262 sorts with the nearer end.
pub(crate) fn nanoseconds(at: Timestamp) -> i64 {
    at.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn nanos(at: Option<Timestamp>) -> Option<i64> {
    at.map(nanoseconds)
}
