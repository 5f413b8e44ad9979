//! Reading a SQLite database that its owner may be writing, and leaving its folder as it was.
//!
//! A plain read-only open creates and writes `-shm` and `-wal` files, and an immutable one misses
//! what is in the WAL. So the way in depends on what lies beside the database: see [`Access`].

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::thread;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Discovery, Source, SourceError, Stamp};
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempDir;

use super::files;

/// The pause before each retry, in milliseconds: about a second in all.
const PAUSES: [u64; 8] = [1, 5, 10, 25, 60, 150, 250, 500];

/// Adds a database, if it exists, with a stamp that covers its WAL.
pub(crate) fn source(path: Utf8PathBuf, found: &mut Discovery) {
    let before = found.sources.len();
    files::single(path, found);
    found.sources[before..].iter_mut().for_each(restamp);
}

/// Widens the stamp of a database file to cover its WAL. Call it once for a source.
///
/// The `-shm` is left out because every reader of the provider's writes to it. So is the WAL's
/// status-change time, which moves when a reader that runs as root opens it.
pub(crate) fn restamp(source: &mut Source) {
    if let Some(wal) = stamp_of(&beside(&resolved(&source.path), "-wal")).filter(|wal| wal.size > 0) {
        source.stamp.size += wal.size;
        source.stamp.modified_ns = source.stamp.modified_ns.max(wal.modified_ns);
    }
}

/// The database that a `-wal`, `-shm` or `-journal` file belongs to. Any other path is its own.
pub(crate) fn database_of(changed: &Utf8Path) -> Utf8PathBuf {
    let stem = ["-wal", "-shm", "-journal"].iter().find_map(|suffix| changed.as_str().strip_suffix(suffix));
    stem.unwrap_or(changed.as_str()).into()
}

/// Whether a file starts as a SQLite database does.
pub(crate) fn is_database(path: &Utf8Path) -> io::Result<bool> {
    const MAGIC: &[u8] = b"SQLite format 3\0";
    let mut start = Vec::new();
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start == MAGIC)
}

/// Whether a writer has the database open in WAL mode, or opens it so within about a second.
/// One that was killed looks the same.
pub(crate) fn gains_a_writer(path: &Utf8Path) -> bool {
    let index = beside(&resolved(path), "-shm");
    retrying(|| stamp_of(&index).filter(|index| index.size > 0).ok_or_else(changing)).is_ok()
}

/// Whether `table` exists and has all of `columns`.
pub(crate) fn has_columns(connection: &Connection, table: &str, columns: &[&str]) -> rusqlite::Result<bool> {
    let mut statement = connection.prepare("SELECT name FROM pragma_table_info(?1)")?;
    let present: Vec<String> = statement.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?;
    Ok(!present.is_empty() && columns.iter().all(|column| present.iter().any(|name| name == column)))
}

/// Opens a database for one transaction. See [`Database::read`].
pub(crate) fn read<T>(
    path: &Utf8Path,
    query: impl FnMut(&Connection) -> rusqlite::Result<T>,
) -> Result<T, SourceError> {
    Database::new(path).read(query)
}

/// A provider's database, kept open over several short transactions.
pub(crate) struct Database {
    path: Utf8PathBuf,
    open: Option<(Connection, Access)>,
}

impl Database {
    /// Nothing is opened until the first read.
    pub(crate) fn new(path: &Utf8Path) -> Self {
        Self { path: resolved(path), open: None }
    }

