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
        let (news, cursor) = archive.with_timeline(&self.session, |timeline| -> Result<_> {
            let outline = timeline.outline();
            let mut new = timeline.events(outline.unread(&self.cursor).into_iter().filter(|at| outline[*at].live))?;
            outline.use_first_locators(&mut new);
            let mut news = timeline.taken_back(&self.cursor)?;
            news.append(&mut new);
            Ok((news, outline.cursor_after(&[])))
        })?;
        self.cursor = cursor;
        self.revision = revision;
        Ok(news)
    }
}
