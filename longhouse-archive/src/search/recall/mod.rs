//! Passages that answer a question in plain words.
//!
//! The index picks the events that hold the rarest of its words. Those are read, and ranked again by
//! how close together the words lie, since a long tool output holds most words somewhere. With an embedder,
//! `fusion` then joins them with the events that are nearest in meaning.

mod excerpt;
mod fusion;
mod outcome;
mod question;
mod repeats;
mod similar;
mod timelines;
mod weights;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use longhouse_core::{Event, EventKind, Locator};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::repeats::ShownTexts;
use self::similar::Comparison;
use self::timelines::Timelines;
use self::weights::WeightedQuestion;
use super::field::weight;
use super::passage::FetchedEvents;
use super::query::Terms;
use super::rank::Document;
use super::{Correction, Searcher};
use crate::error::Result;
use crate::store::{ChunkKey, SessionKey};
use crate::{Filter, Session, parallel};

const DEFAULT_PASSAGES: usize = 5;
const MIN_PASSAGE_BYTES: usize = 400;
/// How many events are read for each passage that is wanted, and how many at most from one session.
const READ_PER_PASSAGE: usize = 20;
const READ_PER_SESSION: usize = 12;
/// An event costs its whole chunk, so the chunks for each passage are limited too.
const CHUNKS_PER_PASSAGE: usize = 7;
/// How much a word counts when only an event close by holds it.
const NEARBY: f64 = 0.5;
const NEARBY_EVENTS: usize = 2;
/// A passage that scores less than this share of the best is noise.
const RELEVANCE_FLOOR: f64 = 0.2;
/// A question has no answer unless some event holds this share of its words, by their worth.
const MIN_COVERAGE: f64 = 0.4;
/// Each further match of a session counts this much of the one before, so that one session does not fill the answer.
const FURTHER_MATCH: f64 = 0.85;

/// How much to [`recall`](crate::Archive::recall).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RecallOptions {
    /// The most bytes that the passages' texts may have together. The default is 6,000.
    pub budget: usize,
    /// How many prompts or final replies to add on each side of a match. The default is 1.
    pub context_turns: usize,
}

impl Default for RecallOptions {
    fn default() -> Self {
        Self { budget: 6_000, context_turns: 1 }
    }
}

/// A matching event with the turns around it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Passage {
    /// The session.
    pub session: Session,
    /// The matching event, among the session's [`events`](crate::Archive::events).
    pub locator: Locator,
    /// False if that event is on a branch that was rewound or undone.
    pub live: bool,
    /// A paragraph for each event, which starts with its kind, as in `prompt: `. It is untrusted text.
    pub text: String,
    /// Higher is better. It compares passages of one answer only.
    pub score: f64,
    /// How much of the question it holds, from 0 to 1. Rare words count most.
    #[serde(default)]
    pub coverage: f64,
}

/// What a recall found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recalled {
    /// The passages, best first. There are none if nothing holds enough of the question.
    pub passages: Vec<Passage>,
    /// The words that the archive lacks, and those that were looked for in their place.
    pub corrections: Vec<Correction>,
    /// With an embedder, how many of the sessions have no vectors yet, and so could match by their words alone.
    pub unembedded: usize,
}

/// An event that holds some of the words, according to the index.
struct CandidateEvent {
    session: SessionKey,
    document: Document,
    /// What the words in the events around it add.
    nearby: f64,
    /// How much its whole session is about the question, from 0 to 1.
    relevance: f64,
}

struct Match {
    key: SessionKey,
    event: Event,
    /// Where in its text the words are densest.
    focus: usize,
    /// Its score on its own.
    merit: f64,
    /// Its score among the other matches of its session.
    score: f64,
    coverage: f64,
}

