//! Forgetting: the only operation that removes evidence from the archive.

use std::collections::BTreeSet;

use longhouse_core::SessionId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fork_history::ForkHistory;
use crate::error::{Error, Result};
use crate::evidence::{Packer, unpack};
use crate::import::summarize;
use crate::store::{Catalog, SessionKey, StreamKey};
use crate::{Archive, Session, index};

/// What [`Archive::forget`] did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Forgotten {
    /// The sessions that are gone, subagents included.
    pub sessions: Vec<SessionId>,
    /// The forks that remain, and still show the history that they began with.
    pub forks: Vec<SessionId>,
}

impl Archive {
    /// What [`forget`](Self::forget) would remove: these sessions, and their subagents through any number of steps.
    pub fn would_forget(&self, sessions: &[Session]) -> Result<Vec<Session>> {
        self.catalog.snapshot(|| self.load_all(&self.families(sessions)?))
    }

    /// These sessions and their subagents, each once, with parents first.
    fn families(&self, sessions: &[Session]) -> Result<Vec<SessionKey>> {
        let mut members = Vec::new();
        let mut seen = BTreeSet::new();
        for session in sessions {
            let family = self.family(self.require(&session.id)?.key)?;
            members.extend(family.into_iter().filter(|member| seen.insert(*member)));
        }
        Ok(members)
    }

    fn load_all<'a>(&self, keys: impl IntoIterator<Item = &'a SessionKey>) -> Result<Vec<Session>> {
        keys.into_iter().map(|key| self.load(*key)).collect()
    }

    /// Removes sessions and their subagents for good, and never imports them again. The provider's own
    /// files and earlier backups are not touched.
    ///
    /// Longhouse's records of their runs are removed first, by the [run eraser](Self::with_run_eraser). Without
    /// one, a session that Longhouse ran on this machine is refused with [`Error::HasRuns`].
    ///
    /// A fork keeps the history that it began with, until it is forgotten too. This ends with a
    /// [`scrub`](Self::scrub): after [`Error::Unscrubbed`], the sessions are gone and only that is left to do.
    pub fn forget(&mut self, sessions: &[Session]) -> Result<Forgotten> {
        let _lock = self.catalog.lock()?;
        let forgotten = self.catalog.write(|| {
            let keys = self.families(sessions)?;
            let removed = self.load_all(&keys)?;
            self.erase_runs(&removed)?;
            for &key in &keys {
                self.catalog.tombstone(key, None)?;
            }
            let forks = self.erase(&keys.into_iter().collect())?;
            let sessions: Vec<_> = removed.into_iter().map(|session| session.id).collect();
            self.catalog.blank_messages(&sessions)?;
            Ok(Forgotten { sessions, forks: self.load_all(&forks)?.into_iter().map(|fork| fork.id).collect() })
        })?;
        self.scrub_under_lock()?;
        Ok(forgotten)
    }

    /// Removes all that this owner has, for good: sessions, machines and the record of what was forgotten.
    /// It is for an owner who has left, and ends with a [`scrub`](Self::scrub).
    pub fn erase_owner(&mut self) -> Result<()> {
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| {
            let sessions = self.catalog.every_session()?;
            // Only an owner with a machine of its own has runs here.
            if self.catalog.local_machine()?.is_some() {
                self.erase_runs(&self.load_all(sessions.difference(&self.catalog.kept_for_forks()?))?)?;
            }
            self.erase(&sessions)?;
            self.catalog.erase_owner()
        })?;
        self.scrub_under_lock()
    }

    /// Writes the database afresh and empties its log, so that neither holds a stale copy of anything
    /// removed. It needs free space of twice the archive's size, and waits for readers to finish.
    pub fn scrub(&mut self) -> Result<()> {
        let _lock = self.catalog.lock()?;
        self.scrub_under_lock()
    }

    pub(crate) fn scrub_under_lock(&self) -> Result<()> {
        self.catalog.scrub().map_err(|error| Error::Unscrubbed(error.into()))
    }

    /// Removes these sessions, but for the evidence that a fork shows as its history. Returns the surviving forks.
    pub(super) fn erase(&self, removed: &BTreeSet<SessionKey>) -> Result<BTreeSet<SessionKey>> {
        let catalog = &self.catalog;
        let forks = &catalog.descendants(removed)? - removed;
        // Evidence that an earlier call kept for a fork is considered again, since that fork may be going now.
        let forgotten = removed | &catalog.kept_for_forks()?;
        let earlier_forks = &catalog.dependent_forks()? - removed;
        let fork_history = ForkHistory::compute(self, &forgotten, &forks | &earlier_forks)?;

        let mut sharers = BTreeSet::new();
        for &session in &forgotten {
            sharers.extend(catalog.sessions_sharing_responses(session)?);
            let (scope, native_id) = catalog.identity(session)?;
            for stream in catalog.streams(scope, &native_id)? {
                truncate_stream(catalog, stream.key, fork_history.length_of(stream.key))?;
            }
        }
        catalog.erase_sessions(&forgotten)?;
        catalog.set_dependent_forks(&fork_history.dependent_forks)?;
        // A response that a fork copied is now counted for the fork.
        summarize(catalog, &sharers - &forgotten)?;
        catalog.name_projects()?;
        index::compact(catalog)?;
        Ok(forks)
    }
}

/// Keeps the first `length` bytes of a stream.
fn truncate_stream(catalog: &Catalog, stream: StreamKey, length: u64) -> Result<()> {
    for chunk in catalog.chunks(stream)?.into_iter().filter(|chunk| chunk.end() > length) {
        if chunk.start >= length {
            catalog.remove_chunk(chunk.key)?;
            continue;
        }
        let bytes = unpack(catalog, &chunk)?;
        catalog.remove_chunk(chunk.key)?;
        let packed = Packer::new().pack(&bytes[..(length - chunk.start) as usize]);
        let key = catalog.add_chunk(stream, chunk.start, packed.length, &packed.hash)?;
        for (piece, blob) in &packed.pieces {
            catalog.blobs().put(blob)?;
            catalog.add_piece(key, *piece)?;
        }
    }
    Ok(())
}
