//! Passages that answer a question in plain words.
//!
//! The index picks the events that hold the rarest of its words. Those are read, and ranked again by
//! how close together the words lie, since a long tool output holds most words somewhere.

mod excerpt;
mod question;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use longhouse_core::{Event, EventKind, Locator};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::question::Keyword;
use super::passage::EventReader;
use super::rank::{Document, Terms};
use crate::error::Result;
use crate::store::{ChunkKey, SessionKey};
use crate::{Archive, Filter, Session};

const DEFAULT_PASSAGES: usize = 5;
const MIN_PASSAGE_BYTES: usize = 400;
/// How many events are read for each passage that is wanted, and how many at most from one session.
const READ_PER_PASSAGE: usize = 12;
const READ_PER_SESSION: usize = 12;
/// Words count as together within this many bytes.
const WINDOW_BYTES: usize = 400;
/// How much a word counts when only an event close by holds it.
const NEARBY: f64 = 0.5;
const NEARBY_EVENTS: usize = 2;
/// A passage that scores less than this share of the best is noise.
const RELEVANCE_FLOOR: f64 = 0.2;

/// How much to [`recall`](Archive::recall).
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
    /// The matching event, among the session's [`events`](Archive::events).
    pub locator: Locator,
    /// False if that event is on a branch that was rewound or undone.
    pub live: bool,
    /// A paragraph for each event, which starts with its kind, as in `prompt: `. It is untrusted text.
    pub text: String,
    /// Higher is better. It compares passages of one answer only.
    pub score: f64,
}

/// A word of the question, and how rare it is in the archive.
struct WeightedKeyword {
    keyword: Keyword,
    rarity: f64,
}

/// An event that holds some of the words, according to the index.
struct CandidateEvent {
    session: SessionKey,
    document: Document,
    /// What the words in the events around it add.
    nearby: f64,
}

struct Match {
    key: SessionKey,
    session: Session,
    event: Event,
    /// Where in its text the words are densest.
    focus: usize,
    score: f64,
}

impl Archive {
    /// The passages that hold most of a question's rarer words, best first. The filter's limit counts passages.
    pub fn recall(&self, question: &str, filter: &Filter, options: &RecallOptions) -> Result<Vec<Passage>> {
        self.recall_screened(question, filter, options, |_| true)
    }

    /// Like [`recall`](Self::recall), but `screen` sees each event whole before it is ranked or cut.
    /// It may change the event, to mask it, or return false to leave it out.
    pub fn recall_screened(
        &self,
        question: &str,
        filter: &Filter,
        options: &RecallOptions,
        screen: impl Fn(&mut Event) -> bool,
    ) -> Result<Vec<Passage>> {
        let wanted = filter.limit.unwrap_or(DEFAULT_PASSAGES).min(options.budget.div_ceil(MIN_PASSAGE_BYTES));
        self.catalog.snapshot(|| {
            let (keywords, candidates) =
                self.candidates(question, filter, wanted.max(DEFAULT_PASSAGES).saturating_mul(READ_PER_PASSAGE))?;
            let matches = self.matches(&keywords, &candidates, &screen)?;
            self.passages(&keywords, matches, wanted, options, &screen)
        })
    }

    /// The `count` events that the index favours.
    fn candidates(
        &self,
        question: &str,
        filter: &Filter,
        count: usize,
    ) -> Result<(Vec<WeightedKeyword>, Vec<CandidateEvent>)> {
        let (sessions, average_length) = self.catalog.collection_size()?;
        let mut keywords = Vec::new();
        let mut found = HashMap::<(ChunkKey, usize), (SessionKey, Document)>::default();
        for keyword in question::keywords(question) {
            let mut holders = 0.0;
            for postings in crate::index::events_with(&self.catalog, &keyword.needs)? {
                holders += postings.documents.len() as f64;
                for (position, weight) in postings.documents {
                    let document =
                        Document { stream: postings.stream, chunk: postings.chunk, position, weight, terms: 0 };
                    let (_, document) = found.entry((postings.chunk, position)).or_insert((postings.session, document));
                    document.terms |= 1 << keywords.len();
                }
            }
            keywords.push(WeightedKeyword { keyword, rarity: (sessions * average_length / (holders + 0.5)).ln_1p() });
        }

        let sessions: Vec<_> =
            found.values().map(|(session, _)| *session).collect::<HashSet<_>>().into_iter().collect();
        let allowed = self.catalog.candidates(filter, &sessions)?;
        let age: HashMap<_, _> = allowed.iter().enumerate().map(|(age, session)| (session.key, age)).collect();
        let mut candidates = Vec::new();
        for &(session, document) in found.values().filter(|(session, _)| age.contains_key(session)) {
            let around = document.position.saturating_sub(NEARBY_EVENTS)..=document.position + NEARBY_EVENTS;
            let around = around.filter_map(|position| found.get(&(document.chunk, position)));
            let around = around.fold(0, |terms, (_, other)| terms | other.terms);
            let candidate =
                CandidateEvent { session, document, nearby: NEARBY * worth(&keywords, around & !document.terms) };
            candidates.push((
                candidate.score(worth(&keywords, document.terms)),
                (age[&session], document.chunk, document.position),
                candidate,
            ));
        }
        candidates.sort_unstable_by(|(score_a, order_a, _), (score_b, order_b, _)| {
            score_b.total_cmp(score_a).then(order_a.cmp(order_b))
        });

        let mut taken = HashMap::<SessionKey, usize>::default();
        let candidates = candidates.into_iter().map(|(_, _, candidate)| candidate).filter(|candidate| {
            *taken.entry(candidate.session).and_modify(|taken| *taken += 1).or_insert(1) <= READ_PER_SESSION
        });
        Ok((keywords, candidates.take(count).collect()))
    }