impl Searcher<'_> {
    /// See [`Archive::recall`](crate::Archive::recall).
    pub fn recall(&self, text: &str, filter: &Filter, options: &RecallOptions) -> Result<Recalled> {
        let wanted = filter.limit.unwrap_or(DEFAULT_PASSAGES).min(options.budget.div_ceil(MIN_PASSAGE_BYTES));
        self.archive.catalog.snapshot(|| {
            let question = WeightedQuestion::new(*self, text, filter)?;
            let candidates = self.candidates(&question, filter, wanted.max(DEFAULT_PASSAGES))?;
            let mut matches = self.matches(&question, &candidates)?;
            let is_answered = matches.iter().any(|found| found.coverage >= MIN_COVERAGE);
            let floor = matches.first().map_or(0.0, |best| best.merit * RELEVANCE_FLOOR);
            matches.retain(|found| is_answered && found.merit >= floor);

            let (mut timelines, mut unembedded) = (Timelines::new(*self), 0);
            if let Some(embedder) = self.embedder.filter(|_| text.contains(char::is_alphanumeric)) {
                let comparison = Comparison::new(*self, embedder, text, &question.corrections, filter)?;
                matches = fusion::fuse(&question, matches, &comparison, wanted, &mut timelines)?;
                unembedded = comparison.unembedded.len();
            }
            let passages = self.passages(&question, matches, wanted, options, &mut timelines)?;
            Ok(Recalled { passages, corrections: question.corrections, unembedded })
        })
    }

    /// The events that the index favours, enough for so many `passages`. Among equals, later ones come first.
    fn candidates(&self, question: &WeightedQuestion, filter: &Filter, passages: usize) -> Result<Vec<CandidateEvent>> {
        let mut found = HashMap::<(ChunkKey, usize), (SessionKey, Document)>::default();
        for (index, keyword) in question.keywords.iter().enumerate() {
            for postings in &keyword.postings {
                for entry in &postings.documents {
                    let new = Document::new(postings, *entry, 0);
                    let (_, document) = found.entry((new.chunk, new.position)).or_insert((postings.session, new));
                    document.terms |= 1 << index;
                }
            }
        }

        let mut by_session = HashMap::<SessionKey, Vec<Document>>::default();
        found.values().for_each(|(session, document)| by_session.entry(*session).or_default().push(*document));
        let sessions: Vec<_> = by_session.keys().copied().collect();
        let mut candidates = Vec::new();
        for (age, session) in self.archive.catalog.candidates(filter, &sessions)?.iter().enumerate() {
            let documents = &by_session[&session.key];
            let relevance = question.relevance(session, documents);
            for &document in documents {
                let around = document.position.saturating_sub(NEARBY_EVENTS)..=document.position + NEARBY_EVENTS;
                let around = around.filter_map(|position| found.get(&(document.chunk, position)));
                let around = around.fold(0, |terms, (_, other)| terms | other.terms);
                let nearby = NEARBY * question.worth(around & !document.terms);
                let candidate = CandidateEvent { session: session.key, document, nearby, relevance };
                let order = (age, Reverse((document.chunk, document.position)));
                candidates.push((candidate.score(question.worth(document.terms)), order, candidate));
            }
        }
        candidates.sort_unstable_by(|(score_a, order_a, _), (score_b, order_b, _)| {
            score_b.total_cmp(score_a).then(order_a.cmp(order_b))
        });

        let mut taken = HashMap::<SessionKey, usize>::default();
        let candidates = candidates.into_iter().map(|(_, _, candidate)| candidate).filter(|candidate| {
            *taken.entry(candidate.session).and_modify(|taken| *taken += 1).or_insert(1) <= READ_PER_SESSION
        });
        let mut chunks = HashSet::default();
        let affordable = candidates.take(passages.saturating_mul(READ_PER_PASSAGE)).filter(|candidate| {
            let has_room = chunks.len() < passages.saturating_mul(CHUNKS_PER_PASSAGE);
            chunks.contains(&candidate.document.chunk) || has_room && chunks.insert(candidate.document.chunk)
        });
        Ok(affordable.collect())
    }

    /// Reads the candidates' events, and ranks them by their screened text, best first.
    fn matches(&self, question: &WeightedQuestion, candidates: &[CandidateEvent]) -> Result<Vec<Match>> {
        let mut chunks = BTreeMap::<ChunkKey, BTreeMap<usize, (usize, &CandidateEvent)>>::new();
        for (rank, candidate) in candidates.iter().enumerate() {
            chunks.entry(candidate.document.chunk).or_default().insert(candidate.document.position, (rank, candidate));
        }
        let (mut readable, mut fetched) = (Vec::new(), Vec::new());
        for chunk in chunks.values() {
            let Some((_, first)) = chunk.values().next() else { continue };
            let Some(mut reader) = self.reader(first.session)? else { continue };
            let documents: Vec<_> = chunk.values().map(|(_, candidate)| candidate.document).collect();
            fetched.push(reader.fetch(&documents)?);
            readable.push(chunk);
        }
        let mut matches = Vec::new();
        for (chunk, events) in readable.into_iter().zip(parallel::map(&fetched, FetchedEvents::decode)) {
            for (document, event) in events? {
                if let Some(event) = self.screened(event)
                    && let Some(window) = question.densest_window(document.terms, &event.text)
                {
                    let (rank, candidate) = chunk[&document.position];
                    let coverage = window.words / question.total;
                    let merit = candidate.score(window.worth());
                    matches.push((
                        rank,
                        Match { key: candidate.session, event, focus: window.start, merit, score: merit, coverage },
                    ));
                }
            }
        }
        matches.sort_by(|(rank_a, a), (rank_b, b)| b.score.total_cmp(&a.score).then(rank_a.cmp(rank_b)));
        let mut matches: Vec<_> = matches.into_iter().map(|(_, found)| found).collect();
        let mut factors = HashMap::<SessionKey, f64>::default();
        for found in &mut matches {
            found.score *= *factors.entry(found.key).and_modify(|factor| *factor *= FURTHER_MATCH).or_insert(1.0);
        }
        matches.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(matches)
    }

    fn passages(
        &self,
        question: &WeightedQuestion,
        mut matches: Vec<Match>,
        wanted: usize,
        options: &RecallOptions,
        timelines: &mut Timelines<'_>,
    ) -> Result<Vec<Passage>> {
        timelines.read_ahead(matches.iter().take(wanted).map(|found| found.key).collect::<HashSet<_>>().into_iter());
        let mut sessions = HashSet::default();
        let mut shown = ShownTexts::default();
        let mut chosen = Vec::new();
        for index in 0..matches.len() {
            if chosen.len() == wanted {
                break;
            }
            if shown.has(&matches[index].event.text, matches[index].focus) {
                continue;
            }
            let timeline = timelines.of(matches[index].key)?;
            if sessions.insert(matches[index].key) {
                outcome::put_first(&mut matches[index..], timeline)?;
            }
            let found = &matches[index];
            let screened = |event: &Event| self.screened(event.clone());
            let words_of = |event: &Event| question.densest_window(Terms::MAX, &event.text).map(|window| window.words);
            let wanted_words = words_of(&found.event);
            let holds_words = |event: &Event| event.searchable && words_of(event) >= wanted_words;
            let Some(place) = excerpt::place_of(&found.event, timeline, screened, holds_words)? else { continue };
            let centre = self.screened(timeline.event(place)?);
            let Some(centre) = centre.filter(|event| !shown.has(&event.text, found.focus)) else { continue };
            let read = |side: Vec<usize>| -> Result<Vec<Event>> {
                let events = timeline.events(side)?.into_iter().filter_map(|event| self.screened(event));
                Ok(events.filter(|event| !shown.has(&event.text, 0)).collect())
            };
            let [before, after] = excerpt::neighbours(timeline.outline(), place, options.context_turns).map(read);
            let (before, after) = (before?, after?);
            shown.add(&centre.text, found.focus);
            before.iter().chain(&after).for_each(|event| shown.add(&event.text, 0));
            chosen.push((index, before, centre, after));
        }

        let mut room = options.budget;
        let count = chosen.len();
        let passages = chosen.into_iter().enumerate().map(|(done, (index, before, centre, after))| {
            let Match { key, focus, score, coverage, .. } = matches[index];
            let text = excerpt::write(&before, (&centre, focus), &after, room / (count - done));
            room -= text.len();
            let session = self.archive.load(key)?;
            Ok(Passage { session, locator: centre.locator, live: centre.live, text, score, coverage })
        });
        passages.collect()
    }
}

impl CandidateEvent {
    /// What people and models said counts up to half as much again as what tools printed, and so does an event of a
    /// session that is about the question.
    fn score(&self, own: f64) -> f64 {
        let kind = f64::from(self.document.weight.min(weight(EventKind::Reply)) + 10) / 12.0;
        (own + self.nearby) * kind * (1.0 + self.relevance / 2.0)
    }
}
