//! Compressed bytes, named by the hash of their plain form and kept once for each owner.
//!
//! Each has a row. Its bytes are in that row, or in a bucket if the archive has one.

#[cfg_attr(not(feature = "s3"), path = "no_object_store.rs")]
mod object_store;
mod uploads;

use std::collections::BTreeMap;
use std::time::Duration;

use blake3::Hash;
use jiff::Timestamp;

pub(super) use self::object_store::ObjectStore;
pub(super) use self::uploads::Uploads;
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

    /// Idempotent, and durable no later than the catalog's next commit. It must be called in a transaction.
    pub(crate) fn put(&self, blob: &Blob) -> Result<()> {
        let object_store = self.catalog.location.object_store.as_ref();
        let data = object_store.is_none().then_some(&blob.compressed);
        let sql = "INSERT INTO blobs VALUES (?, ?, ?, NULL) ON CONFLICT (owner, hash) DO UPDATE
                   SET data = excluded.data, discarded_at = NULL WHERE blobs.discarded_at IS NOT NULL";
        let is_new = self.catalog.run(sql, (self.owner, blob.hash.as_bytes(), data))? > 0;
        let Some(object_store) = object_store.filter(|_| is_new) else { return Ok(()) };
        let object = (self.key(&blob.hash), blob.compressed.clone());
        match &mut self.catalog.uploads.borrow_mut().waiting {
            Some(waiting) => waiting.extend([object]),
            None => object_store.put_all([object])?,
        }
        Ok(())
    }

    /// Runs `change`, and then sends all that it [`put`](Self::put) to the bucket at once. `change` must not commit.
    pub(crate) fn uploading_together(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let Some(object_store) = &self.catalog.location.object_store else { return change() };
        self.catalog.uploads.borrow_mut().waiting = Some(BTreeMap::new());
        let changed = change();
        let mut uploads = self.catalog.uploads.borrow_mut();
        let waiting = uploads.waiting.take().unwrap_or_default();
        changed?;
        uploads.remember(&waiting);
        object_store.put_all(waiting)
    }

    pub(crate) fn get(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        if let Some(held) = self.catalog.uploads.borrow().get(|| self.key(hash)) {
            return Ok(Some(held));
        }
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
        self.catalog.defer("DELETE FROM blobs WHERE owner = ? AND hash = ? AND data IS NOT NULL", (owner, hash))?;
        let sql = "UPDATE blobs SET discarded_at = ? WHERE owner = ? AND hash = ?";
        self.catalog.defer(sql, (nanoseconds(Timestamp::now()), owner, hash))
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
