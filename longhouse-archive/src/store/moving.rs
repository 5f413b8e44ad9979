//! Copies of a whole SQLite archive.

use blake3::Hash;
use camino::Utf8Path;

use super::schema::TABLES;
use super::{Blob, Catalog, Location, Owner};
use crate::error::{Error, Result};

impl Catalog {
    /// Writes a consistent copy into an empty file, without holding up a writer.
    pub(crate) fn copy_into(&self, path: &Utf8Path) -> Result<()> {
        self.db
            .file()
            .ok_or_else(|| Error::Store("PostgreSQL is backed up with its own tools, such as pg_dump".into()))?;
        self.run("VACUUM INTO ?", [path.as_str()]).map(drop)
    }

    /// Copies all or nothing, and returns the owners.
    pub(crate) fn copy_to(&self, destination: &Location) -> Result<Vec<Owner>> {
        let copy = Self::open(destination, Owner::FIRST)?;
        if self.db.file().is_none() || copy.db.file().is_some() {
            return Err(Error::Store("an archive moves only from SQLite to PostgreSQL".into()));
        }
        let copy_all = || {
            self.db.copy_tables(TABLES, &copy.db)?;
            copy.run("UPDATE machines SET is_local = false", ())?;
            let sql = "SELECT owner, hash FROM blobs WHERE discarded_at IS NULL";
            for (owner, hash) in
                self.all::<_, Vec<_>>(sql, (), |row| Ok((row.get(0)?, Hash::from_bytes(row.get(1)?))))?
            {
                let blob = self.blobs().of(owner).get(&hash)?.map(|compressed| Blob { hash, compressed });
                blob.map_or(Ok(()), |blob| copy.blobs().of(owner).put(&blob))?;
            }
            self.owners()
        };
        self.snapshot(|| copy.write(copy_all))
    }
}
