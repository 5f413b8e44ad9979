//! The wall's rows in their groups, and which session is chosen.

use std::collections::HashMap;

use longhouse::{EventKind, Longhouse, Session, SessionId, State, Status, Tail};
use longhouse_core::Summary;

use crate::output::status;
use crate::output::text::fit;

/// How far back a last reply is looked for.
const EVENTS_FOR_A_REPLY: usize = 60;
const MAX_REPLY_WIDTH: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    Waiting,
    Failed,
    Running,
    Recent,
}

impl Group {
    pub(super) fn of(state: &State) -> Self {
        match state {
            _ if state.is_waiting() => Self::Waiting,
            _ if status::has_failed(state) => Self::Failed,
            _ if state.is_live() => Self::Running,
            _ => Self::Recent,
        }
    }
}

#[derive(Default)]
pub(super) struct Board {
    rows: Vec<Status>,
    pub(super) is_loaded: bool,
    chosen: usize,
    /// A session to choose as soon as it is on the wall.
    pub(super) awaited: Option<SessionId>,
    replies: HashMap<SessionId, (Box<Summary>, Option<String>)>,
}

impl Board {
    pub(super) fn rows(&self) -> &[Status] {
        &self.rows
    }

    pub(super) fn row(&self, id: &SessionId) -> Option<&Status> {
        self.rows.iter().find(|row| row.session.id == *id)
    }

    pub(super) fn position(&self) -> usize {
        self.chosen
    }

    pub(super) fn chosen(&self) -> Option<&Status> {
        self.rows.get(self.chosen)
    }

    /// The choice stays with its session, wherever that moves.
    pub(super) fn replace(&mut self, mut rows: Vec<Status>) {
        // Sessions that run keep the order in which they began. By activity, they would swap places all the time.
        rows.sort_by_cached_key(|Status { session, state, .. }| {
            let group = Group::of(state);
            (group, (group != Group::Recent).then(|| (session.summary.started_at, session.id.clone())))
        });
        let before = self.chosen().map(|row| row.session.id.clone());
        self.replies.retain(|id, _| rows.iter().any(|row| row.session.id == *id));
        (self.rows, self.is_loaded) = (rows, true);
        if !before.is_some_and(|id| self.choose(&id)) {
            self.chosen = self.chosen.min(self.rows.len().saturating_sub(1));
        }
    }

    fn choose(&mut self, id: &SessionId) -> bool {
        let found = self.rows.iter().position(|row| row.session.id == *id);
        self.chosen = found.unwrap_or(self.chosen);
        found.is_some()
    }

    pub(super) fn choose_awaited(&mut self) {
        self.awaited = self.awaited.take().filter(|id| !self.choose(id));
    }

    pub(super) fn step(&mut self, by: isize) {
        self.chosen = self.chosen.saturating_add_signed(by).min(self.rows.len().saturating_sub(1));
    }

    /// Goes round the sessions that wait. Returns whether any does.
    pub(super) fn choose_next_waiting(&mut self) -> bool {
        let mut onwards = (1..=self.rows.len()).map(|ahead| (self.chosen + ahead) % self.rows.len());
        let found = onwards.find(|&at| self.rows[at].state.is_waiting());
        self.chosen = found.unwrap_or(self.chosen);
        found.is_some()
    }

    pub(super) fn last_reply<'a>(&'a self, row: &'a Status) -> Option<&'a str> {
        let archived = self.replies.get(&row.session.id).and_then(|(_, reply)| reply.as_deref());
        archived.or_else(|| row.state.last_turn.as_ref()?.reply.as_deref())
    }

    pub(super) fn has_current_reply_of(&self, session: &Session) -> bool {
        self.replies.get(&session.id).is_some_and(|(as_of, _)| **as_of == session.summary)
    }

    pub(super) fn has_read_reply_of(&self, id: &SessionId) -> bool {
        self.replies.contains_key(id)
    }

    pub(super) fn note_reply(&mut self, id: SessionId, as_of: Box<Summary>, reply: Option<String>) {
        let earlier = self.replies.remove(&id).and_then(|(_, earlier)| earlier);
        self.replies.insert(id, (as_of, reply.or(earlier)));
    }

    /// Has every reply that could not be read tried again.
    pub(super) fn forget_missing_replies(&mut self) {
        self.replies.retain(|_, (_, reply)| reply.is_some());
    }
}

pub(super) fn read_last_reply(longhouse: &Longhouse, id: &SessionId) -> Option<String> {
    let events = longhouse.tail(Tail { limit: Some(EVENTS_FOR_A_REPLY), ..Tail::new(id) }).ok()?.events;
    let reply = events.iter().rfind(|event| event.kind == EventKind::Reply && !event.nested)?;
    Some(fit(&reply.text, MAX_REPLY_WIDTH))
}
