//! A session's events as they come.

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use crate::{Backend, Changes, Cursor, ErrorKind, Event, Result, SessionId, Tail};

const RETRY: Duration = Duration::from_secs(1);

/// Yields batches of a session's live events, blocking until there are more. It outlasts a host that restarts.
///
/// An event that is later rewound, undone or rewritten away comes once more, at the start of a batch, with the same
/// locator and with `live` false.
pub struct Follow {
    backend: Arc<dyn Backend>,
    session: SessionId,
    changes: Box<dyn Changes>,
    cursor: Cursor,
    /// The events that there were at the start, until they are yielded.
    first: Option<Vec<Event>>,
}

impl Follow {
    pub(crate) fn new(backend: Arc<dyn Backend>, session: SessionId, last: usize) -> Result<Self> {
        // Listening starts first, so that no change falls between the two.
        let changes = backend.changes(&session)?;
        let page = backend.tail(Tail { limit: Some(last), ..Tail::new(&session) })?;
        Ok(Self { backend, session, changes, cursor: page.cursor, first: Some(page.events) })
    }

    fn unread(&mut self) -> Result<Vec<Event>> {
        let request = Tail { limit: Some(0), cursor: Some(self.cursor.clone()), ..Tail::new(&self.session) };
        let page = self.backend.tail(request)?;
        self.cursor = page.cursor;
        Ok(page.taken_back.into_iter().chain(page.events).collect())
    }

    fn next_batch(&mut self) -> Result<Vec<Event>> {
        let mut is_cut_off = false;
        loop {
            // A change may have been missed while the host was away.
            let changed = if is_cut_off { Ok(()) } else { self.changes.wait() };
            match changed.and_then(|()| self.unread()) {
                Ok(events) if events.is_empty() => is_cut_off = false,
                Err(error) if matches!(error.kind, ErrorKind::Unreachable | ErrorKind::Unanswered) => {
                    if !is_cut_off {
                        tracing::warn!("{error}; trying again");
                    }
                    is_cut_off = true;
                    thread::sleep(RETRY);
                }
                outcome => return outcome,
            }
        }
    }
}

impl Iterator for Follow {
    type Item = Result<Vec<Event>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.first.take().map_or_else(|| self.next_batch(), Ok))
    }
}

impl fmt::Debug for Follow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follow").field("session", &self.session).field("cursor", &self.cursor).finish_non_exhaustive()
    }
}
