//! Noticing that a SQLite file was deleted or replaced, as when a backup is restored.
//!
//! SQLite goes on writing to a deleted file. It also applies whatever log lies beside a file, even
//! the log of the file that was there before, which damages the new one.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::{Mutex, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
/// The place in the header that says how the file is journalled, and its value for a rollback journal.
const ROLLBACK_JOURNAL: (usize, u8) = (18, 1);

/// A device and an inode.
type FileId = (u64, u64);

/// The files that a connection has open.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OpenFiles {
    database: Option<FileId>,
    log: Option<FileId>,
}

impl OpenFiles {
    pub(crate) fn at(path: &Utf8Path) -> Self {
        Self { database: id_of(path), log: None }
    }

    pub(crate) fn with_log(self, path: &Utf8Path) -> Self {
        Self { log: id_of(&log_of(path)), ..self }
    }

    pub(crate) fn are_replaced(&self, path: &Utf8Path) -> bool {
        id_of(path) != self.database || self.log.is_some() && (!self.has_its_log(path) || has_foreign_log(path))
    }

    /// Removes our log if it now lies beside another file.
    pub(crate) fn remove_orphaned_log(&self, path: &Utf8Path) {
        if id_of(path).is_some_and(|found| Some(found) != self.database) && self.has_its_log(path) {
            remove_log(path);
        }
    }

    fn has_its_log(&self, path: &Utf8Path) -> bool {
        self.log.is_some() && id_of(&log_of(path)) == self.log
    }
}

/// Whether a write-ahead log lies beside a SQLite file that has never had one, such as a fresh backup.
pub fn has_foreign_log(path: &Utf8Path) -> bool {
    let (place, value) = ROLLBACK_JOURNAL;
    // In this order: a file's header is changed before its first log is made.
    log_of(path).exists() && header(path).is_some_and(|header| header.starts_with(MAGIC) && header[place] == value)
}

/// Removes the write-ahead log of a SQLite file, and its index, as far as that can be done.
pub fn remove_log(path: &Utf8Path) {
    let _ = fs::remove_file(format!("{path}-shm"));
    let _ = fs::remove_file(log_of(path));
}

/// Closing any descriptor of a file drops every lock that SQLite holds on it in this process. So a
/// file that was opened here stays open until it is deleted.
fn header(path: &Utf8Path) -> Option<[u8; 20]> {
    static OPEN: Mutex<Vec<File>> = Mutex::new(Vec::new());
    let wanted = id_of(path)?;
    let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.retain(|file| file.metadata().is_ok_and(|file| file.nlink() > 0));
    let is_wanted = |file: &File| file.metadata().is_ok_and(|file| (file.dev(), file.ino()) == wanted);
    if !open.iter().any(is_wanted) {
        open.push(File::open(path).ok()?);
    }
    let mut header = [0; 20];
    open.iter().find(|file| is_wanted(file))?.read_exact_at(&mut header, 0).ok()?;
    Some(header)
}

fn log_of(path: &Utf8Path) -> Utf8PathBuf {
    format!("{path}-wal").into()
}

fn id_of(path: &Utf8Path) -> Option<FileId> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}
