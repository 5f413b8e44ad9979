//! Finding and reading what a provider wrote.
//!
//! A source offers what is there now, and the sink works out what is new. Appends, rewrites,
//! truncation and moves are therefore handled once, by the archive, for every provider.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::{LogEnd, NativeId, Part, Row};

/// Finds and reads one provider's storage. Its roots are passed to its constructor.
///
/// An implementer never writes to the provider's folders, and offers only named files and tables,
/// never credentials. Several sources may be read at once, on different threads.
pub trait ArchiveSource: Send + Sync {
    /// Lists every source. This runs before each command, so it should not open files.
    fn discover(&self) -> Discovery;

    /// The paths that it was set up with, such as its roots, whether or not they exist.
    ///
    /// With them, a watcher can tell a reader that nothing is new, and spare it the discovery. To give them is to
    /// promise that a discovery finds the same in any process with the same paths, until one of these changes: a
    /// location, a source, the entries of a [folder](Discovery::folders), or a file in such a folder that
    /// [affects a source](Self::source_for). With `None`, every read discovers the sources of every provider.
    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        None
    }

    /// The path of the source that a change to `changed` affects, if any.
    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf>;

    /// Offers the source's parts to `sink`.
    ///
    /// Most sources offer everything and return `None`. One that holds many sessions may return a
    /// checkpoint, which comes back as `from`, and then offer only the sessions that changed.
    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError>;

    /// Reads a file that may lie anywhere under any name, if its content is this provider's.
    /// Returns whether it was.
    fn read_loose(&self, _path: &Utf8Path, _sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        Ok(false)
    }
}

/// Two sources as one.
pub(crate) struct Joined<S> {
    pub(crate) main: Arc<dyn ArchiveSource>,
    pub(crate) extra: S,
}

impl<S: ArchiveSource> ArchiveSource for Joined<S> {
    fn discover(&self) -> Discovery {
        let mut found = self.main.discover();
        let extra = self.extra.discover();
        found.sources.extend(extra.sources);
        found.problems.extend(extra.problems);
        found.folders.extend(extra.folders);
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some([self.main.locations()?, self.extra.locations()?].concat())
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        self.extra.source_for(changed).or_else(|| self.main.source_for(changed))
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let owner: &dyn ArchiveSource = if self.extra.source_for(path).is_some() { &self.extra } else { &*self.main };
        owner.read(path, from, sink)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        self.main.read_loose(path, sink)
    }
}

/// Takes what a source offers. Offering the same bytes again is harmless.
pub trait RecordSink {
    /// Offers the whole present content of a part.
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError>;

    /// Offers every row that a part has now. The part is framed as [`Framing::Rows`](crate::Framing::Rows).
    ///
    /// The sink keeps each version of each row, and notes the rows that are no longer offered.
    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError>;

    /// Like [`rows`](Self::rows), and says where the part's log then ends, if this sink takes
    /// [`changed_rows`](Self::changed_rows). By default it does not.
    fn track_rows(&mut self, part: &Part, rows: &[Row]) -> Result<Option<LogEnd>, SourceError> {
        self.rows(part, rows).map(|()| None)
    }

    /// Offers just the rows that are new or different since the part's log ended at `since`. No row has vanished.
    ///
    /// The sink appends them all, and returns the new end. If the log does not end at `since`, as after an
    /// import that was killed, it takes nothing and returns `None`. The source must then offer every row.
    fn changed_rows(&mut self, _part: &Part, _since: LogEnd, _rows: &[Row]) -> Result<Option<LogEnd>, SourceError> {
        Ok(None)
    }

    /// Says that a session which this source held at its checkpoint is no longer in it.
    fn gone(&mut self, _session: &NativeId) {}

    /// Tells the person something about this source that did not stop it from being read.
    ///
    /// Say it in the same words at each read while it holds: the archive reports it once, and takes
    /// a read without it to mean that it is over.
    fn warn(&mut self, _message: &str) {}
}

/// Bytes that can be read from an offset, more than once.
pub trait Content {
    /// A reader from `offset` to the end. It is empty if the content is shorter than that.
    fn read_from(&mut self, offset: u64) -> io::Result<Box<dyn Read + '_>>;
}

impl Content for File {
    fn read_from(&mut self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        self.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(self))
    }
}

impl Content for &[u8] {
    fn read_from(&mut self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..));
        Ok(Box::new(rest.unwrap_or_default()))
    }
}

/// A source's own note of how far it has read. The archive stores it with the evidence.
///
/// It outlasts a session that is forgotten, so it may hold ids and digests, but no text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint(pub Vec<u8>);

/// A file or database that holds evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// Where it is, which is also its identity.
    pub path: Utf8PathBuf,
    /// It is read again when this changes.
    pub stamp: Stamp,
}

impl Source {
    /// A source at `path`.
    pub fn new(path: Utf8PathBuf, stamp: Stamp) -> Self {
        Self { path, stamp }
    }
}

/// What the file system says of a file, enough to tell that it changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stamp {
    /// The inode number.
    pub inode: u64,
    /// The length in bytes.
    pub size: u64,
    /// The modification time, in nanoseconds since 1970.
    pub modified_ns: i64,
    /// The status-change time. No program can set it back, so it reveals a disguised rewrite.
    pub changed_ns: i64,
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        let nanos = |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Self {
            inode: file.ino(),
            size: file.size(),
            modified_ns: nanos(file.mtime(), file.mtime_nsec()),
            changed_ns: nanos(file.ctime(), file.ctime_nsec()),
        }
    }
}

/// What [`ArchiveSource::discover`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Discovery {
    /// The sources, in any order.
    pub sources: Vec<Source>,
    /// Each place that could not be looked at. An absent root is no problem.
    pub problems: Vec<Problem>,
    /// Each folder that was looked in, whether or not it exists. A watcher listens to these; a source
    /// in any other is noticed only at its next rescan.
    pub folders: Vec<Utf8PathBuf>,
}

/// Something wrong with one file or folder, which costs only that one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Problem {
    /// The file or folder.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub path: Utf8PathBuf,
    /// The cause.
    pub message: String,
}

impl Problem {
    /// A problem at `path`.
    pub fn new(path: impl Into<Utf8PathBuf>, message: impl ToString) -> Self {
        Self { path: path.into(), message: message.to_string() }
    }
}

/// Why a source could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SourceError {
    /// The operating system refused, or a compressed file is damaged.
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    /// It is not what its name says. It is read again when it changes.
    #[error("{0}")]
    Invalid(String),
    /// It cannot be read just now. It is tried again at the next sync.
    #[error("{0}")]
    Busy(String),
    /// The sink wants no more, for a reason of its own. Pass this on.
    #[error("the import was stopped")]
    Stopped,
}
