//! The format of the archive. A released migration never changes; a change is the next file.

use super::Catalog;
use crate::error::{Error, Result, with_context};

pub(super) const NAME: &str = "archive";
pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001-archive.sql"),
    include_str!("migrations/002-billing.sql"),
    include_str!("migrations/003-relayed.sql"),
    include_str!("migrations/004-projects.sql"),
    include_str!("migrations/005-embeddings.sql"),
    include_str!("migrations/006-continuations.sql"),
    include_str!("migrations/007-arrangements.sql"),
];

/// A checkpoint stalls an import's writer. After 4 MB it is over before the workers have filled their queue.
const WRITER_SETTINGS: &str = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 256";

/// Every table but `blobs`, whose rows may go elsewhere.
pub(super) const TABLES: &[&str] = &[
    "machines",
    "scopes",
    "sessions",
    "notes",
    "tombstones",
    "excluded_folders",
    "folders",
    "moved_folders",
    "sources",
    "holdings",
    "problems",
    "streams",
    "chunks",
    "pieces",
    "projections",
    "segments",
    "blocks",
    "title_tokens",
    "responses",
    "ledgers",
    "ties",
    "file_uses",
    "embeddings",
    "arrangements",
    "event_pages",
];

impl Catalog {
    pub(super) fn migrate(&self) -> Result<()> {
        let is_behind = self.db.is_behind(NAME, MIGRATIONS)?;
        if self.db.file().is_none() {
            if is_behind {
                self.db.migrate(NAME, MIGRATIONS, || Ok(()))?;
            }
            return Ok(());
        }
        if is_behind || self.one("PRAGMA journal_mode", (), |row| row.get::<String>(0))? != "wal" {
            let is_new = !self.any("SELECT 1 FROM sqlite_schema", ())?;
            let prepared = self.lock().and_then(|_lock| {
                self.db.use_write_ahead_log()?;
                Ok(self.db.migrate(NAME, MIGRATIONS, || self.create_local_machine())?)
            });
            match prepared {
                // A backup on a read-only disk can be read as it is.
                Err(Error::Unwritable(_)) if !is_behind => {}
                Err(Error::Unwritable(cause)) => {
                    let need = "it is of an earlier format, and has to be upgraded before it can be read; \
                                if this disk cannot be written, copy the data folder to another";
                    return Err(Error::Unwritable(if is_new { cause } else { with_context(need, cause) }));
                }
                prepared => prepared?,
            }
        }
        Ok(self.db.script(WRITER_SETTINGS)?)
    }

    /// A further connection, which can write while this one reads a snapshot.
    pub(crate) fn writer(&self) -> Result<Self> {
        // Setting `temp_store` drops temporary views, so it is not confined.
        let db = self.db.another()?;
        if db.file().is_some() {
            db.script(WRITER_SETTINGS)?;
        }
        Ok(Self {
            db,
            location: self.location.clone(),
            owner: self.owner,
            confined_to: None,
            uploads: Default::default(),
        })
    }

    /// Like [`write`](Self::write), and the change outlasts a power cut. An import need not: its sources are still there.
    pub(crate) fn write_durably<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.db.file().is_none() {
            return self.write(change);
        }
        self.db.script("PRAGMA synchronous = FULL")?;
        let outcome = self.write(change);
        self.db.script("PRAGMA synchronous = NORMAL")?;
        outcome
    }

    /// What SQLite finds wrong with its own structure.
    pub(crate) fn faults(&self) -> Result<Vec<String>> {
        if self.db.file().is_none() {
            return Ok(Vec::new());
        }
        let findings: Vec<String> = self.all("PRAGMA quick_check", (), |row| row.get(0))?;
        Ok(findings.into_iter().filter(|finding| finding != "ok").collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_table_is_left_behind_by_a_move() {
        let made = super::MIGRATIONS.iter().flat_map(|sql| sql.split("CREATE TABLE ").skip(1));
        let names = made.filter_map(|rest| rest.split(' ').next());
        assert_eq!(names.filter(|name| !super::TABLES.contains(name)).collect::<Vec<_>>(), ["versions", "blobs"]);
    }
}
