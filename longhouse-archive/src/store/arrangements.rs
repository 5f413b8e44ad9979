//! The stored arrangements of large sessions. `timeline/` knows what is in their bytes.

use std::ops::Range;

use super::{Catalog, OWN_SCOPES, ScopeKey, SessionKey, StreamKey};
use crate::error::Result;

pub(crate) struct StoredArrangement {
    pub(crate) basis: Vec<u8>,
    pub(crate) outline: Vec<u8>,
}

/// Consecutive events of a session.
pub(crate) struct EventPage {
    pub(crate) positions: Range<usize>,
    pub(crate) events: Vec<u8>,
}

impl Catalog {
    pub(crate) fn arrangement(&self, session: SessionKey, version: &str) -> Result<Option<StoredArrangement>> {
        let sql = "SELECT basis, outline FROM arrangements WHERE session = ? AND version = ?";
        self.first(sql, (session, version), |row| {
            Ok(StoredArrangement { basis: row.get::<&[u8]>(0)?.to_vec(), outline: row.get::<&[u8]>(1)?.to_vec() })
        })
    }

    /// Stores an arrangement in place of any other, and removes the pages of all but its first `kept` events.
    pub(crate) fn put_arrangement(
        &self,
        session: SessionKey,
        version: &str,
        arrangement: &StoredArrangement,
        kept: usize,
    ) -> Result<()> {
        let kept = kept as u64;
        self.run("DELETE FROM event_pages WHERE session = ? AND first_event >= ?", (session, kept))?;
        let sql = "UPDATE event_pages SET end_event = ?2 WHERE session = ?1 AND end_event > ?2
                   AND first_event = (SELECT max(first_event) FROM event_pages WHERE session = ?1)";
        self.run(sql, (session, kept))?;
        self.run("DELETE FROM arrangements WHERE session = ?", [session])?;
        let row = (session, version, &arrangement.basis, &arrangement.outline);
        self.run("INSERT INTO arrangements VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub(crate) fn add_event_page(&self, session: SessionKey, page: &EventPage) -> Result<()> {
        let row = (session, page.positions.start as u64, page.positions.end as u64, &page.events);
        self.run("INSERT INTO event_pages VALUES (?, ?, ?, ?)", row).map(drop)
    }

    pub(crate) fn event_page(&self, session: SessionKey, position: usize) -> Result<Option<EventPage>> {
        let sql = "SELECT first_event, end_event, events FROM event_pages
                   WHERE session = ? AND first_event <= ? ORDER BY first_event DESC LIMIT 1";
        self.first(sql, (session, position as u64), |row| {
            let positions = row.get::<u64>(0)? as usize..row.get::<u64>(1)? as usize;
            Ok(EventPage { positions, events: row.get::<&[u8]>(2)?.to_vec() })
        })
    }

    /// A timeline can show the events of a relative, so a whole scope's go together.
    pub(super) fn remove_arrangements(&self, scope: ScopeKey) -> Result<()> {
        let sql = "SELECT a.session FROM arrangements a CROSS JOIN sessions s ON s.id = a.session WHERE s.scope = ?";
        let sessions: Vec<SessionKey> = self.all(sql, [scope], |row| row.get(0))?;
        for session in sessions {
            self.run("DELETE FROM event_pages WHERE session = ?", [session])?;
            self.run("DELETE FROM arrangements WHERE session = ?", [session])?;
        }
        Ok(())
    }

    /// The streams of more than `bytes` whose sessions have no arrangement.
    pub(crate) fn unarranged_streams(&self, bytes: u64) -> Result<Vec<StreamKey>> {
        let sql = format!(
            "SELECT DISTINCT st.id FROM chunks c CROSS JOIN streams st ON st.id = c.stream
             CROSS JOIN sessions s ON s.id = st.session
             WHERE c.start > ?2 AND s.scope IN ({OWN_SCOPES}) AND NOT s.remnant
               AND s.id NOT IN (SELECT session FROM arrangements)"
        );
        self.all(&sql, (self.owner, bytes), |row| row.get(0))
    }
}
