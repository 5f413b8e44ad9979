//! The format of the archive. A released migration never changes; a change is the next file.

use super::Catalog;
use crate::error::{Error, Result};

const MIGRATIONS: &[&str] = &[include_str!("migrations/001-archive.sql")];
const LATEST: u32 = MIGRATIONS.len() as u32;

impl Catalog {
    /// Whether opening the file will have to write to it.
    fn is_behind(&self) -> Result<bool> {
        Ok(self.format()? < LATEST)
    }

    pub(super) fn migrate(&self) -> Result<()> {
        if !self.is_behind()? && self.one("PRAGMA journal_mode", [], |row| row.get::<_, String>(0))? == "wal" {
            return Ok(());
        }
        // SQLite does not wait for another process that is switching to WAL.
        let _lock = crate::lock::WriterLock::wait(&self.path)?;
        self.db.execute_batch("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")?;
        self.write(|| {
            let found = self.format()?;
            MIGRATIONS[found as usize..].iter().try_for_each(|migration| self.db.execute_batch(migration))?;
            if found == 0 {
                self.name_this_machine()?;
            }
            Ok(self.db.pragma_update(None, "user_version", LATEST)?)
        })
    }

    fn format(&self) -> Result<u32> {
        match self.one("PRAGMA user_version", [], |row| row.get(0))? {
            found if found > LATEST => Err(Error::Newer { path: self.path.clone(), found, supported: LATEST }),
            found => Ok(found),
        }
    }
}
