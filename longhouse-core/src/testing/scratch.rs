//! What the conformance suite works with: a home folder that may be damaged, and a sink to inspect.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::ensure;
use crate::{ArchiveSource, Checkpoint, Content, MemoryStore, NativeId, Part, RecordSink, Row, SourceError};

fn unusable(error: impl Display) -> String {
    format!("the fixture cannot be used: {error}")
}

/// A temporary home folder.
pub(super) struct Scratch {
    path: Utf8PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub(super) fn empty() -> Result<Self, String> {
        let folder = TempDir::new().map_err(unusable)?;
        Ok(Self { path: folder.path().to_owned().try_into().map_err(unusable)?, _folder: folder })
    }

    pub(super) fn copy_of(fixture: &Utf8Path) -> Result<Self, String> {
        let copy = Self::empty()?;
        for (path, bytes) in Contents::of(fixture)?.0 {
            let path = copy.path.join(path.strip_prefix(fixture).map_err(unusable)?);
            bytes.map_or_else(|| fs::create_dir_all(&path), |bytes| fs::write(&path, bytes)).map_err(unusable)?;
        }
        Ok(copy)
    }

    pub(super) fn path(&self) -> &Utf8Path {
        &self.path
    }

    pub(super) fn contents(&self) -> Result<Contents, String> {
        Contents::of(&self.path)
    }

    /// Runs `action` while one of the files is edited, and then puts the file back.
    pub(super) fn with_edit<T>(
        &self,
        file: &Utf8Path,
        edit: fn(&[u8]) -> Vec<u8>,
        action: impl FnOnce() -> T,
    ) -> Result<T, String> {
        ensure(file.starts_with(&self.path), || format!("a source must lie in the home given, but one is {file}"))?;
        let original = fs::read(file).map_err(unusable)?;
        fs::write(file, edit(&original)).map_err(unusable)?;
        let outcome = action();
        fs::write(file, original).map_err(unusable)?;
        Ok(outcome)
    }
}

/// Every name in a folder, with the bytes of those that are files.
pub(super) struct Contents(BTreeMap<Utf8PathBuf, Option<Vec<u8>>>);

impl Contents {
    fn of(folder: &Utf8Path) -> Result<Self, String> {
        let entry = |entry: walkdir::Result<walkdir::DirEntry>| {
            let entry = entry.map_err(unusable)?;
            let bytes = entry.file_type().is_file().then(|| fs::read(entry.path())).transpose().map_err(unusable)?;
            Ok((entry.into_path().try_into().map_err(unusable)?, bytes))
        };
        WalkDir::new(folder).follow_links(true).into_iter().map(entry).collect::<Result<_, String>>().map(Self)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.0.iter().filter(|(_, bytes)| bytes.is_some()).map(|(path, _)| path)
    }

    pub(super) fn first_difference(&self, other: &Self) -> Option<Utf8PathBuf> {
        self.0.keys().chain(other.0.keys()).find(|path| self.0.get(*path) != other.0.get(*path)).cloned()
    }
}

/// All that some reads offered.
#[derive(Clone, Default)]
pub(super) struct Offers {
    pub(super) store: MemoryStore,
    pub(super) gone: Vec<NativeId>,
}

impl Offers {
    pub(super) fn of_all(source: &dyn ArchiveSource) -> Result<Self, String> {
        let mut found = source.discover();
        ensure(found.problems.is_empty(), || format!("discovery has problems: {:?}", found.problems))?;
        found.sources.sort_by(|a, b| a.path.cmp(&b.path));
        let mut offers = Self::default();
        found.sources.iter().try_for_each(|found| offers.read(source, &found.path, None).map(drop))?;
        Ok(offers)
    }

    pub(super) fn read(
        &mut self,
        source: &dyn ArchiveSource,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
    ) -> Result<Option<Checkpoint>, String> {
        source.read(path, from, self).map_err(|error| format!("{path} {error}"))
    }

    /// The first part that `other` lacks, or holds with other bytes.
    pub(super) fn first_not_in(&self, other: &Self) -> Option<&Part> {
        self.store.held().find(|ours| !other.store.held().any(|theirs| theirs == *ours)).map(|(part, _)| part)
    }
}

impl RecordSink for Offers {
    fn file(&mut self, part: &Part, content: &mut dyn Content) -> Result<(), SourceError> {
        self.store.file(part, content)
    }

    fn rows(&mut self, part: &Part, rows: &[Row]) -> Result<(), SourceError> {
        self.store.rows(part, rows)
    }

    fn gone(&mut self, session: &NativeId) {
        self.gone.push(session.clone());
    }
}
