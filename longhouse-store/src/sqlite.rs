use std::thread;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, Null, ValueRef};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, ToSql, ffi, params_from_iter};

use crate::database::Engine;
use crate::row::Cells;
use crate::{Error, Result, Row, Value};

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
const BUSY_RETRY: Duration = Duration::from_millis(5);
const LOG_HEADER_BYTES: u64 = 32;

pub(crate) fn connect(path: &Utf8Path) -> Result<Connection> {
    let file = open(path.as_str(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let Some(parameter) = read_only_parameter(&file, path) else { return Ok(file) };
    // Connections of one process share the log's index, and the first decides how it is opened.
    drop(file);
    let escaped = path.as_str().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    open(&format!("file:{escaped}?{parameter}"), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

/// SQLite needs to write a log and its index even to read. Where it cannot, this gives the URI
/// parameter with which it does without.
fn read_only_parameter(file: &Connection, path: &Utf8Path) -> Option<&'static str> {
    const WITHOUT_LOG: &str = "immutable=1";
    const INDEX_IN_MEMORY: &str = "readonly_shm=1";
    let log_bytes = || Utf8Path::new(&format!("{path}-wal")).metadata().map_or(0, |log| log.len());
    // On a read-only log that a kill left with only its header, SQLite tries for ten seconds and gives up.
    if file.is_read_only() && log_bytes() == LOG_HEADER_BYTES {
        return Some(WITHOUT_LOG);
    }
    let has_index = || Utf8Path::new(&format!("{path}-shm")).exists();
    match file.execute_batch("PRAGMA user_version").err()?.sqlite_error_code()? {
        ErrorCode::DiskFull | ErrorCode::SystemIoFailure if has_index() && log_bytes() != LOG_HEADER_BYTES => {
            Some(INDEX_IN_MEMORY)
        }
        ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::ReadOnly | ErrorCode::CannotOpen => {
            (log_bytes() <= LOG_HEADER_BYTES).then_some(WITHOUT_LOG)
        }
        _ => None,
    }
}

fn open(name: &str, flags: OpenFlags) -> Result<Connection> {
    let file = Connection::open_with_flags(name, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    file.busy_timeout(BUSY_TIMEOUT)?;
    file.set_prepared_statement_cache_capacity(96);
    Ok(file)
}

/// SQLite does not wait for a lock that it asks for in mid-read, as it does to change the journal's mode.
/// Even a reader may hold that lock, to clear away the journal of a killed process.
pub(crate) fn retry_while_busy(attempt: impl Fn() -> Result<()>) -> Result<()> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(Error::Unavailable(_)) if began.elapsed() < BUSY_TIMEOUT => thread::sleep(BUSY_RETRY),
            outcome => return outcome,
        }
    }
}

impl Engine for Connection {
    fn script(&self, sql: &str) -> Result<()> {
        Ok(self.execute_batch(sql)?)
    }

    fn run(&self, sql: &str, arguments: &[Value<'_>]) -> Result<u64> {
        Ok(self.prepare_cached(sql)?.execute(params_from_iter(arguments))? as u64)
    }

    fn insert(&self, sql: &str, arguments: &[Value<'_>]) -> Result<i64> {
        Ok(self.prepare_cached(sql)?.insert(params_from_iter(arguments))?)
    }

    fn query(&self, sql: &str, arguments: &[Value<'_>], each: &mut dyn FnMut(&Row<'_>) -> Result<bool>) -> Result<()> {
        let mut statement = self.prepare_cached(sql)?;
        let mut rows = statement.query(params_from_iter(arguments))?;
        while let Some(row) = rows.next()?
            && each(&Row(row))?
        {}
        Ok(())
    }

    fn begin(&self, lock: Option<i64>) -> Result<()> {
        Engine::script(self, if lock.is_some() { "BEGIN IMMEDIATE" } else { "BEGIN" })
    }

    fn end(&self, sql: &str) -> Result<()> {
        Engine::script(self, sql)
    }

    fn in_transaction(&self) -> bool {
        !self.is_autocommit()
    }

    fn is_read_only(&self) -> bool {
        self.is_readonly(MAIN_DB).unwrap_or(false)
    }

    fn abandon(&self) {
        let _ = self.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => Null.to_sql(assign),
            Self::Integer(number) => number.to_sql(assign),
            Self::Real(number) => number.to_sql(assign),
            Self::Text(text) => str::to_sql(text, assign),
            Self::Blob(bytes) => bytes.to_sql(assign),
        }
    }
}

impl Cells for rusqlite::Row<'_> {
    fn width(&self) -> usize {
        self.as_ref().column_count()
    }

    fn cell(&self, column: usize) -> Result<Value<'_>> {
        Ok(match self.get_ref(column)? {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Integer(number),
            ValueRef::Real(number) => Value::Real(number),
            ValueRef::Text(text) => Value::Text(str::from_utf8(text).map_err(|bad| Error::Damaged(bad.into()))?.into()),
            ValueRef::Blob(bytes) => Value::Blob(bytes),
        })
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        // As when a long value goes on past the end of a file that was cut short.
        let is_short = error.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_SHORT_READ);
        match error.sqlite_error_code() {
            _ if is_short => Self::Damaged("its file ends too soon".into()),
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::ReadOnly) => {
                Self::Unwritable(error.into())
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.into()),
            Some(ErrorCode::DatabaseBusy) => Self::Unavailable(error.into()),
            _ => Self::Other(error.into()),
        }
    }
}
