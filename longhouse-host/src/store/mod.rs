//! What the host keeps of its own, in `host.db`. The only code here that knows SQL.

mod owners;
mod tokens;

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use camino::Utf8Path;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior};

pub use self::owners::{Owner, OwnerId};
pub(crate) use self::tokens::BROWSER_LIFETIME;
pub use self::tokens::{IssuedToken, Token, TokenKind};
use crate::{Error, lock};

const FILE_NAME: &str = "host.db";
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// The host's owners, tokens and sign-in codes. A change takes effect at once in a host that is running.
#[derive(Debug)]
pub struct HostStore {
    database: Mutex<Connection>,
}

impl HostStore {
    /// Opens the store in Longhouse's data folder, or makes one there that only its owner can read.
    pub fn open(folder: &Utf8Path) -> Result<Self, Error> {
        let path = folder.join(FILE_NAME);
        create(folder, &path).map_err(|error| Error::Store(format!("{path}: {error}").into()))?;
        let mut database = Connection::open(&path)?;
        database.busy_timeout(BUSY_TIMEOUT)?;
        database.pragma_update(None, "foreign_keys", true)?;
        if format_of(&database)? != MIGRATIONS.len() {
            migrate(&mut database)?;
        }
        Ok(Self { database: Mutex::new(database) })
    }

    /// The address at which a host was last started on this store.
    pub fn last_url(&self) -> Result<Option<String>, Error> {
        Ok(self.database().query_row("SELECT value FROM notes WHERE name = 'url'", [], |row| row.get(0)).optional()?)
    }

    pub(crate) fn note_url(&self, url: &str) -> Result<(), Error> {
        self.database().execute("INSERT OR REPLACE INTO notes VALUES ('url', ?)", [url])?;
        Ok(())
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        lock(&self.database)
    }
}

fn create(folder: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn format_of(database: &Connection) -> rusqlite::Result<usize> {
    database.query_row("PRAGMA user_version", [], |row| row.get::<_, u16>(0)).map(usize::from)
}

fn migrate(database: &mut Connection) -> Result<(), Error> {
    let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let pending = MIGRATIONS.get(format_of(&transaction)?..);
    for migration in pending.ok_or_else(|| Error::Store("a later release wrote it; upgrade Longhouse".into()))? {
        transaction.execute_batch(migration)?;
    }
    transaction.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))?;
    Ok(transaction.commit()?)
}

fn moment(row: &Row, column: &str) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.and_then(|at| Timestamp::from_millisecond(at).ok()))
}

pub(crate) fn random_hex<const BYTES: usize>() -> io::Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| io::Error::other(format!("the system gave no random bytes: {error}")))?;
    Ok(hex::encode(bytes))
}
