//! One process changes an archive at a time. The lock ends with its process, however that ends.
//!
//! PostgreSQL has no file and needs none: there, each change is one transaction.

use std::fs::{File, TryLockError};
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem, StorageFull};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::thread;
use std::time::{Duration, Instant};

use camino::Utf8Path;

use crate::error::{Error, Result, with_context};

const RETRY: Duration = Duration::from_millis(5);
const HOLDER_CHECK: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(crate) struct WriterLock {
    _held: Option<File>,
}

impl WriterLock {
    /// Waits for as long as another process is at work. One that is stopped is an error.
    pub(crate) fn wait(database: Option<&Utf8Path>) -> Result<Self> {
        let Some(database) = database else { return Ok(Self { _held: None }) };
        loop {
            if let Some(lock) = Self::within(Some(database), Duration::MAX)? {
                return Ok(lock);
            }
            if let Some(note) = stopped_holder(database) {
                return Err(Error::Unavailable(note.into()));
            }
        }
    }

    /// `None` if another process still has the lock after `timeout`, or has it and is stopped.
    pub(crate) fn within(database: Option<&Utf8Path>, timeout: Duration) -> Result<Option<Self>> {
        let Some(database) = database else { return Ok(Some(Self { _held: None })) };
        let mut file = open(database)?;
        let began = Instant::now();
        let mut next_check = HOLDER_CHECK;
        loop {
            match file.try_lock() {
                Ok(()) => {
                    // The id only improves a message, so a full disk need not stop us.
                    let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
                    return Ok(Some(Self { _held: Some(file) }));
                }
                Err(TryLockError::WouldBlock) if began.elapsed() >= next_check && began.elapsed() < timeout => {
                    if stopped_holder(database).is_some() {
                        return Ok(None);
                    }
                    next_check += HOLDER_CHECK;
                }
                Err(TryLockError::WouldBlock) if began.elapsed() < timeout => thread::sleep(RETRY),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(Error::io(database)(error)),
            }
        }
    }
}

fn open(database: &Utf8Path) -> Result<File> {
    let path = database.with_extension("lock");
    File::options().create(true).append(true).mode(0o600).open(&path).map_err(|error| match error.kind() {
        PermissionDenied | ReadOnlyFilesystem | StorageFull => Error::Unwritable(with_context(path, error)),
        _ => Error::io(path)(error),
    })
}

impl crate::Archive {
    /// Names the process that keeps others from writing, if it is stopped, and says how to continue it.
    pub fn stopped_writer(&self) -> Option<String> {
        stopped_holder(self.catalog.file()?)
    }
}

fn stopped_holder(database: &Utf8Path) -> Option<String> {
    let pid: u32 = std::fs::read_to_string(database.with_extension("lock")).ok()?.parse().ok()?;
    let note = || format!("process {pid} holds the archive's lock, and is stopped; `kill -CONT {pid}` lets it go on");
    state_of(pid)?.trim_start().starts_with('T').then(note)
}

/// Text that starts with the letter for a process's state.
#[cfg(target_os = "linux")]
fn state_of(pid: u32) -> Option<String> {
    Some(std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(')')?.1.to_owned())
}

/// Text that starts with the letter for a process's state.
#[cfg(not(target_os = "linux"))]
fn state_of(pid: u32) -> Option<String> {
    let listed = std::process::Command::new("/bin/ps").args(["-o", "state=", "-p", &pid.to_string()]).output().ok()?;
    String::from_utf8(listed.stdout).ok()
}
