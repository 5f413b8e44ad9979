//! Reading a SQLite database that its owner may be writing, and leaving its folder as it was.
//!
//! A plain read-only open creates and writes `-shm` and `-wal` files, and an immutable one misses
//! what is in the WAL. So a database is read under SQLite's locks if its owner has it open, with no lock
//! if it has no log, and from a private copy if it has a log that only a writer could recover.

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

/// The version of `rusqlite` whose types these functions take.
pub use rusqlite;

/// The delay before each retry, in milliseconds: about a second in all.
const RETRY_DELAYS_MS: [u64; 8] = [1, 5, 10, 25, 60, 150, 250, 500];

/// Adds a database, if it exists, with a stamp that covers its WAL.
pub fn add_database(path: Utf8PathBuf, found: &mut Discovery) {
    let before = found.sources.len();
    files::add_file(path, found);
    found.sources[before..].iter_mut().for_each(include_wal);
}

/// Widens the stamp of a database file to cover its WAL. Call it once for a source.
///
/// The `-shm` is left out because every reader of the provider's writes to it. So is the WAL's
/// status-change time, which moves when a reader that runs as root opens it.
pub fn include_wal(source: &mut Source) {
    if let Some(wal) = stamp_of(&with_suffix(&resolved(&source.path), "-wal")).filter(|wal| wal.size > 0) {
        source.stamp.size += wal.size;
        source.stamp.modified_ns = source.stamp.modified_ns.max(wal.modified_ns);
    }
}

/// The database that a `-wal`, `-shm` or `-journal` file belongs to. Any other path is its own.
pub fn database_of(changed: &Utf8Path) -> Utf8PathBuf {
    let stem = ["-wal", "-shm", "-journal"].iter().find_map(|suffix| changed.as_str().strip_suffix(suffix));
    stem.unwrap_or(changed.as_str()).into()
}

/// Whether a file starts as a SQLite database does.
pub fn is_database(path: &Utf8Path) -> io::Result<bool> {
    const MAGIC: &[u8] = b"SQLite format 3\0";
    let mut start = Vec::new();
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start == MAGIC)
}

/// Waits up to about a second for a writer to open the database in WAL mode, and says whether one did.
/// A writer that was killed leaves the same files, so it counts too.
pub fn wait_for_writer(path: &Utf8Path) -> bool {
    let index = with_suffix(&resolved(path), "-shm");
    retrying(|| stamp_of(&index).filter(|index| index.size > 0).ok_or_else(changed_while_read)).is_ok()
}

/// Whether `table` exists and has all of `columns`.
pub fn has_columns(connection: &Connection, table: &str, columns: &[&str]) -> rusqlite::Result<bool> {
    let mut statement = connection.prepare("SELECT name FROM pragma_table_info(?1)")?;
    let present: Vec<String> = statement.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?;
    Ok(!present.is_empty() && columns.iter().all(|column| present.iter().any(|name| name == column)))
}

/// Opens a database for one transaction. See [`Database::read`].
pub fn read<T>(path: &Utf8Path, query: impl FnMut(&Connection) -> rusqlite::Result<T>) -> Result<T, SourceError> {
    Database::new(path).read(query)
}

/// A provider's database, kept open over several short transactions.
pub struct Database {
    path: Utf8PathBuf,
    open: Option<(Connection, Access)>,
}

impl Database {
    /// Nothing is opened until the first read.
    pub fn new(path: &Utf8Path) -> Self {
        Self { path: resolved(path), open: None }
    }

    /// Runs `query` in one transaction, which holds up the owner's checkpoints: keep it short.
    ///
    /// `query` runs again if the database was busy or changed under it, so it should have no
    /// effect but its result. When the retries run out the error is [`SourceError::Busy`].
    pub fn read<T>(&mut self, mut query: impl FnMut(&Connection) -> rusqlite::Result<T>) -> Result<T, SourceError> {
        retrying(|| {
            let (connection, access) = match self.open.take() {
                Some(opened) => opened,
                None => open(&self.path)?,
            };
            let result = connection.unchecked_transaction().and_then(|transaction| query(&transaction));
            // With no lock held, even an error may be only the effect of a write.
            if matches!(&access, Access::Immutable(before) if *before != FileStamps::of(&self.path)?) {
                return Err(changed_while_read());
            }
            let result = result.map_err(to_source_error);
            // A busy database is opened again for the next attempt, since its logs may have changed.
            if !matches!(result, Err(SourceError::Busy(_))) {
                self.open = Some((connection, access));
            }
            result
        })
    }
}

