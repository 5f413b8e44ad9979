//! Socket addresses in a folder whose path may be longer than an address can be.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use camino::{Utf8Path, Utf8PathBuf};

/// An address holds about 100 bytes, and this leaves room for a name.
const MAX_FOLDER_BYTES: usize = 76;

/// A short way to a folder, for any process of this user, while this value lives.
#[derive(Debug)]
pub struct SocketFolder {
    path: Utf8PathBuf,
    _open: Option<File>,
}

impl SocketFolder {
    /// Opens the folder, if its own path is too long.
    pub fn new(folder: &Utf8Path) -> io::Result<Self> {
        if folder.as_str().len() <= MAX_FOLDER_BYTES || !cfg!(target_os = "linux") {
            return Ok(Self { path: folder.to_owned(), _open: None });
        }
        let open = File::open(folder)?;
        Ok(Self { path: format!("/proc/{}/fd/{}", std::process::id(), open.as_raw_fd()).into(), _open: Some(open) })
    }

    /// The address of a socket in the folder. Its name may have 24 bytes.
    pub fn address(&self, name: &str) -> Utf8PathBuf {
        self.path.join(name)
    }
}
