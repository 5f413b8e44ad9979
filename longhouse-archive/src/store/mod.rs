//! The only code that knows SQL. [`Catalog`] offers domain operations and [`Blobs`] named bytes, so
//! that either can be backed by something else.

mod blobs;
mod erasure;
mod ledgers;
mod lineage;
mod listing;
mod notes;
mod overview;
mod projections;
mod responses;
mod schema;
mod scopes;
mod segments;
mod sessions;
mod sources;
mod streams;
mod titles;
mod tombstones;

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::blobs::{Blob, Blobs};
pub(crate) use self::ledgers::{Account, Ledger, Spend};
pub(crate) use self::listing::{Candidate, IdMatch};
pub(crate) use self::projections::{Postings, Projection};
pub(crate) use self::scopes::Scope;
pub(crate) use self::segments::{Block, Segment};
pub(crate) use self::sessions::Description;
pub(crate) use self::streams::{Chunk, Generation, Piece, Stream};
use crate::error::{Error, Result};

/// The owner of everything in an archive that serves one person.
const LOCAL_OWNER: i64 = 1;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

macro_rules! key {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub(crate) struct $name(i64);

        impl ToSql for $name {
            fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(assign)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )*};
}
key!(ScopeKey, SessionKey, StreamKey, ChunkKey);

impl ScopeKey {
    /// The key of no row.
    pub(crate) const NONE: Self = Self(0);
}

impl SessionKey {
    /// The key of no row.
    pub(crate) const NONE: Self = Self(0);
}

/// One connection to the archive, as one owner.
#[derive(Debug)]
pub(crate) struct Catalog {
    db: Connection,
    path: Utf8PathBuf,
    owner: i64,
}

impl Catalog {
    /// Opens the file, which must exist, and brings its format up to date.
    pub(crate) fn open(path: &Utf8Path) -> Result<Self> {
        let catalog = Self::connect(path)?;
        catalog.migrate()?;
        catalog
            .db
            .execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")?;
        Ok(catalog)
    }

    /// A connection for another thread. It sees what has been committed.
    pub(crate) fn reader(&self) -> Result<Self> {
        Self::connect(&self.path)
    }

    fn connect(path: &Utf8Path) -> Result<Self> {
        let db =
            Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        db.busy_timeout(BUSY_TIMEOUT)?;
        db.set_prepared_statement_cache_capacity(64);
        Ok(Self { db, path: path.to_owned(), owner: LOCAL_OWNER })
    }

    pub(crate) fn blobs(&self) -> Blobs<'_> {
        Blobs::new(self)
    }

    /// Makes changes that land together or not at all. `change` may [`commit_so_far`](Self::commit_so_far).
    pub(crate) fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transaction("BEGIN IMMEDIATE", change)
    }

    pub(crate) fn commit_so_far(&self) -> Result<()> {
        Ok(self.db.execute_batch("COMMIT; BEGIN IMMEDIATE")?)
    }

    /// Answers from one state of the archive, whatever is committed meanwhile.
    pub(crate) fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.db.is_autocommit() { self.transaction("BEGIN", read) } else { read() }
    }

    fn transaction<T>(&self, begin: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.execute_batch(begin)?;
        let outcome = body().and_then(|value| Ok(self.db.execute_batch("COMMIT").map(|()| value)?));
        if !self.db.is_autocommit() {
            // The first error is the one worth telling.
            let _ = self.db.execute_batch("ROLLBACK");
        }
        outcome
    }

    /// Changes when another connection commits.
    pub(crate) fn version(&self) -> Result<i64> {
        self.one("PRAGMA data_version", [], |row| row.get(0))
    }

    /// What the database finds wrong with its own structure.
    pub(crate) fn faults(&self) -> Result<Vec<String>> {
        let findings: Vec<String> = self.all("PRAGMA quick_check", [], |row| row.get(0))?;
        Ok(findings.into_iter().filter(|finding| finding != "ok").collect())
    }

    /// Writes a consistent copy into an empty file, without holding up a writer.
    pub(crate) fn copy_into(&self, path: &Utf8Path) -> Result<()> {
        self.run("VACUUM INTO ?", [path.as_str()]).map(drop)
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    fn insert(&self, sql: &str, params: impl Params) -> Result<i64> {
        Ok(self.db.prepare_cached(sql)?.insert(params)?)
    }

    fn one<T>(&self, sql: &str, params: impl Params, map: impl FnOnce(&Row) -> rusqlite::Result<T>) -> Result<T> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, map)?)
    }

    fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, map).optional()?)
    }

    fn all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<C> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, map)?.collect::<rusqlite::Result<C>>()?)
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::ReadOnly) => {
                Self::Unwritable(error.into())
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.to_string()),
            _ => Self::Store(error.into()),
        }
    }
}

/// A value stored as JSON text.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let text =
            serde_json::to_string(&self.0).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        text.to_sql(assign)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?).map(Self).map_err(FromSqlError::other)
    }
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    row.get(column).map(|Json(value)| value)
}

/// A time outside the years 1678 to 2262 sorts with the nearer end.
pub(crate) fn nanoseconds(at: Timestamp) -> i64 {
    at.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn nanos(at: Option<Timestamp>) -> Option<i64> {
    at.map(nanoseconds)
}

fn unsigned(row: &Row, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}
