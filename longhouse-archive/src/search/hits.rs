//! Checks that a ranked session matches, and chooses the events to show of it.

use std::cmp::Reverse;

use foldhash::HashMap;
use longhouse_core::{Event, EventKind, EventStub, Framing, Locator, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Searcher;
use super::field::{Field, weight};
use super::order::Candidate;
use super::passage::{Found, MatchResult};
use super::phrase_scan::PhraseScan;
use super::query::{Query, Terms};
use super::rank::{Ranked, Ranking};
use crate::error::Result;
use crate::store::{SessionKey, Stream};
use crate::{Filter, Session};

type Test<'a, T> = &'a dyn Fn(&T) -> bool;

/// A match in a session. For one in the title alone, all but the session is `None`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// The session.
    pub session: Session,
    /// One line from the matching event. It is untrusted text.
    pub snippet: Option<String>,
    /// The kind of that event.
    pub kind: Option<EventKind>,
    /// Where that event is.
    pub locator: Option<Locator>,
    /// The session's score. Higher is better. It compares hits of one search only.
    pub score: Option<f64>,
}

/// The sessions that may hold a word which the query excludes.
pub(super) struct Exclusion<'a> {
    searcher: Searcher<'a>,
    query: Query,
    proven_by_index: Terms,
    holders: HashMap<SessionKey, Ranked>,
    scan: PhraseScan,
}

impl Exclusion<'_> {
    /// Whether the index alone shows that the session is excluded.
    pub(super) fn is_certain(&self, session: SessionKey) -> bool {
        let documents = self.holders.get(&session).map_or(&[][..], |holder| &holder.documents);
        documents.iter().any(|document| document.terms & self.proven_by_index != 0)
    }

    pub(super) fn applies_to(&mut self, session: SessionKey) -> Result<bool> {
        let Some(holder) = self.holders.remove(&session) else { return Ok(false) };
        Ok(!self.searcher.hits(&self.query, Candidate::new(holder), &self.scan)?.is_empty())
    }
}

