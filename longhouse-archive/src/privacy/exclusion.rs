//! Folders whose sessions are not kept.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Facts, NativeId, Relation};

use crate::Archive;
use crate::error::Result;
use crate::files::resolve;
use crate::store::{Catalog, ScopeKey, SessionKey};

impl Archive {
    /// Sets the absolute folders in and under which this machine's sessions are not imported. The archive
    /// remembers them.
    ///
    /// Sessions that it already holds are hidden and gain nothing more, but only [`forget`](Self::forget)
    /// removes them. Once a folder is left out of the list, the next sync imports what it passed over.
    pub fn exclude(&mut self, folders: &[Utf8PathBuf]) -> Result<()> {
        let folders: BTreeSet<_> = folders.iter().map(|folder| resolve("/".into(), folder)).collect();
        if folders == self.catalog.excluded_folders()? {
            return Ok(());
        }
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| {
            self.catalog.set_excluded_folders(&folders)?;
            Gate::new(&self.catalog)?.bury_the_rest()
        })
    }
}

/// Keeps out of one import the sessions in excluded folders, and new subagents of forgotten sessions.
///
/// Most are known by their first chunk and never written. The rest show only once their parts are
/// put together, and are removed when the import ends.
pub(crate) struct Gate<'a> {
    catalog: &'a Catalog,
    folders: BTreeSet<Utf8PathBuf>,
    /// With nothing excluded and nothing forgotten, it costs nothing.
    open: bool,
    /// Sessions after this one came with this import.
    newest: SessionKey,
}

impl<'a> Gate<'a> {
    pub(crate) fn new(catalog: &'a Catalog) -> Result<Self> {
        let folders = catalog.excluded_folders()?;
        let open = folders.is_empty() && !catalog.has_tombstones()?;
        Ok(Self { catalog, folders, open, newest: catalog.newest_session()? })
    }

    /// Whether to keep bytes of a session, given what their part has said so far.
    pub(crate) fn admits(&self, scope: ScopeKey, session: &NativeId, facts: Option<&Facts>) -> Result<bool> {
        if self.open {
            return Ok(true);
        }
        let parent = facts.and_then(|facts| facts.parent.as_ref());
        if let Some(parent) = parent.filter(|parent| parent.relation == Relation::Subagent) {
            self.catalog.bury_with_parent(scope, session, &parent.native_id)?;
        }
        if let Some(folder) = facts.and_then(|facts| self.folder_over(facts.cwd.as_deref()?)) {
            self.catalog.bury_unseen(scope, session, folder)?;
        }
        Ok(!self.catalog.is_forgotten(scope, session)?)
    }

    /// Removes what this import should not have kept, and returns how many sessions that was.
    pub(crate) fn close(&self, archive: &Archive) -> Result<usize> {
        if self.open {
            return Ok(0);
        }
        self.bury_the_rest()?;
        let strays = self.catalog.buried_after(self.newest)?;
        if !strays.is_empty() {
            archive.erase(&strays)?;
        }
        Ok(strays.len())
    }

    fn bury_the_rest(&self) -> Result<()> {
        if !self.folders.is_empty() {
            for (session, cwd) in self.catalog.local_cwds()? {
                self.folder_over(&cwd).map_or(Ok(()), |folder| self.catalog.bury(session, Some(folder)))?;
            }
        }
        self.catalog.bury_subagents()
    }

    fn folder_over(&self, cwd: &str) -> Option<&Utf8Path> {
        let cwd = resolve("".into(), cwd.into());
        self.folders.iter().map(Utf8PathBuf::as_path).find(|folder| cwd.starts_with(folder))
    }
}
