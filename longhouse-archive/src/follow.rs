//! The events of a session as they arrive.

use foldhash::HashMap;
use longhouse_core::{Event, Locator};

use crate::error::Result;
use crate::{Archive, Session};

impl Archive {
    /// A number that changes when another process, or another `Archive` of this one, changes the archive.
    pub fn outside_version(&self) -> Result<i64> {
        self.catalog.version()
    }
}

/// Remembers which of a session's live events have been handed out.
#[derive(Clone, Debug)]
pub struct Follower {
    session: Session,
    revision: Option<(u64, u64)>,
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
        let revision = Some(archive.catalog.revision(self.session.key)?);
        if revision == self.revision {
            return Ok(Vec::new());
        }
        let mut events = archive.events(&self.session)?;
        self.revision = revision;
        let mut met = HashMap::<Locator, usize>::default();
        events.retain(|event| {
            let (met, seen) = (met.entry(event.locator).or_default(), self.seen.entry(event.locator).or_default());
            *met += usize::from(event.live);
            let is_new = *met > *seen;
            *seen += usize::from(is_new);
            is_new
        });
        Ok(events)
    }
}