impl<'a> Searcher<'a> {
    pub(super) fn exclusion(&self, query: &Query, filter: &Filter) -> Result<Exclusion<'a>> {
        let query = query.exclusion();
        let mut holders = HashMap::default();
        let mut scan = PhraseScan::default();
        if !query.terms.is_empty() {
            let mut ranking = Ranking::new(*self, &query, filter)?;
            ranking.score_all()?;
            scan = PhraseScan::new(&query, ranking.documents());
            while let Some(holder) = ranking.next()? {
                holders.insert(holder.session, holder);
            }
        }
        Ok(Exclusion { searcher: *self, proven_by_index: self.proven_by_index(&query), query, holders, scan })
    }

    /// A session's hits, best first. There are none if its text does not bear the index out.
    pub(super) fn hits(&self, query: &Query, candidate: Candidate, scan: &PhraseScan) -> Result<Vec<Hit>> {
        let score = candidate.ranked.score;
        let session = self.archive.load(candidate.ranked.session)?;
        let Some(mut events) = self.matching_events(query, candidate, scan)? else { return Ok(Vec::new()) };
        if events.is_empty() {
            return Ok(vec![Hit { session, snippet: None, kind: None, locator: None, score: None }]);
        }
        events.truncate(query.hits_per_session);
        let hit = |event: &Event| Hit {
            session: session.clone(),
            snippet: Some(query.snippet(&event.text)),
            kind: Some(event.kind),
            locator: Some(event.locator),
            score: Some(score),
        };
        Ok(events.iter().map(hit).collect())
    }

    /// `None` if the session does not match, and no events if only its title does.
    fn matching_events(&self, query: &Query, candidate: Candidate, scan: &PhraseScan) -> Result<Option<Vec<Event>>> {
        let Candidate { ranked, side_by_side, .. } = candidate;
        let in_title = ranked.title.terms;
        let Some(reader) = self.reader(ranked.session)? else { return Ok(query.is_met_by(in_title).then(Vec::new)) };
        if query.needs_timeline() {
            let (terms, events) = self.in_timeline(query, ranked.session)?;
            return Ok(query.is_met_by(terms).then_some(events));
        }
        let best = match side_by_side {
            Some((run, found)) if run == query.typed.len() => found,
            partly => match reader.judge(query, &ranked, scan)? {
                MatchResult::NoMatch => return Ok(None),
                MatchResult::TitleOnly => return Ok(Some(Vec::new())),
                MatchResult::Found(found) => partly.map_or(*found, |(_, found)| found),
            },
        };
        let mut events = Vec::from_iter(self.as_shown(query, ranked.session, best)?);
        if query.hits_per_session > 1 {
            let first = events.first().map(|event| event.locator);
            let (_, others) = self.in_timeline(query, ranked.session)?;
            events.extend(others.into_iter().filter(|other| Some(other.locator) != first));
        }
        Ok(Some(events))
    }

    /// The terms that the session's own events hold, and the events that hold most of them, best first.
    fn in_timeline(&self, query: &Query, session: SessionKey) -> Result<(Terms, Vec<Event>)> {
        let is_searched = |event: &Event| {
            // Where a provider writes a step twice, the copy that is shown need not be the one that is indexed.
            !event.from_parent && (event.searchable || Field::of(event).is_some()) && query.covers(event)
        };
        let timeline = self.timeline(session)?;
        let mut positions: Vec<_> = timeline.positions(|stub| query.may_cover(stub.kind)).collect();
        positions.sort_by_key(|position| Reverse(weight(timeline.outline()[*position].kind)));
        let mut found = Vec::new();
        let mut unbeatable = 0;
        for position in positions {
            let event = Some(timeline.event(position)?).filter(is_searched);
            let Some((event, held)) = event.and_then(|event| self.matching(query, event, |held| held.terms != 0))
            else {
                continue;
            };
            // No later event weighs more, so none can come before one that holds the whole query as it was typed.
            unbeatable += usize::from(held.run == query.typed.len());
            found.push((event, held));
            if unbeatable == query.hits_per_session {
                break;
            }
        }
        let terms = found.iter().fold(0, |terms, (_, held)| terms | held.terms);
        let most = found.iter().map(|(_, held)| held.terms.count_ones()).max();
        found.retain(|(_, held)| query.any || Some(held.terms.count_ones()) == most);
        found.sort_by_key(|(event, held)| Reverse((held.terms.count_ones(), held.run, weight(event.kind))));
        Ok((terms, found.into_iter().map(|(event, _)| event).collect()))
    }

    /// The event of the session's timeline that an indexed event stands for.
    ///
    /// The index also holds copies that no timeline shows. Arranging a session costs all of it, so that
    /// is done only where the event may be such a copy.
    fn as_shown(&self, query: &Query, session: SessionKey, Found { stream, event }: Found) -> Result<Option<Event>> {
        let catalog = &self.archive.catalog;
        let session = catalog.session_ref(session)?;
        let streams = catalog.streams(session.scope, &session.native_id)?;
        let is_transcript = |stream: &&Stream| stream.generation.part.role == Role::Transcript;
        let is_in_only_transcript = match streams.iter().filter(is_transcript).collect::<Vec<_>>()[..] {
            [only] => only.key == stream && only.generation.part.framing == Framing::Lines,
            _ => false,
        };
        if is_in_only_transcript && !event.tentative {
            return Ok(Some(event));
        }
        let timeline = self.timeline(session.key)?;
        let first_match = |among: Test<'_, EventStub>, wanted: Test<'_, Event>| -> Result<_> {
            for position in timeline.positions(among) {
                let other = Some(timeline.event(position)?).filter(|other| query.covers(other) && wanted(other));
                if let Some((shown, _)) = other.and_then(|other| self.matching(query, other, |held| held.terms != 0)) {
                    return Ok(Some(shown));
                }
            }
            Ok(None)
        };
        let is_searchable = |other: &Event| other.searchable;
        let attempts: [(Test<'_, EventStub>, Test<'_, Event>); 4] = [
            (&|other| other.locator == event.locator, &is_searchable),
            (&|_| true, &|other| other.text.trim() == event.text.trim()),
            (&|other| other.kind == event.kind, &is_searchable),
            (&|_| true, &is_searchable),
        ];
        attempts.into_iter().find_map(|(among, wanted)| first_match(among, wanted).transpose()).transpose()
    }
}
