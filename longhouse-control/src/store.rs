//! The state folder. Folders are 0700, files are 0600, and a file appears whole or not at all.
//!
//! ```text
//! journals/<provider>/<session>.jsonl
//! streams/<provider>/
//! sessions/<session>/{owner.lock, session.json, queue.json, turns.json, claims/}
//! runs/<run>/{control.sock, log, outcome.json}
//! turns/<run>/
//! routes/<provider>.json
//! reinstated/<session>
//! versions/
//! ```

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::Binding;
use longhouse_core::{ProviderId, RunId, SessionId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Streams};

pub(crate) const SOCKET: &str = "control.sock";
pub(crate) const LOG: &str = "log";
pub(crate) const OUTCOME: &str = "outcome.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Store(pub(crate) Utf8PathBuf);

impl Store {
    pub(crate) fn root(&self) -> &Utf8Path {
        &self.0
    }

    pub(crate) fn journals(&self, provider: &ProviderId) -> Utf8PathBuf {
        self.root().join("journals").join(provider.as_str())
    }

    pub(crate) fn streams(&self) -> Utf8PathBuf {
        self.root().join("streams")
    }

    /// A session's file among its provider's [`Streams`].
    pub(crate) fn stream(&self, session: &Binding) -> Utf8PathBuf {
        Streams::new(self.root(), &session.provider).path(&session.native_id)
    }

    pub(crate) fn sessions(&self) -> Utf8PathBuf {
        self.root().join("sessions")
    }

    pub(crate) fn session(&self, id: &SessionId) -> Utf8PathBuf {
        self.sessions().join(folder_name(id.as_str()))
    }

    pub(crate) fn runs(&self) -> Utf8PathBuf {
        self.root().join("runs")
    }

    pub(crate) fn run(&self, id: &RunId) -> Utf8PathBuf {
        self.runs().join(folder_name(id.as_str()))
    }

    pub(crate) fn turns(&self) -> Utf8PathBuf {
        self.root().join("turns")
    }

    pub(crate) fn turn(&self, id: &RunId) -> Utf8PathBuf {
        self.turns().join(folder_name(id.as_str()))
    }

    pub(crate) fn routes(&self) -> Utf8PathBuf {
        self.root().join("routes")
    }

    /// Has an empty file for each session whose supervisor outlived the state folder.
    pub(crate) fn reinstated(&self) -> Utf8PathBuf {
        self.root().join("reinstated")
    }

    pub(crate) fn versions(&self) -> Utf8PathBuf {
        self.root().join("versions")
    }
}

/// An id may come from anyone, or from a damaged file, so it cannot name another folder or its parent.
fn folder_name(id: &str) -> String {
    if id.is_empty() { "_".into() } else { id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_") }
}

pub(crate) fn make_folder(path: &Utf8Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::of(path))
}

/// Options that create a file which only its owner can read.
pub(crate) fn private() -> OpenOptions {
    let mut options = File::options();
    options.create(true).mode(0o600);
    options
}

pub(crate) fn open_for_append(path: &Utf8Path) -> Result<File> {
    private().read(true).append(true).open(path).map_err(Error::of(path))
}

/// A file's device and inode, which differ in a copy that has taken its place.
pub(crate) fn identity(file: &fs::Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Whether `path` still leads to this open file.
pub(crate) fn is_at(file: &File, path: &Utf8Path) -> bool {
    file.metadata().ok().zip(path.metadata().ok()).is_some_and(|(open, named)| identity(&open) == identity(&named))
}

/// Whether a write must survive a power cut. What describes live processes need not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Cached,
    Synced,
}

pub(crate) fn write_json(path: &Utf8Path, value: &impl Serialize, durability: Durability) -> Result<()> {
    let temporary = format!("{path}.{}.tmp", std::process::id());
    let write = || {
        let mut file = private().write(true).truncate(true).open(&temporary)?;
        file.write_all(&serde_json::to_vec(value)?)?;
        if durability == Durability::Synced {
            file.sync_all()?;
        }
        fs::rename(&temporary, path)?;
        match path.parent() {
            Some(folder) if durability == Durability::Synced => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    };
    write().inspect_err(|_| drop(fs::remove_file(&temporary))).map_err(Error::of(path))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map(Some).map_err(Error::of(format!("{path} is damaged"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::of(path)(error)),
    }
}

/// A file name for any text.
pub(crate) fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..24].to_owned()
}

/// A random UUID of version 4, fit for an id or a password.
pub fn random_uuid() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::of("the system gave no random bytes"))?;
    Ok(uuid_from(bytes))
}

/// A UUID of the same form that is always the same for this name.
pub fn named_uuid(name: &str) -> String {
    let digest = blake3::hash(name.as_bytes());
    uuid_from(std::array::from_fn(|index| digest.as_bytes()[index]))
}

fn uuid_from(mut bytes: [u8; 16]) -> String {
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