/// A copy of a database and its logs that only this user can read. Dropping it deletes it.
pub struct PrivateCopy {
    path: Utf8PathBuf,
    _folder: TempDir,
}

impl PrivateCopy {
    /// Copies `original` at a moment when nothing writes to it.
    pub fn of(original: &Utf8Path) -> Result<Self, SourceError> {
        let original = resolved(original);
        retrying(|| Self::attempt(&original, &FileStamps::of(&original)?))
    }

    /// The copied database. It is alone in its folder.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    fn attempt(original: &Utf8Path, before: &FileStamps) -> Result<Self, SourceError> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("longhouse-").permissions(private).tempdir()?;
        let path = Utf8PathBuf::try_from(folder.path().join("copy.db")).map_err(|error| error.into_io_error())?;
        let present = [("", true), ("-wal", before.wal.is_some()), ("-journal", before.journal.is_some())];
        let copied = present.iter().filter(|(_, present)| *present).try_for_each(|(suffix, _)| {
            let mut copy = File::options().write(true).create_new(true).mode(0o600).open(with_suffix(&path, suffix))?;
            io::copy(&mut File::open(with_suffix(original, suffix))?, &mut copy).map(drop)
        });
        if *before != FileStamps::of(original)? {
            return Err(changed_while_read());
        }
        copied?;
        Ok(Self { path, _folder: folder })
    }
}

/// How a database was opened.
enum Access {
    /// It has a WAL and a `-shm` file, so it is read under SQLite's own locks, with the `-shm` read-only.
    Shared,
    /// It has no log, so it is read with no lock. A result is valid only if the files have not changed since.
    Immutable(FileStamps),
    /// It has a log that only a writer could recover, so a copy is recovered.
    Copied(PrivateCopy),
}

/// The stamps of a database and its logs at one moment.
#[derive(PartialEq)]
struct FileStamps {
    database: Stamp,
    wal: Option<Stamp>,
    journal: Option<Stamp>,
    has_shm: bool,
}

impl FileStamps {
    fn of(path: &Utf8Path) -> io::Result<Self> {
        Ok(Self {
            database: Stamp::from(&fs::metadata(path)?),
            wal: stamp_of(&with_suffix(path, "-wal")),
            journal: stamp_of(&with_suffix(path, "-journal")).filter(|journal| journal.size > 0),
            has_shm: with_suffix(path, "-shm").exists(),
        })
    }
}

fn open(path: &Utf8Path) -> Result<(Connection, Access), SourceError> {
    let files = FileStamps::of(path)?;
    // SQLite deletes a WAL that it finds beside an empty database, even when it is only reading.
    let access = if files.wal.is_some() && files.has_shm && files.database.size > 0 {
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
        Err(cause) => cause.into(),
        Ok(_) => to_source_error(error),
    })?;
    connection.busy_timeout(Duration::ZERO).map_err(to_source_error)?;
    Ok((connection, access))
}

fn retrying<T>(mut attempt: impl FnMut() -> Result<T, SourceError>) -> Result<T, SourceError> {
    for delay in RETRY_DELAYS_MS {
        match attempt() {
            Err(SourceError::Busy(_)) => thread::sleep(Duration::from_millis(delay)),
            result => return result,
        }
    }
    attempt()
}

fn changed_while_read() -> SourceError {
    SourceError::Busy("kept changing while it was read".into())
}

fn to_source_error(error: rusqlite::Error) -> SourceError {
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
    if path.is_symlink()
        && let Ok(target) = path.canonicalize_utf8()
    {
        return target;
    }
    path.to_owned()
}

fn with_suffix(database: &Utf8Path, suffix: &str) -> Utf8PathBuf {
    format!("{database}{suffix}").into()
}

fn stamp_of(path: &Utf8Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|file| Stamp::from(&file))
}
