//! The archive as one reader may search it.

use std::fmt;

use longhouse_core::Event;

use super::passage::EventReader;
use super::query::{Query, Terms, TextMatch};
use crate::error::Result;
use crate::store::SessionKey;
use crate::{Archive, Embedder, Session, Timeline};

/// Decides what a reader may see of a transcript.
pub trait Screen {
    /// Sees an event whole, before it is matched or cut. It may mask the event, or return false to leave it out.
    fn event(&self, event: &mut Event) -> bool;

    /// The session's title as the reader sees it.
    fn title(&self, session: &Session) -> Option<String>;
}

/// Searches through a [`Screen`]. The index holds the text as it was written, but a word that the screen removes makes
/// no hit, passage or suggestion, and does not count in their order. The [`Session`] of a hit or a passage is not
/// screened.
#[derive(Clone, Copy)]
pub struct Searcher<'a> {
    pub(super) archive: &'a Archive,
    pub(super) screen: Option<&'a dyn Screen>,
    pub(super) embedder: Option<&'a dyn Embedder>,
}

impl<'a> Searcher<'a> {
    pub(super) fn new(archive: &'a Archive, screen: Option<&'a dyn Screen>) -> Self {
        Self { archive, screen, embedder: None }
    }

    /// Has its [`recall`](Self::recall) find by meaning too, in what [`Archive::embed`] has embedded with this model.
    #[must_use]
    pub fn with_embedder(self, embedder: &'a dyn Embedder) -> Self {
        Self { embedder: Some(embedder), ..self }
    }

    pub(super) fn screened(&self, mut event: Event) -> Option<Event> {
        self.screen.is_none_or(|screen| screen.event(&mut event)).then_some(event)
    }

    /// The screened event and what it holds of the query, if that is `enough`.
    pub(super) fn matching(
        &self,
        query: &Query,
        event: Event,
        enough: impl Fn(TextMatch) -> bool,
    ) -> Option<(Event, TextMatch)> {
        // Screening costs more than matching, so it is spent only on events that match as they were written.
        let as_written = Some(query.match_text(&event.text)).filter(|held| enough(*held))?;
        let event = self.screened(event)?;
        let held = if self.screen.is_some() { query.match_text(&event.text) } else { as_written };
        enough(held).then_some((event, held))
    }

    /// The terms for which an event's entry in the index is proof that it holds them.
    pub(super) fn proven_by_index(&self, query: &Query) -> Terms {
        query.terms_where(|term| term.exact && self.screen.is_none() && !query.needs_timeline())
    }

    /// `None` if the session's provider is not in the registry.
    pub(super) fn reader(&self, session: SessionKey) -> Result<Option<EventReader<'a>>> {
        let provider = self.archive.catalog.session_ref(session)?.provider;
        Ok(self.archive.registry.get(&provider).map(|provider| EventReader::new(*self, provider)))
    }

    pub(super) fn timeline(&self, session: SessionKey) -> Result<Timeline<'a>> {
        self.archive.cancellation.check()?;
        self.archive.arranger(self.archive.catalog.session_ref(session)?)?.timeline()
    }
}

impl fmt::Debug for Searcher<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Searcher").field("screened", &self.screen.is_some()).finish_non_exhaustive()
    }
}
