//! The events of a session as they arrive.

use foldhash::HashMap;
use longhouse_core::{Event, Locator};

use crate::error::Result;
use crate::{Archive, Revision, Session};

impl Archive {
    /// A number that changes when another process, or another `Archive` of this one, changes the archive.
    pub fn outside_version(&self) -> Result<i64> {
        self.catalog.version()
    }
}

/// Remembers which of a session's live events have been handed out.
///
/// It keeps every locator, so it also hands out an event that becomes live later, and repeats nothing when an old
/// row is rewritten. A reader whose state has to be a short text uses a [`Cursor`](longhouse_core::Cursor).
#[derive(Clone, Debug)]
pub struct Follower {
    session: Session,
    revision: Option<Revision>,
    /// Equal records of a content-addressed store share a locator, so they are counted.
    seen: HashMap<Locator, usize>,
}

impl Follower {
    /// Follows a session from its start.
    pub fn new(session: Session) -> Self {
        Self { session, revision: None, seen: HashMap::default() }
    }

    /// The live events that the archive has gained since the last call. It does not [sync](Archive::sync).
    pub fn poll(&mut self, archive: &Archive) -> Result<Vec<Event>> {
        let revision = archive.revision(&self.session)?;
        if revision == self.revision {
            return Ok(Vec::new());
        }
        let mut events = archive.events(&self.session)?;
        self.revision = revision;
        events.retain(|event| event.live);
        let mut occurrences = HashMap::<Locator, usize>::default();
        events.retain(|event| {
            let occurrence = occurrences.entry(event.locator).or_default();
            *occurrence += 1;
            let handed_out = self.seen.entry(event.locator).or_default();
            let is_new = *occurrence > *handed_out;
            if is_new {
                *handed_out = *occurrence;
            }
            is_new
        });
        Ok(events)
    }
}
