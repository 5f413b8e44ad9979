//! Writing a session's journal, and offering it to an archive.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Binding, JournalEntry, JournalEvent};
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, Part, Problem, RecordSink, Registry, Source, SourceError, Stamp,
};

use crate::store::{self, Store};
use crate::{Error, Result};

/// No longer line is written or read, since decoding takes many times its size.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// A journal that is open for writing. Only the session's owner holds one.
#[derive(Debug)]
pub(crate) struct Journal(File);

impl Journal {
    pub(crate) fn open(store: &Store, session: &Binding) -> Result<Self> {
        store::make_folder(&store.journals(&session.provider))?;
        store::open_for_append(&path(store, session)).map(Self)
    }

    pub(crate) fn append(&mut self, entry: &JournalEntry) -> Result<()> {
        let line = serde_json::to_vec(entry).map_err(Error::of("a journal entry"))?;
        if line.len() as u64 >= MAX_LINE_BYTES {
            return Err(Error::Failed(format!("an entry of {} bytes is too long for the journal", line.len())));
        }
        self.write_line(&line).map_err(Error::of("the journal cannot be written"))
    }

    /// Puts all that this journal holds back in its place, if its file was deleted or replaced.
    pub(crate) fn reinstate(&mut self, store: &Store, session: &Binding) -> Result<()> {
        let path = path(store, session);
        if store::is_at(&self.0, &path) {
            return Ok(());
        }
        store::make_folder(&store.journals(&session.provider))?;
        let temporary = path.with_extension("tmp");
        let copy = || {
            let mut current = &self.0;
            current.rewind()?;
            std::io::copy(&mut current, &mut store::private().write(true).truncate(true).open(&temporary)?)?;
            std::fs::rename(&temporary, &path)
        };
        copy().map_err(Error::of(&path))?;
        Self::open(store, session).map(|reopened| *self = reopened)
    }

    /// A crash or a full disk may have left the last line open, so a newline is added first if need be.
    fn write_line(&mut self, line: &[u8]) -> std::io::Result<()> {
        let mut last = [b'\n'];
        if let Some(offset) = self.0.metadata()?.len().checked_sub(1) {
            self.0.read_exact_at(&mut last, offset)?;
        }
        let closing: &[u8] = if last == [b'\n'] { b"" } else { b"\n" };
        self.0.write_all(&[closing, line, b"\n"].concat())
    }
}

pub(crate) fn path(store: &Store, session: &Binding) -> Utf8PathBuf {
    store.journals(&session.provider).join(format!("{}.jsonl", session.id))
}

/// The entries that can be read. A line that is torn, damaged or too long costs only itself.
pub(crate) fn entries(file: &File) -> impl Iterator<Item = JournalEntry> {
    let mut file = BufReader::new(file);
    let mut line = Vec::new();
    std::iter::from_fn(move || {
        loop {
            line.clear();
            let length =
                file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|read| *read > 0)?;
            if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
                file.skip_until(b'\n').ok()?;
            } else if let Ok(entry) = serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line))
            {
                return Some(entry);
            }
        }
    })
}

/// Adds to each provider the journals that control keeps in the `state` folder.
///
/// An archive then keeps each journal with its session, and finds the session's mode in
/// [`Summary::managed_as`](longhouse_core::Summary::managed_as).
pub fn with_journals(registry: &Registry, state: &Utf8Path) -> Registry {
    let store = Store(state.to_owned());
    registry.map(|provider| {
        let journals = Journals(store.journals(provider.id()));
        provider.with_extra_source(journals)
    })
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

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(vec![self.0.clone()])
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
