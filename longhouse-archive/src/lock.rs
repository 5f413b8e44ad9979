//! One process changes an archive at a time. The lock ends with its process, however that ends.
//!
//! PostgreSQL has no file and needs none: there, each change is one transaction.

use std::fs::{File, TryLockError};
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, StorageFull};
use std::os::unix::fs::OpenOptionsExt;
use std::thread;
use std::time::{Duration, Instant};

use camino::Utf8Path;

use crate::error::{Error, Result};

const RETRY: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub(crate) struct WriterLock {
    _held: Option<File>,
}

impl WriterLock {
    pub(crate) fn wait(database: Option<&Utf8Path>) -> Result<Self> {
        let Some(database) = database else { return Ok(Self { _held: None }) };
        let file = open(database)?;
        file.lock().map_err(Error::io(database))?;
        Ok(Self { _held: Some(file) })
    }

    /// `None` if another process still has the lock after `patience`.
    pub(crate) fn within(database: Option<&Utf8Path>, patience: Duration) -> Result<Option<Self>> {
        let Some(database) = database else { return Ok(Some(Self { _held: None })) };
        let (file, began) = (open(database)?, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self { _held: Some(file) })),
                Err(TryLockError::WouldBlock) if began.elapsed() < patience => thread::sleep(RETRY),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(Error::io(database)(error)),
            }
        }
    }
}

fn open(database: &Utf8Path) -> Result<File> {
    let path = database.with_extension("lock");
    File::options().create(true).append(true).mode(0o600).open(&path).map_err(|error| match error.kind() {
        PermissionDenied | ReadOnlyFilesystem | StorageFull => Error::Unwritable(format!("{path}: {error}").into()),
        _ => Error::io(path)(error),
    })
}