    /// Reads the candidates' events, and ranks them by their text, best first.
    fn matches(
        &self,
        keywords: &[WeightedKeyword],
        candidates: &[CandidateEvent],
        screen: &dyn Fn(&mut Event) -> bool,
    ) -> Result<Vec<Match>> {
        let mut chunks = BTreeMap::<ChunkKey, BTreeMap<usize, (usize, &CandidateEvent)>>::new();
        for (rank, candidate) in candidates.iter().enumerate() {
            chunks.entry(candidate.document.chunk).or_default().insert(candidate.document.position, (rank, candidate));
        }
        let mut matches = Vec::new();
        for chunk in chunks.values() {
            let Some((_, first)) = chunk.values().next() else { continue };
            let session = self.load(first.session)?;
            let Some(provider) = self.registry.get(&session.summary.provider) else { continue };
            let documents: Vec<_> = chunk.values().map(|(_, candidate)| candidate.document).collect();
            for (document, mut event) in EventReader::new(&self.catalog, provider).events(&documents)? {
                if screen(&mut event)
                    && let Some((focus, together)) = densest_window(keywords, document.terms, &event.text)
                {
                    let (rank, candidate) = chunk[&document.position];
                    matches.push((
                        rank,
                        Match {
                            key: first.session,
                            session: session.clone(),
                            event,
                            focus,
                            score: candidate.score(together),
                        },
                    ));
                }
            }
        }
        matches.sort_by(|(rank_a, a), (rank_b, b)| b.score.total_cmp(&a.score).then(rank_a.cmp(rank_b)));
        Ok(matches.into_iter().map(|(_, found)| found).collect())
    }

    fn passages(
        &self,
        keywords: &[WeightedKeyword],
        matches: Vec<Match>,
        wanted: usize,
        options: &RecallOptions,
        screen: &dyn Fn(&mut Event) -> bool,
    ) -> Result<Vec<Passage>> {
        let floor = matches.first().map_or(0.0, |best| best.score * RELEVANCE_FLOOR);
        let mut timelines = HashMap::<SessionKey, Vec<Event>>::default();
        // A fork repeats its parent's events, with their times.
        let mut shown = HashSet::default();
        let mut chosen = Vec::new();
        let identity = |event: &Event| (event.at, blake3::hash(event.text.as_bytes()));
        for found in matches.into_iter().take_while(|found| found.score >= floor) {
            if chosen.len() == wanted {
                break;
            }
            if shown.contains(&identity(&found.event)) {
                continue;
            }
            let timeline: &[Event] = match timelines.entry(found.key) {
                Entry::Occupied(held) => held.into_mut(),
                Entry::Vacant(place) => place.insert(self.timeline(&self.catalog.session_ref(found.key)?)?),
            };
            let screened = |event: &Event| {
                let mut event = event.clone();
                screen(&mut event).then_some(event)
            };
            let words_of = |event: &Event| densest_window(keywords, Terms::MAX, &event.text).map(|(_, worth)| worth);
            let wanted_words = words_of(&found.event);
            let holds_words = |event: &Event| event.searchable && words_of(event) >= wanted_words;
            let Some(place) = excerpt::place_of(&found.event, timeline, screened, holds_words) else { continue };
            let Some(centre) = screened(&timeline[place]).filter(|event| !shown.contains(&identity(event))) else {
                continue;
            };
            let [before, after] = excerpt::neighbours(timeline, place, options.context_turns)
                .map(|side| side.into_iter().filter_map(screened).collect::<Vec<_>>());
            shown.extend(before.iter().chain([&centre]).chain(&after).map(identity));
            chosen.push((found, before, centre, after));
        }

        let mut room = options.budget;
        let count = chosen.len();
        let passages = chosen.into_iter().enumerate().map(|(done, (found, before, centre, after))| {
            let text = excerpt::write(&before, (&centre, found.focus), &after, room / (count - done));
            room -= text.len();
            Passage { session: found.session, locator: centre.locator, live: centre.live, text, score: found.score }
        });
        Ok(passages.collect())
    }
}

impl CandidateEvent {
    /// What people and models said counts up to half as much again as what tools printed.
    fn score(&self, own: f64) -> f64 {
        (own + self.nearby) * f64::from(self.document.weight.min(super::weight(EventKind::Reply)) + 10) / 12.0
    }
}

fn worth(keywords: &[WeightedKeyword], terms: Terms) -> f64 {
    keywords.iter().enumerate().filter(|(index, _)| terms >> index & 1 == 1).map(|(_, weighted)| weighted.rarity).sum()
}

/// Where the best window of `text` starts, and the worth of the words in it.
fn densest_window(keywords: &[WeightedKeyword], terms: Terms, text: &str) -> Option<(usize, f64)> {
    let parts = super::query::WordParts::of(text);
    let mut places: Vec<(Range<usize>, Terms)> = Vec::new();
    for (index, weighted) in keywords.iter().enumerate().filter(|(index, _)| terms >> index & 1 == 1) {
        places.extend(
            weighted.keyword.forms.terms.iter().flat_map(|form| form.find(&parts)).map(|place| (place, 1 << index)),
        );
    }
    places.sort_by_key(|(place, _)| place.start);
    let window = |first: usize| {
        let start = places[first].0.start;
        let within = places[first..].iter().take_while(|(place, _)| place.start < start + WINDOW_BYTES);
        (start, worth(keywords, within.fold(0, |terms, (_, term)| terms | term)))
    };
    (0..places.len()).rev().map(window).max_by(|a, b| a.1.total_cmp(&b.1))
}
