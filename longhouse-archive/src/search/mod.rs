//! Finding sessions by their words.
//!
//! The index says which events hold which tokens, and nothing of their order. Phrases are checked,
//! and snippets cut, on events that are rendered again from the evidence.

mod commit_hash;
mod passage;
mod query;
mod rank;
mod recall;

use longhouse_core::{Event, EventKind, Framing, Locator, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::passage::{EventReader, MatchResult};
pub use self::query::Query;
use self::rank::Ranked;
pub(crate) use self::rank::weight;
pub use self::recall::{Passage, RecallOptions};
use crate::error::Result;
use crate::store::{SessionKey, Stream, StreamKey};
use crate::{Archive, Filter, Session};

/// A session that matches a search. For a match in the title alone, all but the session is `None`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// The session.
    pub session: Session,
    /// One line from its best event. It is untrusted text.
    pub snippet: Option<String>,
    /// The kind of that event.
    pub kind: Option<EventKind>,
    /// Where that event is.
    pub locator: Option<Locator>,
    /// Higher is better. It compares hits of one search only.
    pub score: Option<f64>,
    /// That event's whole text, for a caller that must mask it before it [cuts](Query::snippet) it.
    #[serde(skip)]
    pub text: Option<String>,
}

impl Query {
    /// One line of `text`, around the place where matches are densest.
    pub fn snippet(&self, text: &str) -> String {
        passage::snippet(self, text)
    }
}

impl Archive {
    /// The sessions that hold every term of the query, best first.
    ///
    /// Subagents and abandoned branches are searched too. The transcripts of a provider that is not in
    /// the registry are not.
    pub fn search(&self, query: &Query, filter: &Filter) -> Result<Vec<Hit>> {
        self.catalog.snapshot(|| {
            let ranked = rank::rank(&self.catalog, query, filter)?;
            let hits = ranked.iter().filter_map(|ranked| self.hit(query, ranked).transpose());
            hits.take(filter.limit.unwrap_or(usize::MAX)).collect()
        })
    }

    fn hit(&self, query: &Query, ranked: &Ranked) -> Result<Option<Hit>> {
        let session = self.load(ranked.session)?;
        let verdict = match self.registry.get(&session.summary.provider) {
            Some(provider) => EventReader::new(&self.catalog, provider).judge(query, ranked)?,
            None if ranked.in_title.count_ones() as usize == query.terms.len() => MatchResult::TitleOnly,
            None => MatchResult::NoMatch,
        };
        let event = match verdict {
            MatchResult::NoMatch => return Ok(None),
            MatchResult::TitleOnly => None,
            MatchResult::Found(stream, event) => self.as_shown(query, ranked.session, stream, *event)?,
        };
        Ok(Some(Hit {
            session,
            snippet: event.as_ref().map(|event| passage::snippet(query, &event.text)),
            kind: event.as_ref().map(|event| event.kind),
            locator: event.as_ref().map(|event| event.locator),
            score: event.as_ref().map(|_| ranked.score),
            text: event.map(|event| event.text),
        }))
    }

    /// The event of the session's timeline that an indexed event stands for.
    ///
    /// The index also holds copies that no timeline shows. Arranging a session costs all of it, so that
    /// is done only where the event may be such a copy.
    fn as_shown(&self, query: &Query, session: SessionKey, stream: StreamKey, event: Event) -> Result<Option<Event>> {
        let session = self.catalog.session_ref(session)?;
        let streams = self.catalog.streams(session.scope, &session.native_id)?;
        let is_transcript = |stream: &&Stream| stream.generation.part.role == Role::Transcript;
        let is_in_only_transcript = match streams.iter().filter(is_transcript).collect::<Vec<_>>()[..] {
            [only] => only.key == stream && only.generation.part.framing == Framing::Lines,
            _ => false,
        };
        if is_in_only_transcript && !event.tentative {
            return Ok(Some(event));
        }
        let matches = |other: &Event| other.searchable && !query.highlights(&other.text).is_empty();
        let mut timeline = self.timeline(&session)?;
        let place = timeline.iter().position(|other| other.locator == event.locator && matches(other));
        let place = place.or_else(|| timeline.iter().position(|other| other.text.trim() == event.text.trim()));
        let place = place.or_else(|| timeline.iter().position(|other| other.kind == event.kind && matches(other)));
        Ok(place.or_else(|| timeline.iter().position(matches)).map(|place| timeline.swap_remove(place)))
    }
}
