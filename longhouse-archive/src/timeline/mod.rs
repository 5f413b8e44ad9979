//! Reading a part of a session at the cost of that part.
//!
//! What is live can depend on any record, so arranging a session costs all of it. A large session's arrangement is
//! therefore stored: an outline, and pages of events. When the session has grown, `window` brings that up to date
//! from the end of the evidence alone. Like any projection it can be dropped, and a read that cannot store it still
//! answers.

mod arranger;
mod basis;
mod pages;
mod view;
mod window;

use std::fmt;

use longhouse_core::{Cursor, Event, EventStub, Outline};

pub(crate) use self::arranger::{ARRANGED_AT_IMPORT_BYTES, Arranger};
use self::pages::Pages;
pub(crate) use self::view::View;
use crate::error::{Error, Result};
use crate::{Archive, Session};

/// A session's events in order, abandoned ones included. Each is read only when it is asked for.
pub struct Timeline<'a> {
    outline: Outline,
    /// The events before those in memory. `None` if there are none.
    pages: Option<Pages<'a>>,
    in_memory: Vec<Event>,
}

impl Timeline<'_> {
    /// The kind and the place of every event.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// The event at a position.
    ///
    /// # Panics
    /// If the outline has no such position.
    pub fn event(&self, position: usize) -> Result<Event> {
        match &self.pages {
            Some(pages) if position < self.stored() => pages.event(position),
            _ => Ok(self.in_memory[position - self.stored()].clone()),
        }
    }

    /// The events at these positions. Neighbours cost least.
    pub fn events(&self, positions: impl IntoIterator<Item = usize>) -> Result<Vec<Event>> {
        positions.into_iter().map(|position| self.event(position)).collect()
    }

    /// The positions of the events that are `wanted`, in order.
    pub fn positions(&self, wanted: impl Fn(&EventStub) -> bool) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.outline.len()).filter(move |position| wanted(&self.outline[*position]))
    }

    /// The first of these positions whose event `matches`.
    pub fn find(
        &self,
        positions: impl IntoIterator<Item = usize>,
        matches: impl Fn(&Event) -> bool,
    ) -> Result<Option<usize>> {
        for position in positions {
            if matches(&self.event(position)?) {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// See [`Cursor::taken_back`].
    pub fn taken_back(&self, cursor: &Cursor) -> Result<Vec<Event>> {
        self.outline.taken_back(cursor, |position| self.event(position))
    }

    /// All of its events, unless some are on pages.
    pub(crate) fn into_memory(self) -> Option<Vec<Event>> {
        (self.stored() == 0).then_some(self.in_memory)
    }

    fn stored(&self) -> usize {
        self.outline.len() - self.in_memory.len()
    }

    /// Keeps its first `kept` events, which are all on pages, and goes on with `events`.
    fn replace_from(&mut self, kept: usize, events: Vec<Event>) {
        self.outline.replace_from(kept, &events);
        self.in_memory = events;
    }
}

impl From<Vec<Event>> for Timeline<'_> {
    fn from(events: Vec<Event>) -> Self {
        Self { outline: Outline::of(&events), pages: None, in_memory: events }
    }
}

impl fmt::Debug for Timeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timeline").field("events", &self.outline.len()).finish_non_exhaustive()
    }
}

impl Archive {
    /// Reads some of a session's events, all from one state of the archive. A session that it does not have has none.
    ///
    /// Unlike [`events`](Self::events), it costs little more than what is read, however large the session is.
    pub fn with_timeline<T, E: From<Error>>(
        &self,
        session: &Session,
        read: impl FnOnce(&Timeline<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.catalog.snapshot(|| {
            let timeline = match self.catalog.find_session(&session.id)? {
                Some(stored) => self.arranger(stored)?.timeline()?,
                None => Timeline::from(Vec::new()),
            };
            Ok(read(&timeline))
        })?
    }
}
