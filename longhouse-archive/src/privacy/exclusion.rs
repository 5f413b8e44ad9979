//! Folders whose sessions are not kept.

use std::fmt;

use camino::Utf8PathBuf;
use longhouse_core::{Facts, NativeId, ProviderId, Relation};

use super::ExcludedFolders;
use crate::Archive;
use crate::error::{Error, Result};
use crate::store::{Catalog, ScopeKey, SessionKey};

/// What a sync leaves out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exclusions {
    /// The folders whose sessions are not kept.
    pub folders: ExcludedFolders,
    /// The providers whose storage is not looked at.
    pub providers: Vec<ProviderId>,
}

/// Gives what is excluded now, or else says why that is unknown.
pub(crate) struct ExclusionSource(Box<dyn Fn() -> Result<Exclusions, String> + Send>);

impl fmt::Debug for ExclusionSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("ExclusionSource")
    }
}

impl Archive {
    /// Sets the absolute folders in and under which this machine's sessions are not imported. The archive
    /// remembers them.
    ///
    /// Sessions that it already holds are hidden and gain nothing more, but only [`forget`](Self::forget)
    /// removes them. Once a folder is left out of the list, the next sync imports what it passed over.
    pub fn exclude(&mut self, folders: &[Utf8PathBuf]) -> Result<()> {
        self.set_excluded(&ExcludedFolders::new(folders.iter().cloned()))
    }

    /// Has `source` say what to [`exclude`](Self::exclude): now, and again before each sync and each
    /// shipment. While it gives an error, nothing is imported or shipped.
    pub fn follow_exclusions(
        &mut self,
        source: impl Fn() -> Result<Exclusions, String> + Send + 'static,
    ) -> Result<()> {
        self.exclusions = Some(ExclusionSource(Box::new(source)));
        match self.refresh_exclusions() {
            // It can still be read. A sync or a shipment tries again, and fails.
            Err(Error::Unwritable(_)) => Ok(()),
            refreshed => refreshed.map(drop),
        }
    }

    /// Applies the excluded folders, and returns the excluded providers, or else why both are unknown.
    pub(crate) fn refresh_exclusions(&self) -> Result<Result<Vec<ProviderId>, String>> {
        match self.exclusions.as_ref().map(|source| source.0()) {
            Some(Ok(excluded)) => self.set_excluded(&excluded.folders).map(|()| Ok(excluded.providers)),
            Some(Err(cause)) => Ok(Err(cause)),
            None => Ok(Ok(Vec::new())),
        }
    }

    fn set_excluded(&self, excluded: &ExcludedFolders) -> Result<()> {
        if excluded.folders == self.catalog.excluded_folders()? {
            return Ok(());
        }
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| {
            self.catalog.set_excluded_folders(&excluded.folders)?;
            ImportFilter::new(&self.catalog)?.tombstone_stored_sessions()
        })
    }
}

/// Keeps out of one import the sessions in excluded folders, and new subagents of forgotten sessions.
///
/// Most are known by their first chunk and never written. The rest show only once their parts are
/// put together, and are removed when that import ends, or the next if it is killed.
pub(crate) struct ImportFilter<'a> {
    catalog: &'a Catalog,
    folders: ExcludedFolders,
    /// With nothing excluded and nothing forgotten, it costs nothing.
    admits_everything: bool,
    /// Sessions after this one came with this import.
    newest: SessionKey,
}

/// A removal that is committed, and whose stale copies are still to be scrubbed.
pub(crate) struct Removal {
    /// How many of the removed sessions had come with this import.
    pub(crate) new_sessions: usize,
    /// An empty row of one of them. If this process is killed, the next sync finds it, and scrubs.
    placeholder: SessionKey,
}

impl Removal {
    pub(crate) fn scrub(self, archive: &Archive) -> Result<()> {
        let scrubbed = archive.scrub_under_lock();
        // A scrub that has failed is reported, and would hold up every sync if it were tried again.
        archive.catalog.write(|| archive.catalog.erase_sessions(&[self.placeholder].into()))?;
        scrubbed
    }
}

impl<'a> ImportFilter<'a> {
    pub(crate) fn new(catalog: &'a Catalog) -> Result<Self> {
        let folders = ExcludedFolders::exactly(catalog.excluded_folders()?);
        let admits_everything = folders.is_empty() && !catalog.has_tombstones()?;
        Ok(Self { catalog, folders, admits_everything, newest: catalog.newest_session()? })
    }

    /// Whether to keep bytes of a session, given what their part has said so far.
    pub(crate) fn admits(&self, scope: ScopeKey, session: &NativeId, facts: Option<&Facts>) -> Result<bool> {
        if self.admits_everything {
            return Ok(true);
        }
        let parent = facts.and_then(|facts| facts.parent.as_ref());
        if let Some(parent) = parent.filter(|parent| parent.relation == Relation::Subagent) {
            self.catalog.inherit_tombstone(scope, session, &parent.native_id)?;
        }
        if let Some(folder) = facts.and_then(|facts| self.folders.enclosing_folder(facts.cwd.as_deref()?.into())) {
            self.catalog.tombstone_by_native_id(scope, session, folder)?;
        }
        Ok(!self.catalog.is_forgotten(scope, session)?)
    }

    /// Whether an earlier import has left something for [`remove_excluded`](Self::remove_excluded).
    pub(crate) fn has_leftovers(catalog: &Catalog) -> Result<bool> {
        Ok(catalog.has_tombstones()? && !catalog.stored_by_mistake()?.is_empty())
    }

    /// Removes what this import or an earlier one should not have kept. The archive then needs a scrub.
    pub(crate) fn remove_excluded(&self, archive: &Archive) -> Result<Option<Removal>> {
        if self.admits_everything {
            return Ok(None);
        }
        let mut excluded = self.catalog.stored_by_mistake()?;
        self.tombstone_stored_sessions()?;
        let new = self.catalog.tombstoned_after(self.newest)?;
        excluded.extend(&new);
        let Some(&first) = excluded.first() else { return Ok(None) };
        let (scope, native_id) = self.catalog.identity(first)?;
        archive.erase(&excluded)?;
        let placeholder = self.catalog.put_session(&self.catalog.scope_at(scope)?, &native_id)?;
        Ok(Some(Removal { new_sessions: new.len(), placeholder }))
    }

    fn tombstone_stored_sessions(&self) -> Result<()> {
        if !self.folders.is_empty() {
            for (session, cwd) in self.catalog.local_cwds()? {
                if let Some(folder) = self.folders.enclosing_folder(cwd.as_str().into()) {
                    self.catalog.tombstone(session, Some(folder))?;
                }
            }
        }
        self.catalog.tombstone_subagents()
    }
}
