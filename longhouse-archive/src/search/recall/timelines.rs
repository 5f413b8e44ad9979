//! The timelines that one recall has read, so that it reads each only once.

use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use foldhash::HashMap;

use crate::error::Result;
use crate::search::Searcher;
use crate::store::{Catalog, SessionKey};
use crate::timeline::Arranger;
use crate::{Timeline, parallel};

pub(super) struct Timelines<'a> {
    searcher: Searcher<'a>,
    read: HashMap<SessionKey, Timeline<'a>>,
}

impl<'a> Timelines<'a> {
    pub(super) fn new(searcher: Searcher<'a>) -> Self {
        Self { searcher, read: HashMap::default() }
    }

    /// Reads several at once, which is most of a recall's time. One that fails is left for [`of`](Self::of) to report.
    pub(super) fn read_ahead(&mut self, sessions: impl Iterator<Item = SessionKey>) {
        let archive = self.searcher.archive;
        let sessions: Vec<_> = sessions.filter(|session| !self.read.contains_key(session)).collect();
        // A further connection is cheap only to a file.
        let threads = if archive.catalog.file().is_some() { parallel::threads_for(sessions.len()) } else { 1 };
        let readers = (1..threads).filter_map(|_| archive.catalog.reader().ok());

        let (registry, next) = (&archive.registry, AtomicUsize::new(0));
        let cancellation = &archive.cancellation;
        let take = || cancellation.check().ok().and(sessions.get(next.fetch_add(1, Ordering::Relaxed)).copied());
        // Pages belong to the snapshot that they were read in, and cost little to find again in ours.
        let read_elsewhere = |catalog: &Catalog| -> Vec<_> {
            let read = |key: SessionKey| {
                let arranger = Arranger::new(catalog, registry, catalog.session_ref(key).ok()?).ok()?;
                Some((key, arranger.timeline().ok()?.into_memory()?))
            };
            std::iter::from_fn(take).filter_map(read).collect()
        };
        let searcher = self.searcher;
        thread::scope(|scope| {
            let others: Vec<_> =
                readers.map(|reader| scope.spawn(move || reader.snapshot(|| Ok(read_elsewhere(&reader))))).collect();
            self.read.extend(std::iter::from_fn(take).filter_map(|key| Some((key, searcher.timeline(key).ok()?))));
            let others = others.into_iter().filter_map(|other| other.join().ok()?.ok()).flatten();
            self.read.extend(others.map(|(key, events)| (key, Timeline::from(events))));
        });
    }

    /// It is empty if the session's provider is not in the registry.
    pub(super) fn of(&mut self, session: SessionKey) -> Result<&Timeline<'a>> {
        Ok(match self.read.entry(session) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(place) if self.searcher.reader(session)?.is_none() => place.insert(Vec::new().into()),
            Entry::Vacant(place) => place.insert(self.searcher.timeline(session)?),
        })
    }
}
