//! Compressed bytes, named by the hash of their plain form and kept once for each owner.

use blake3::Hash;

use super::Catalog;
use crate::error::Result;

#[derive(Debug)]
pub(crate) struct Blob {
    pub(crate) hash: Hash,
    pub(crate) compressed: Vec<u8>,
}

pub(crate) struct Blobs<'a>(&'a Catalog);

impl<'a> Blobs<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        Self(catalog)
    }

    /// Idempotent, and durable no later than the catalog's next commit.
    pub(crate) fn put(&self, blob: &Blob) -> Result<()> {
        let row = (self.0.owner, blob.hash.as_bytes(), &blob.compressed);
        self.0.run("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", row).map(drop)
    }

    pub(crate) fn get(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        self.0.first("SELECT data FROM blobs WHERE owner = ? AND hash = ?", (self.0.owner, hash.as_bytes()), |row| {
            row.get(0)
        })
    }

    pub(crate) fn remove(&self, hash: &Hash) -> Result<()> {
        self.0.run("DELETE FROM blobs WHERE owner = ? AND hash = ?", (self.0.owner, hash.as_bytes())).map(drop)
    }
}
