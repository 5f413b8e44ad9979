//! Where archives are, and whose.

use std::fmt;
use std::num::NonZeroU32;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Environment;
use longhouse_store::{Database, has_foreign_log, remove_log};

use super::blobs::ObjectStore;
use crate::FILE_NAME;
use crate::error::{Error, Result};
use crate::export::create_private;
use crate::lock::WriterLock;

/// One of the people whose archives share a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Owner(NonZeroU32);

impl Owner {
    /// The owner of an archive that serves one person.
    pub const FIRST: Self = Self(NonZeroU32::MIN);

    /// The owner with this number, from 1 to 100 million.
    pub fn new(number: u32) -> Option<Self> {
        NonZeroU32::new(number).filter(|number| number.get() <= 100_000_000).map(Self)
    }

    /// Its number.
    pub fn number(self) -> u32 {
        self.0.get()
    }
}

/// A store of archives: a folder, or PostgreSQL, and perhaps a bucket for the evidence.
#[derive(Clone)]
pub struct Location {
    catalog: CatalogAddress,
    pub(super) object_store: Option<ObjectStore>,
}

#[derive(Clone)]
enum CatalogAddress {
    File(Utf8PathBuf),
    Server(String),
}

impl Location {
    /// One SQLite file in this folder.
    pub fn folder(folder: &Utf8Path) -> Self {
        Self { catalog: CatalogAddress::File(folder.join(FILE_NAME)), object_store: None }
    }

    /// The database at a `postgres://` URL. Opening it needs the `postgres` feature.
    pub fn postgres(url: impl Into<String>) -> Self {
        Self { catalog: CatalogAddress::Server(url.into()), object_store: None }
    }

    /// Keeps new evidence at `s3://BUCKET/PREFIX`, which needs the `s3` feature. The store and its keys are
    /// `LONGHOUSE_S3_{ENDPOINT,REGION,ACCESS_KEY_ID,SECRET_ACCESS_KEY}`; no `AWS_*` variable is ever used.
    pub fn with_blobs(self, url: &str, environment: &Environment) -> Result<Self> {
        Ok(Self { object_store: Some(ObjectStore::new(url, environment)?), ..self })
    }

    /// For messages. A URL can hold a password.
    pub(crate) fn name(&self) -> &str {
        match &self.catalog {
            CatalogAddress::File(path) => path.as_str(),
            CatalogAddress::Server(_) => "PostgreSQL",
        }
    }

    pub(super) fn connect(&self) -> Result<Database> {
        match &self.catalog {
            CatalogAddress::Server(url) => Ok(Database::postgres(url)?),
            CatalogAddress::File(path) => match create_private(path).map(drop) {
                Ok(()) | Err(Error::Exists(_)) => {
                    remove_foreign_log(path)?;
                    Ok(Database::sqlite(path)?)
                }
                Err(error) => Err(error),
            },
        }
    }
}

/// A backup that was put in the archive's place has the old archive's log beside it.
fn remove_foreign_log(path: &Utf8Path) -> Result<()> {
    if has_foreign_log(path) {
        let _lock = WriterLock::wait(Some(path))?;
        // Whoever had the lock may have removed it, and begun a log of this file's own.
        if has_foreign_log(path) {
            remove_log(path);
        }
    }
    Ok(())
}

impl fmt::Debug for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Location").field(&self.name()).finish()
    }
}
