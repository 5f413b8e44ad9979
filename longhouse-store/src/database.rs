//! A connection, its transactions and its format.

use std::cell::Cell;
use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};

use crate::replacement::OpenFiles;
use crate::{Arguments, Error, Result, Row, Value, sqlite};

/// The lock that is held while a format changes. Callers' locks are positive.
const FORMAT_LOCK: i64 = -1;

/// What each database does in its own way.
pub(crate) trait Engine: Send {
    fn script(&self, sql: &str) -> Result<()>;
    fn run(&self, sql: &str, arguments: &[Value<'_>]) -> Result<u64>;
    fn defer(&self, sql: &str, arguments: &[Value<'_>]) -> Result<()> {
        self.run(sql, arguments).map(drop)
    }
    fn insert(&self, sql: &str, arguments: &[Value<'_>]) -> Result<i64>;
    /// Passes on rows while `each` returns true.
    fn query(&self, sql: &str, arguments: &[Value<'_>], each: &mut dyn FnMut(&Row<'_>) -> Result<bool>) -> Result<()>;
    /// With a lock, a transaction that writes.
    fn begin(&self, lock: Option<i64>) -> Result<()>;
    /// Takes `COMMIT` or `ROLLBACK`.
    fn end(&self, sql: &str) -> Result<()>;
    fn in_transaction(&self) -> bool;
    fn is_read_only(&self) -> bool {
        false
    }
    /// Stops it from checkpointing its log when it is closed.
    fn abandon(&self) {}
}

#[derive(Clone)]
enum Address {
    File(Utf8PathBuf),
    Server(String),
}

/// One connection to a database.
pub struct Database {
    engine: Box<dyn Engine>,
    address: Address,
    files: Cell<OpenFiles>,
}

impl Database {
    /// Opens a SQLite file, which must exist.
    pub fn sqlite(path: &Utf8Path) -> Result<Self> {
        Self::connect(Address::File(path.to_owned()))
    }

    /// An empty SQLite database that is never written to disk.
    pub fn in_memory() -> Result<Self> {
        let engine = Box::new(rusqlite::Connection::open_in_memory()?);
        Ok(Self { engine, address: Address::File(Utf8PathBuf::new()), files: Cell::default() })
    }

    /// Connects to PostgreSQL at a `postgres://` URL.
    pub fn postgres(url: &str) -> Result<Self> {
        Self::connect(Address::Server(url.to_owned()))
    }

    /// Another connection to the same database.
    pub fn another(&self) -> Result<Self> {
        Self::connect(self.address.clone())
    }

    fn connect(address: Address) -> Result<Self> {
        let files = if let Address::File(path) = &address { OpenFiles::at(path) } else { OpenFiles::default() };
        let engine: Box<dyn Engine> = match &address {
            Address::File(path) => Box::new(sqlite::connect(path)?),
            #[cfg(feature = "postgres")]
            Address::Server(url) => Box::new(crate::postgres::Postgres::connect(url)?),
            #[cfg(not(feature = "postgres"))]
            Address::Server(_url) => return Err(Error::Other("this build lacks the `postgres` feature".into())),
        };
        Ok(Self { engine, address, files: Cell::new(files) })
    }

    /// Whether it could be opened for reading only, as on a full disk.
    pub fn is_read_only(&self) -> bool {
        self.engine.is_read_only()
    }

    /// Whether its file has been deleted or replaced since it was opened. What is written then is lost.
    pub fn is_replaced(&self) -> bool {
        self.file().is_some_and(|path| self.files.get().are_replaced(path))
    }

    /// Has [`is_replaced`](Self::is_replaced) look at the write-ahead log too. Call it once the file has been read.
    pub fn track_log(&self) {
        if let Some(path) = self.file().filter(|_| !self.is_read_only()) {
            self.files.set(self.files.get().with_log(path));
        }
    }

    /// Its file, if it is SQLite.
    pub fn file(&self) -> Option<&Utf8Path> {
        if let Address::File(path) = &self.address { Some(path) } else { None }
    }

    /// Runs statements as they are written.
    pub fn script(&self, sql: &str) -> Result<()> {
        self.engine.script(sql)
    }

    /// Runs a statement, and returns how many rows it changed.
    pub fn run(&self, sql: &str, arguments: impl Arguments) -> Result<u64> {
        self.engine.run(sql, &arguments.values())
    }

    /// Like [`run`](Self::run), but in a transaction a server may be sent it along with a later statement, which
    /// saves a round trip. Statements still run in order. Its error may come from any later call up to the commit.
    pub fn defer(&self, sql: &str, arguments: impl Arguments) -> Result<()> {
        self.engine.defer(sql, &arguments.values())
    }

    /// Inserts one row, and returns its `id`.
    pub fn insert(&self, sql: &str, arguments: impl Arguments) -> Result<i64> {
        self.engine.insert(sql, &arguments.values())
    }

    /// The first row, which must exist.
    pub fn one<T>(&self, sql: &str, arguments: impl Arguments, map: impl FnMut(&Row<'_>) -> Result<T>) -> Result<T> {
        self.first(sql, arguments, map)?.ok_or_else(|| Error::Other("a row that was just there has gone".into()))
    }

    /// The first row.
    pub fn first<T>(
        &self,
        sql: &str,
        arguments: impl Arguments,
        mut map: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut first = None;
        self.engine.query(sql, &arguments.values(), &mut |row| {
            first = Some(map(row)?);
            Ok(false)
        })?;
        Ok(first)
    }

    /// Whether there is a row.
    pub fn any(&self, sql: &str, arguments: impl Arguments) -> Result<bool> {
        Ok(self.first(sql, arguments, |_| Ok(()))?.is_some())
    }

    /// Every row.
    pub fn all<T, C: FromIterator<T>>(
        &self,
        sql: &str,
        arguments: impl Arguments,
        mut map: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<C> {
        let mut all = Vec::new();
        self.engine.query(sql, &arguments.values(), &mut |row| {
            all.push(map(row)?);
            Ok(true)
        })?;
        Ok(all.into_iter().collect())
    }

    /// Makes changes that land together or not at all. Writers with the same positive `lock` take
    /// turns; in SQLite, all writers do.
    pub fn write<T, E: From<Error>>(&self, lock: i64, change: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.transaction(Some(lock), change)
    }

    /// Inside [`write`](Self::write), lands what was done so far.
    pub fn commit_so_far(&self, lock: i64) -> Result<()> {
        self.engine.end("COMMIT")?;
        self.engine.begin(Some(lock))
    }

    /// Answers from one state of the database, whatever is committed meanwhile.
    pub fn snapshot<T, E: From<Error>>(&self, read: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if self.engine.in_transaction() { read() } else { self.transaction(None, read) }
    }

    fn transaction<T, E: From<Error>>(&self, lock: Option<i64>, body: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let attempt = || {
            self.engine.begin(lock)?;
            let value = body()?;
            self.engine.end("COMMIT")?;
            Ok(value)
        };
        let outcome = attempt();
        if self.engine.in_transaction() {
            // The first error is the one worth telling.
            let _ = self.engine.end("ROLLBACK");
        }
        outcome
    }

    /// Lets a SQLite file be read while it is written. It lasts, and also sets the page size of an empty file.
    pub fn use_write_ahead_log(&self) -> Result<()> {
        sqlite::retry_while_busy(|| self.script("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL"))
    }

    /// Whether the tables called `name` lack some of these migrations. A SQLite file has one such set.
    pub fn is_behind(&self, name: &str, migrations: &[&str]) -> Result<bool> {
        Ok(self.format(name, migrations)? < migrations.len())
    }

    /// Applies the migrations that it lacks, and with the first of all runs `seed`, in one transaction.
    pub fn migrate(&self, name: &str, migrations: &[&str], seed: impl FnOnce() -> Result<()>) -> Result<()> {
        self.write(FORMAT_LOCK, || {
            let found = self.format(name, migrations)?;
            match self.address {
                #[cfg(feature = "postgres")]
                Address::Server(_) => {
                    self.script(crate::dialect::FUNCTIONS)?;
                    migrations[found..].iter().try_for_each(|sql| self.script(&crate::dialect::schema(sql)))?;
                    self.script("CREATE TABLE IF NOT EXISTS formats (name TEXT PRIMARY KEY, format BIGINT NOT NULL)")?;
                    let sql = "INSERT INTO formats VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET format = ?2";
                    self.run(sql, (name, migrations.len() as u64))?;
                }
                _ => {
                    migrations[found..].iter().try_for_each(|sql| self.script(sql))?;
                    self.script(&format!("PRAGMA user_version = {}", migrations.len()))?;
                }
            }
            if found == 0 { seed() } else { Ok(()) }
        })
    }

    fn format(&self, name: &str, migrations: &[&str]) -> Result<usize> {
        let has_formats = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'formats'";
        let found = match self.address {
            Address::File(_) => self.first("PRAGMA user_version", (), |row| row.get(0))?,
            Address::Server(_) if !self.any(has_formats, ())? => None,
            Address::Server(_) => self.first("SELECT format FROM formats WHERE name = ?", [name], |row| row.get(0))?,
        };
        match (found.unwrap_or(0), migrations.len() as u32) {
            (found, supported) if found > supported => Err(Error::Newer { found, supported }),
            (found, _) => Ok(found as usize),
        }
    }

    /// Copies these tables of a SQLite file into the same, empty tables of PostgreSQL, and checks the counts.
    /// The caller holds a transaction on each side.
    pub fn copy_tables(&self, tables: &[&str], into: &Self) -> Result<()> {
        for table in tables {
            let count = |side: &Self| side.one(&format!("SELECT count(*) FROM {table}"), (), |row| row.get::<u64>(0));
            if count(into)? > 0 {
                return Err(Error::Other(format!("its table `{table}` is not empty; give an empty database").into()));
            }
            self.all::<_, ()>(&format!("SELECT * FROM {table}"), (), |row| {
                let values = row.values()?;
                let marks = vec!["?"; values.len()].join(", ");
                into.engine.run(&format!("INSERT INTO {table} VALUES ({marks})"), &values).map(drop)
            })?;
            if count(into)? != count(self)? {
                return Err(Error::Other(format!("the copy of `{table}` lacks rows").into()));
            }
            let is_numbered = "SELECT 1 FROM information_schema.columns WHERE table_schema = current_schema()
                               AND table_name::text = ? AND column_name = 'id' AND is_identity = 'YES'";
            if into.any(is_numbered, [table])? {
                into.script(&format!("SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"))?;
            }
        }
        Ok(())
    }
}

/// Closing would otherwise copy the old log into a backup that was restored over the file.
impl Drop for Database {
    fn drop(&mut self) {
        if let Some(path) = self.file().filter(|_| self.is_replaced()) {
            self.engine.abandon();
            self.files.get().remove_orphaned_log(path);
        }
    }
}

/// A URL can hold a password.
impl fmt::Debug for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Database").field(&self.file().map_or("PostgreSQL", Utf8Path::as_str)).finish()
    }
}
