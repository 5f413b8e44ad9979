//! Writing a session's journal, and offering it to an archive.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Binding, JournalEntry, JournalEvent};
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Part, Problem, RecordSink, Registry, Source, SourceError, Stamp,
};

use crate::store::{self, Store};
use crate::{Error, Result};

/// A journal that is open for writing. Only the session's owner holds one.
#[derive(Debug)]
pub(crate) struct Journal(File);

impl Journal {
    pub(crate) fn open(store: &Store, session: &Binding) -> Result<Self> {
        store::make_folder(&store.journals(&session.provider))?;
        let path = path(store, session);
        let mut file = store::open_for_append(&path)?;
        let mut last = [b'\n'];
        if let Some(offset) = file.metadata()?.len().checked_sub(1) {
            file.read_exact_at(&mut last, offset).map_err(Error::of(&path))?;
        }
        if last != [b'\n'] {
            file.write_all(b"\n").map_err(Error::of(&path))?;
        }
        Ok(Self(file))
    }

    pub(crate) fn append(&mut self, entry: &JournalEntry) -> Result<()> {
        let mut line = serde_json::to_vec(entry).map_err(Error::of("a journal entry"))?;
        line.push(b'\n');
        self.0.write_all(&line).map_err(Error::of("the journal cannot be written"))
    }
}

pub(crate) fn path(store: &Store, session: &Binding) -> Utf8PathBuf {
    store.journals(&session.provider).join(format!("{}.jsonl", session.id))
}

/// The entries that can be read. A line torn by a crash costs only itself.
pub(crate) fn entries(file: &File) -> impl Iterator<Item = JournalEntry> {
    BufReader::new(file).split(b'\n').map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok())
}

/// Adds to each provider the journals that control keeps in the `state` folder.
///
/// An archive then keeps each journal with its session, and finds the session's mode in
/// [`Summary::managed_as`](longhouse_core::Summary::managed_as).
pub fn with_journals(registry: &Registry, state: &Utf8Path) -> Registry {
    let store = Store(state.to_owned());
    let mut joined = Registry::default();
    for provider in registry.iter() {
        joined.add(provider.clone().with_extra_source(Journals(store.journals(provider.id()))));
    }
    joined
}

/// The folder of one provider's journals.
struct Journals(Utf8PathBuf);

impl ArchiveSource for Journals {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        found.folders.push(self.0.clone());
        match self.0.read_dir_utf8() {
            Ok(files) => found.sources.extend(files.filter_map(|file| {
                let file = file.ok()?;
                Some(Source::new(self.source_for(file.path())?, Stamp::from(&file.metadata().ok()?)))
            })),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => found.problems.push(Problem::new(&self.0, SourceError::from(error))),
        }
        found
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        (changed.parent() == Some(&self.0) && changed.extension() == Some("jsonl")).then(|| changed.to_owned())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let mut file = File::open(path)?;
        let session = entries(&file).find_map(|entry| match entry.event {
            JournalEvent::Started { native_id, .. } => Some(native_id),
            _ => None,
        });
        if let Some(session) = session {
            sink.file(&Part::journal(session), &mut file)?;
        }
        Ok(None)
    }
}
