//! Where a driver keeps its exchange with a CLI, if that is the session's only evidence.

use std::fs::File;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{NativeId, ProviderId};

use crate::Result;
use crate::store::{self, Store};

/// One provider's streams, with a file for each session. A session's file is removed when the session is
/// forgotten, or its folder excluded.
#[derive(Clone, Debug)]
pub struct Streams {
    folder: Utf8PathBuf,
}

impl Streams {
    /// Those of `provider` in the `state` folder of [`Control::new`](crate::Control::new).
    pub fn new(state: &Utf8Path, provider: &ProviderId) -> Self {
        Self { folder: Store(state.to_owned()).streams().join(provider.as_str()) }
    }

    /// The providers that have streams in the `state` folder, by name.
    pub fn providers(state: &Utf8Path) -> Vec<ProviderId> {
        let folders = Store(state.to_owned()).streams().read_dir_utf8().into_iter().flatten().flatten();
        let mut providers: Vec<_> = folders.map(|folder| ProviderId::new(folder.file_name())).collect();
        providers.sort();
        providers
    }

    /// Their folder, which need not exist.
    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    /// The file of a session, which need not exist.
    pub fn path(&self, session: &NativeId) -> Utf8PathBuf {
        self.folder.join(format!("{}.jsonl", store::digest(session.as_str())))
    }

    /// Opens that file to append to it. If it is new, only its owner can read it.
    pub fn open(&self, session: &NativeId) -> Result<File> {
        store::make_folder(&self.folder)?;
        store::open_for_append(&self.path(session))
    }
}
