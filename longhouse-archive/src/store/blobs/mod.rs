//! Compressed bytes, named by the hash of their plain form and kept once for each owner.
//!
//! Each has a row. Its bytes are in that row, or in a bucket if the archive has one.

#[cfg_attr(not(feature = "s3"), path = "no_object_store.rs")]
mod object_store;

use std::time::Duration;

use blake3::Hash;
use jiff::Timestamp;

pub(super) use self::object_store::ObjectStore;
use super::{Catalog, nanoseconds};
use crate::error::{Error, Result};

/// So that a sweep never holds up other writers for long.
const SWEPT_AT_ONCE: usize = 16;

#[derive(Debug)]
pub(crate) struct Blob {
    pub(crate) hash: Hash,
    pub(crate) compressed: Vec<u8>,
}

pub(crate) struct Blobs<'a> {
    catalog: &'a Catalog,
    owner: i64,
}

impl<'a> Blobs<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, owner: catalog.owner }
    }

    pub(super) fn of(self, owner: i64) -> Self {
        Self { owner, ..self }
    }

    /// Idempotent, and durable no later than the catalog's next commit.
    pub(crate) fn put(&self, blob: &Blob) -> Result<()> {
        let owner = self.owner;
        let hash = blob.hash.as_bytes();
        let data = match &self.catalog.location.object_store {
            None => Some(&blob.compressed),
            Some(object_store) => {
                let sql = "SELECT 1 FROM blobs WHERE owner = ? AND hash = ? AND discarded_at IS NULL";
                if !self.catalog.any(sql, (owner, hash))? {
                    object_store.put(&self.key(&blob.hash), &blob.compressed)?;
                }
                None
            }
        };
        let sql = "INSERT INTO blobs VALUES (?, ?, ?, NULL) ON CONFLICT (owner, hash) DO UPDATE
                   SET data = excluded.data, discarded_at = NULL WHERE blobs.discarded_at IS NOT NULL";
        self.catalog.run(sql, (owner, hash, data)).map(drop)
    }

    pub(crate) fn get(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT data FROM blobs WHERE owner = ? AND hash = ?";
        match self.catalog.first(sql, (self.owner, hash.as_bytes()), |row| row.get(0))? {
            Some(None) => self.object_store()?.get(&self.key(hash)),
            found => Ok(found.flatten()),
        }
    }

    /// A bucket cannot roll back, so what is in it waits for a [`sweep`](Self::sweep).
    pub(crate) fn remove(&self, hash: &Hash) -> Result<()> {
        let owner = self.owner;
        let hash = hash.as_bytes();
        if self.catalog.run("DELETE FROM blobs WHERE owner = ? AND hash = ? AND data IS NOT NULL", (owner, hash))? == 0
        {
            let sql = "UPDATE blobs SET discarded_at = ? WHERE owner = ? AND hash = ?";
            self.catalog.run(sql, (nanoseconds(Timestamp::now()), owner, hash))?;
        }
        Ok(())
    }

    /// Deletes from the bucket what was removed at least `age` ago. It makes its own transactions.
    pub(crate) fn sweep(&self, age: Duration) -> Result<()> {
        // Another host's clock may be ahead of ours.
        let before = if age.is_zero() { i64::MAX } else { nanoseconds(Timestamp::now() - age) };
        let due = || -> Result<Vec<Hash>> {
            let sql = "SELECT hash FROM blobs WHERE owner = ? AND discarded_at <= ? LIMIT ?";
            self.catalog.all(sql, (self.owner, before, SWEPT_AT_ONCE as i64), |row| row.get(0).map(Hash::from_bytes))
        };
        let delete = |hash: Hash| {
            self.object_store()?.delete(&self.key(&hash))?;
            self.catalog.run("DELETE FROM blobs WHERE owner = ? AND hash = ?", (self.owner, hash.as_bytes())).map(drop)
        };
        while !due()?.is_empty() {
            self.catalog.write(|| due()?.into_iter().try_for_each(delete))?;
        }
        Ok(())
    }

    fn object_store(&self) -> Result<&ObjectStore> {
        let missing = || Error::Store("its evidence is in a bucket; name that with --blobs".into());
        self.catalog.location.object_store.as_ref().ok_or_else(missing)
    }

    fn key(&self, hash: &Hash) -> String {
        format!("{}/{hash}", self.owner)
    }
}
