//! The timelines that one recall has read, so that it reads each only once.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use longhouse_core::Event;

use crate::error::Result;
use crate::search::Searcher;
use crate::store::SessionKey;

pub(super) struct Timelines<'a> {
    searcher: Searcher<'a>,
    read: HashMap<SessionKey, Vec<Event>>,
}

impl<'a> Timelines<'a> {
    pub(super) fn new(searcher: Searcher<'a>) -> Self {
        Self { searcher, read: HashMap::default() }
    }

    /// It is empty if the session's provider is not in the registry.
    pub(super) fn of(&mut self, session: SessionKey) -> Result<&[Event]> {
        Ok(match self.read.entry(session) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(place) if self.searcher.reader(session)?.is_none() => place.insert(Vec::new()),
            Entry::Vacant(place) => place.insert(self.searcher.timeline(session)?),
        })
    }
}
