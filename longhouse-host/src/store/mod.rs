//! What the host keeps of its own, in `host.db` or in PostgreSQL. The only code here that knows SQL.

mod links;
mod orders;
mod owners;
mod push;
mod sign_in;
mod tokens;

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::sync::{Mutex, MutexGuard};

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse_store::{Database, Row};

pub use self::links::LinkedMachine;
pub(crate) use self::links::{Linked, View};
pub(crate) use self::orders::OrderState;
pub use self::owners::{OwnerAccount, OwnerId};
pub(crate) use self::push::Subscriber;
pub(crate) use self::sign_in::BROWSER_LIFETIME;
pub use self::tokens::{IssuedToken, Token, TokenKind};
use crate::{Error, lock};

const FILE_NAME: &str = "host.db";
const NAME: &str = "host";
const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/001-host.sql"),
    include_str!("migrations/002-devices.sql"),
    include_str!("migrations/003-push.sql"),
];
const LASTING_TABLES: [&str; 6] = ["owners", "tokens", "links", "push_keys", "push_subscriptions", "push_seen"];
/// The archive's locks are its owners' numbers, which are all smaller.
const LOCK: i64 = 1 << 40;

/// The host's owners, tokens and links. A change takes effect at once in a host that is running.
#[derive(Debug)]
pub struct HostStore {
    database: Mutex<Database>,
}

impl HostStore {
    /// Opens the store in Longhouse's data folder, or makes one there that only its owner can read.
    pub fn open(folder: &Utf8Path) -> Result<Self, Error> {
        let path = folder.join(FILE_NAME);
        create(folder, &path).map_err(|error| Error::Store(format!("{path}: {error}").into()))?;
        Self::over(Database::sqlite(&path)?)
    }

    pub(crate) fn postgres(url: &str) -> Result<Self, Error> {
        Self::over(Database::postgres(url)?)
    }

    fn over(database: Database) -> Result<Self, Error> {
        if database.is_behind(NAME, &MIGRATIONS)? {
            database.migrate(NAME, &MIGRATIONS, || database.script("INSERT INTO owners (name) VALUES ('local')"))?;
        }
        Ok(Self { database: Mutex::new(database) })
    }

    /// Fails if its file has been deleted or replaced since it was opened.
    pub(crate) fn require_in_place(&self) -> Result<(), Error> {
        let database = self.database();
        match database.file().filter(|_| database.is_replaced()) {
            Some(path) => Err(longhouse_archive::Error::Replaced(path.to_owned()).into()),
            None => Ok(()),
        }
    }

    /// The address at which a host was last started on this store.
    pub fn last_url(&self) -> Result<Option<String>, Error> {
        Ok(self.database().first("SELECT value FROM host_notes WHERE name = 'url'", (), |row| row.get(0))?)
    }

    pub(crate) fn note_url(&self, url: &str) -> Result<(), Error> {
        let sql = "INSERT INTO host_notes VALUES ('url', ?1) ON CONFLICT (name) DO UPDATE SET value = ?1";
        Ok(self.database().run(sql, [url]).map(drop)?)
    }

    /// The copy lands only if `and` succeeds.
    pub(crate) fn copy_to<T>(&self, empty: &Self, and: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let (from, into) = (self.database(), empty.database());
        into.write(LOCK, || {
            into.run("DELETE FROM owners WHERE id = ?", [OwnerId::LOCAL.0])?;
            from.snapshot(|| from.copy_tables(&LASTING_TABLES, &into))?;
            and()
        })
    }

    fn database(&self) -> MutexGuard<'_, Database> {
        lock(&self.database)
    }
}

pub(crate) fn create_private_folder(folder: &Utf8Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn create(folder: &Utf8Path, path: &Utf8Path) -> io::Result<()> {
    create_private_folder(folder)?;
    match File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// What was read from a row.
type Read<T> = longhouse_store::Result<T>;

fn moment(row: &Row, column: usize) -> Read<Option<Timestamp>> {
    Ok(row.get::<Option<i64>>(column)?.and_then(|at| Timestamp::from_millisecond(at).ok()))
}

pub(crate) fn random_hex<const BYTES: usize>() -> io::Result<String> {
    Ok(hex::encode(random_bytes::<BYTES>()?))
}

fn random_bytes<const BYTES: usize>() -> io::Result<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| io::Error::other(format!("the system gave no random bytes: {error}")))?;
    Ok(bytes)
}
