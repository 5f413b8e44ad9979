//! The one way in which the archive loses something.

use std::collections::BTreeSet;

use longhouse_core::SessionId;
use serde::{Deserialize, Serialize};

use super::inheritance::Inheritance;
use crate::error::{Error, Result};
use crate::evidence::{Packer, unpack};
use crate::import::settle;
use crate::store::{Catalog, SessionKey, StreamKey};
use crate::{Archive, Session, index};

/// What [`Archive::forget`] did.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        self.catalog.snapshot(|| {
            let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
            for session in sessions {
                // The value may be from before another process forgot the session.
                for member in self.family(self.session(session.id.as_str())?.key)? {
                    all.extend(seen.insert(member).then(|| self.load(member)).transpose()?);
                }
            }
            Ok(all)
        })
    }

    /// Removes sessions and their subagents for good, and never imports them again. The provider's own
    /// files and earlier backups are not touched.
    ///
    /// A fork keeps the history that it began with, until it is forgotten too. This ends with a
    /// [`scrub`](Self::scrub): after [`Error::Unscrubbed`], the sessions are gone and only that is left to do.
    pub fn forget(&mut self, sessions: &[Session]) -> Result<Forgotten> {
        let _lock = self.catalog.lock()?;
        let forgotten = self.catalog.write(|| {
            let doomed = self.would_forget(sessions)?;
            doomed.iter().try_for_each(|session| self.catalog.bury(session.key, None))?;
            let forks = self.erase(&doomed.iter().map(|session| session.key).collect())?;
            Ok(Forgotten {
                sessions: doomed.into_iter().map(|session| session.id).collect(),
                forks: forks.into_iter().map(|fork| Ok(self.load(fork)?.id)).collect::<Result<_>>()?,
            })
        })?;
        self.scrub_under_lock().map(|()| forgotten)
    }

    /// Removes all that this owner has, for good: sessions, machines and the record of what was forgotten.
    /// It is for an owner who has left, and ends with a [`scrub`](Self::scrub).
    pub fn erase_owner(&mut self) -> Result<()> {
        let _lock = self.catalog.lock()?;
        self.catalog.write(|| {
            self.erase(&self.catalog.every_session()?)?;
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

    /// Removes all of these sessions that no other shows, and returns their surviving forks.
    pub(super) fn erase(&self, doomed: &BTreeSet<SessionKey>) -> Result<BTreeSet<SessionKey>> {
        let catalog = &self.catalog;
        let forks = &catalog.descendants(doomed)? - doomed;
        // What was kept for a fork before can go once that fork does.
        let estate = doomed | &catalog.remnants()?;
        let inheritance = Inheritance::work_out(self, &estate, &forks | &(&catalog.heirs()? - doomed))?;

        let mut sharers = BTreeSet::new();
        for &session in &estate {
            sharers.extend(catalog.sharers(session)?);
            let (scope, native_id) = catalog.identity(session)?;
            for stream in catalog.streams(scope, &native_id)? {
                cut(catalog, stream.key, inheritance.length_of(stream.key))?;
            }
            catalog.erase_session(session)?;
        }
        catalog.set_heirs(&inheritance.heirs)?;
        // A response that a fork copied is now counted for the fork.
        settle(catalog, &sharers - &estate)?;
        catalog.name_projects()?;
        index::compact(catalog)?;
        Ok(forks)
    }
}

/// Keeps the first `length` bytes of a stream.
fn cut(catalog: &Catalog, stream: StreamKey, length: u64) -> Result<()> {
    for chunk in catalog.chunks(stream)?.into_iter().filter(|chunk| chunk.end() > length) {
        let start = (chunk.start < length).then(|| unpack(catalog, &chunk)).transpose()?;
        catalog.remove_chunk(chunk.key)?;
        let Some(bytes) = start else { continue };
        let packed = Packer::new().pack(&bytes[..(length - chunk.start) as usize]);
        let key = catalog.add_chunk(stream, chunk.start, packed.length, &packed.hash)?;
        for (piece, blob) in &packed.pieces {
            catalog.blobs().put(blob)?;
            catalog.add_piece(key, *piece)?;
        }
    }
    Ok(())
}
