//! Where OpenCode's sessions are.

use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{ArchiveSource, Checkpoint, Discovery, Environment, RecordSink, Source, SourceError, Stamp};

use super::database::Reader;
use super::flavour::{Flavour, OPENCODE};
use super::{files, schema};
use crate::common::files::walk;
use crate::common::sqlite;

/// A database up to this size is hashed whole at each change, and a larger one once it has gone quiet.
const SMALL_BYTES: u64 = 16 << 20;
const QUIET_AFTER: Duration = Duration::from_secs(10);

pub(super) struct Storage {
    flavour: Flavour,
    /// Data folders. The first is the one that OpenCode itself uses.
    roots: Vec<Utf8PathBuf>,
    named_database: Option<Utf8PathBuf>,
    search_path: String,
}

impl Storage {
    pub(super) fn of(flavour: Flavour, environment: &Environment) -> Self {
        let own = flavour.root(environment);
        let named_database = environment.variable(&flavour.variable("DB")).map(|name| own.join(name));
        // OpenCode 1.19.5 ignores this variable, so it adds a folder and does not replace one.
        let extra = environment.variable("OPENCODE_DATA_DIR").map(Utf8PathBuf::from);
        let extra = extra.filter(|extra| flavour == OPENCODE && *extra != own);
        let search_path = environment.variable("PATH").unwrap_or_default().to_owned();
        Self { flavour, roots: std::iter::once(own).chain(extra).collect(), named_database, search_path }
    }

    /// The storage in another data folder.
    pub(super) fn at(&self, root: &Utf8Path) -> Self {
        Self { roots: vec![root.to_owned()], named_database: None, search_path: self.search_path.clone(), ..*self }
    }

    pub(super) fn databases(&self) -> Discovery {
        let mut found = Discovery::default();
        self.roots.iter().for_each(|root| walk(root, 1, &|name| self.flavour.is_database_name(name), &mut found));
        found.sources.iter_mut().for_each(sqlite::include_wal);
        if let Some(named) = &self.named_database
            && found.sources.iter().all(|source| source.path != *named)
        {
            sqlite::add_database(named.clone(), &mut found);
        }
        found
    }

    fn is_database(&self, path: &Utf8Path) -> bool {
        self.named_database.as_deref() == Some(path)
            || self
                .roots
                .iter()
                .any(|root| path.strip_prefix(root).is_ok_and(|name| self.flavour.is_database_name(name)))
    }
}

fn is_large_and_active(stamp: &Stamp) -> bool {
    let modified = SystemTime::UNIX_EPOCH + Duration::from_nanos(stamp.modified_ns.try_into().unwrap_or(0));
    stamp.size > SMALL_BYTES && modified.elapsed().is_ok_and(|age| age < QUIET_AFTER)
}

/// Gives a large database another stamp while it is active, so that it is read once more when it has gone quiet.
fn mark_if_active(source: &mut Source) {
    if is_large_and_active(&source.stamp) {
        source.stamp.changed_ns += 1;
    }
}

impl ArchiveSource for Storage {
    fn discover(&self) -> Discovery {
        let mut found = self.databases();
        found.sources.iter_mut().for_each(mark_if_active);
        self.roots.iter().for_each(|root| files::discover(root, &mut found));
        found
    }

    fn locations(&self) -> Option<Vec<Utf8PathBuf>> {
        Some(self.roots.iter().chain(&self.named_database).cloned().collect())
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        let database = sqlite::database_of(changed);
        if self.is_database(&database) {
            return Some(database);
        }
        self.roots.iter().find_map(|root| files::source_for(root, changed))
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        if !self.is_database(path) {
            return files::read_session(path, sink).map(|()| None);
        }
        let root = self.roots.iter().find(|root| path.parent() == Some(root)).unwrap_or(&self.roots[0]);
        let mut found = Discovery::default();
        sqlite::add_database(path.to_owned(), &mut found);
        let hashes_content = from.is_none() || !found.sources.iter().any(|source| is_large_and_active(&source.stamp));
        Reader { flavour: self.flavour, path, root, search_path: &self.search_path, hashes_content }
            .read(from, sink)
            .map(Some)
    }

    fn read_loose(&self, path: &Utf8Path, sink: &mut dyn RecordSink) -> Result<bool, SourceError> {
        if !sqlite::is_database(path)? {
            // Nothing in a JSON file tells a fork from OpenCode.
            return if self.flavour == OPENCODE { files::read_loose(path, sink) } else { Ok(false) };
        }
        if !sqlite::read(path, |connection| Ok(schema::is_opencode(connection)? && self.flavour.wrote(connection)?))? {
            return Ok(false);
        }
        let root = path.parent().unwrap_or(path);
        Reader { flavour: self.flavour, path, root, search_path: &self.search_path, hashes_content: false }
            .read_whole(sink)
            .map(|()| true)
    }
}
