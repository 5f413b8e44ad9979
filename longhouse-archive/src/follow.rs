//! The events of a session as they arrive.

use longhouse_core::{Cursor, Event};

use crate::error::Result;
use crate::{Archive, Revision, Session};

impl Archive {
    /// A number that changes when another process, or another `Archive` of this one, changes the archive.
    pub fn outside_version(&self) -> Result<i64> {
        self.catalog.version()
    }
}

/// Follows a session in an archive with a [`Cursor`], and renders it only when it has changed.
#[derive(Clone, Debug)]
pub struct Follower {
    session: Session,
    revision: Option<Revision>,
    cursor: Cursor,
}

impl Follower {
    /// Follows a session from its start.
    pub fn new(session: Session) -> Self {
        Self { session, revision: None, cursor: Cursor::default() }
    }

    /// What has changed since the last call: first the events that are [taken back](Cursor::taken_back), which are
    /// not `live`, and then the new live ones. It does not [sync](Archive::sync).
    pub fn poll(&mut self, archive: &Archive) -> Result<Vec<Event>> {
        let revision = archive.revision(&self.session)?;
        if revision == self.revision {
            return Ok(Vec::new());
        }
        let mut timeline = archive.events(&self.session)?;
        Event::use_first_locators(&mut timeline);
        let mut news = self.cursor.taken_back(&timeline);
        let unread = self.cursor.unread(&timeline).into_iter().map(|position| &timeline[position]);
        news.extend(unread.filter(|event| event.live).cloned());
        self.cursor = Cursor::after(&timeline, &[]);
        self.revision = revision;
        Ok(news)
    }
}
