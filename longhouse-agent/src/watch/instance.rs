//! One watcher for an archive. The claim ends with its process, however that ends.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use camino::Utf8Path;
use longhouse_archive::Error;

use super::WatchError;

#[derive(Debug)]
pub(super) struct Instance {
    _held: File,
}

impl Instance {
    pub(super) fn claim(data_folder: &Utf8Path) -> Result<Self, WatchError> {
        let path = data_folder.join("watch.lock");
        let failure = |source| Error::Io { path: path.clone(), source };
        let mut file = File::options().create(true).append(true).mode(0o600).open(&path).map_err(failure)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(failure(error).into()),
            Err(TryLockError::WouldBlock) => {
                let process = fs::read_to_string(&path).ok().and_then(|id| id.parse().ok());
                return Err(WatchError::AlreadyRunning { process });
            }
        }
        // The id only improves a message, so a full disk need not stop us.
        let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
        Ok(Self { _held: file })
    }
}