    /// Runs `query` in one transaction, which holds up the owner's checkpoints: keep it short.
    ///
    /// `query` runs again if the database was busy or changed under it, so it should have no
    /// effect but its result. When the retries run out the error is [`SourceError::Busy`].
    pub(crate) fn read<T>(
        &mut self,
        mut query: impl FnMut(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, SourceError> {
        retrying(|| {
            let (connection, access) = self.open.take().map_or_else(|| open(&self.path), Ok)?;
            let result = connection.unchecked_transaction().and_then(|transaction| query(&transaction));
            // With no lock held, even an error may be only the effect of a write.
            if matches!(&access, Access::Immutable(before) if *before != Files::of(&self.path)?) {
                return Err(changing());
            }
            let result = result.map_err(explain);
            // The way in may be another by the next attempt.
            if !matches!(result, Err(SourceError::Busy(_))) {
                self.open = Some((connection, access));
            }
            result
        })
    }
}

/// A copy of a database and its logs that only this user can read. Dropping it deletes it.
pub(crate) struct PrivateCopy {
    path: Utf8PathBuf,
    _folder: TempDir,
}

impl PrivateCopy {
    /// Copies `original` at a moment when nothing writes to it.
    pub(crate) fn of(original: &Utf8Path) -> Result<Self, SourceError> {
        let original = resolved(original);
        retrying(|| Self::attempt(&original, &Files::of(&original)?))
    }

    /// The copied database. It is alone in its folder.
    pub(crate) fn path(&self) -> &Utf8Path {
        &self.path
    }

    fn attempt(original: &Utf8Path, before: &Files) -> Result<Self, SourceError> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("longhouse-").permissions(private).tempdir()?;
        let path = Utf8PathBuf::try_from(folder.path().join("copy.db")).map_err(|error| error.into_io_error())?;
        let present = [("", true), ("-wal", before.wal.is_some()), ("-journal", before.journal.is_some())];
        let copied = present.iter().filter(|(_, present)| *present).try_for_each(|(suffix, _)| {
            let mut copy = File::options().write(true).create_new(true).mode(0o600).open(beside(&path, suffix))?;
            io::copy(&mut File::open(beside(original, suffix))?, &mut copy).map(drop)
        });
        if *before != Files::of(original)? {
            return Err(changing());
        }
        copied?;
        Ok(Self { path, _folder: folder })
    }
}

/// How a database was opened.
enum Access {
    /// It has a WAL and its index, so it is read under SQLite's own locks, with the index read-only.
    Shared,
    /// It has no log, so it is read with no lock, and a result counts only if the files are still these.
    Immutable(Files),
    /// It has a log that only a writer could recover, so a copy is recovered.
    Copied(PrivateCopy),
}

/// A database and what lies beside it, at one moment.
#[derive(PartialEq)]
struct Files {
    database: Stamp,
    wal: Option<Stamp>,
    journal: Option<Stamp>,
    has_index: bool,
}

impl Files {
    fn of(path: &Utf8Path) -> io::Result<Self> {
        Ok(Self {
            database: Stamp::from(&fs::metadata(path)?),
            wal: stamp_of(&beside(path, "-wal")),
            journal: stamp_of(&beside(path, "-journal")).filter(|journal| journal.size > 0),
            has_index: beside(path, "-shm").exists(),
        })
    }
}

fn open(path: &Utf8Path) -> Result<(Connection, Access), SourceError> {
    let files = Files::of(path)?;
    // SQLite deletes a WAL that it finds beside an empty database, even when it is only reading.
    let access = if files.wal.is_some() && files.has_index && files.database.size > 0 {
        Access::Shared
    } else if files.wal.is_some_and(|wal| wal.size > 0) || files.journal.is_some() {
        Access::Copied(PrivateCopy::attempt(path, &files)?)
    } else {
        Access::Immutable(files)
    };
    let (uri, mode) = match &access {
        Access::Shared => (uri(path, "mode=ro&readonly_shm=1"), OpenFlags::SQLITE_OPEN_READ_ONLY),
        Access::Immutable(_) => (uri(path, "immutable=1"), OpenFlags::SQLITE_OPEN_READ_ONLY),
        Access::Copied(copy) => (uri(copy.path(), "mode=rw"), OpenFlags::SQLITE_OPEN_READ_WRITE),
    };
    let flags = mode | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(uri, flags).map_err(|error| match File::open(path) {
        Err(refusal) => refusal.into(),
        Ok(_) => explain(error),
    })?;
    connection.busy_timeout(Duration::ZERO).map_err(explain)?;
    Ok((connection, access))
}

fn retrying<T>(mut attempt: impl FnMut() -> Result<T, SourceError>) -> Result<T, SourceError> {
    for pause in PAUSES {
        match attempt() {
            Err(SourceError::Busy(_)) => thread::sleep(Duration::from_millis(pause)),
            settled => return settled,
        }
    }
    attempt()
}

fn changing() -> SourceError {
    SourceError::Busy("kept changing while it was read".into())
}

fn explain(error: rusqlite::Error) -> SourceError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            SourceError::Busy("is locked by another program".into())
        }
        // What a read-only reader meets while the owner starts, recovers or stops.
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::FileLockingProtocolFailed) => {
            SourceError::Busy(format!("cannot be opened just now: {error}"))
        }
        Some(ErrorCode::NotADatabase) => SourceError::Invalid("is not a SQLite database".into()),
        Some(ErrorCode::DatabaseCorrupt) => SourceError::Invalid(format!("is a damaged database: {error}")),
        Some(ErrorCode::SystemIoFailure | ErrorCode::DiskFull) => io::Error::other(error).into(),
        _ => SourceError::Invalid(format!("is not the database that was expected: {error}")),
    }
}

fn uri(path: &Utf8Path, options: &str) -> String {
    let escaped = path.as_str().replace('%', "%25").replace('?', "%3F").replace('#', "%23");
    format!("file:{}{escaped}?{options}", if path.is_absolute() { "//" } else { "" })
}

/// SQLite keeps its logs beside the target of a link.
fn resolved(path: &Utf8Path) -> Utf8PathBuf {
    path.is_symlink().then(|| path.canonicalize_utf8().ok()).flatten().unwrap_or_else(|| path.to_owned())
}

fn beside(database: &Utf8Path, suffix: &str) -> Utf8PathBuf {
    format!("{database}{suffix}").into()
}

fn stamp_of(path: &Utf8Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|file| Stamp::from(&file))
}
