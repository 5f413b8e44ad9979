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
use serde::{Deserialize, Serialize};

use self::question::Subject;
use super::passage::Reader;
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
#[derive(Clone, Debug, Serialize, Deserialize)]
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

/// A word of the question, and how much it says.
struct Clue {
    subject: Subject,
    rarity: f64,
}

struct Lead {
    session: SessionKey,
    document: Document,
    /// What the words in the events around it add.
    nearby: f64,
}

struct Match {
    session: Session,
    event: Event,
    /// Where in its text the words lie thickest.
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
            let (clues, leads) =
                self.leads(question, filter, wanted.max(DEFAULT_PASSAGES).saturating_mul(READ_PER_PASSAGE))?;
            let matches = self.matches(&clues, &leads, &screen)?;
            self.passages(&clues, matches, wanted, options, &screen)
        })
    }

    /// The `count` events that the index favours.
    fn leads(&self, question: &str, filter: &Filter, count: usize) -> Result<(Vec<Clue>, Vec<Lead>)> {
        let (sessions, average_length) = self.catalog.collection_size()?;
        let (mut clues, mut found) = (Vec::new(), HashMap::<(ChunkKey, usize), (SessionKey, Document)>::default());
        for subject in question::subjects(question) {
            let mut holders = 0.0;
            for postings in crate::index::events_with(&self.catalog, &subject.needs)? {
                holders += postings.documents.len() as f64;
                for (position, weight) in postings.documents {
                    let document =
                        Document { stream: postings.stream, chunk: postings.chunk, position, weight, terms: 0 };
                    found.entry((postings.chunk, position)).or_insert((postings.session, document)).1.terms |=
                        1 << clues.len();
                }
            }
            clues.push(Clue { subject, rarity: (sessions * average_length / (holders + 0.5)).ln_1p() });
        }

        let sessions: Vec<_> =
            found.values().map(|(session, _)| *session).collect::<HashSet<_>>().into_iter().collect();
        let allowed = self.catalog.candidates(filter, &sessions)?;
        let age: HashMap<_, _> = allowed.iter().enumerate().map(|(age, session)| (session.key, age)).collect();
        let mut leads = Vec::new();
        for &(session, document) in found.values().filter(|(session, _)| age.contains_key(session)) {
            let around = document.position.saturating_sub(NEARBY_EVENTS)..=document.position + NEARBY_EVENTS;
            let around = around.filter_map(|position| found.get(&(document.chunk, position)));
            let around = around.fold(0, |terms, (_, other)| terms | other.terms);
            let lead = Lead { session, document, nearby: NEARBY * worth(&clues, around & !document.terms) };
            leads.push((
                lead.score(worth(&clues, document.terms)),
                (age[&session], document.chunk, document.position),
                lead,
            ));
        }
        leads.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));

        let mut taken = HashMap::<SessionKey, usize>::default();
        let leads = leads
            .into_iter()
            .map(|(_, _, lead)| lead)
            .filter(|lead| *taken.entry(lead.session).and_modify(|taken| *taken += 1).or_insert(1) <= READ_PER_SESSION);
        Ok((clues, leads.take(count).collect()))
    }

    /// The leads' events, best first.
    fn matches(&self, clues: &[Clue], leads: &[Lead], screen: &dyn Fn(&mut Event) -> bool) -> Result<Vec<Match>> {
        let mut chunks = BTreeMap::<ChunkKey, BTreeMap<usize, (usize, &Lead)>>::new();
        for (rank, lead) in leads.iter().enumerate() {
            chunks.entry(lead.document.chunk).or_default().insert(lead.document.position, (rank, lead));
        }
        let mut matches = Vec::new();
        for chunk in chunks.values() {
            let Some((_, first)) = chunk.values().next() else { continue };
            let session = self.load(first.session)?;
            let Some(provider) = self.registry.get(&session.summary.provider) else { continue };
            let documents: Vec<_> = chunk.values().map(|(_, lead)| lead.document).collect();
            for (document, mut event) in Reader::new(&self.catalog, provider).events(&documents)? {
                if screen(&mut event)
                    && let Some((focus, together)) = thickest(clues, document.terms, &event.text)
                {
                    let (rank, lead) = chunk[&document.position];
                    matches.push((rank, Match { session: session.clone(), event, focus, score: lead.score(together) }));
                }
            }
        }
        matches.sort_by(|a, b| b.1.score.total_cmp(&a.1.score).then(a.0.cmp(&b.0)));
        Ok(matches.into_iter().map(|(_, found)| found).collect())
    }

    fn passages(
        &self,
        clues: &[Clue],
        matches: Vec<Match>,
        wanted: usize,
        options: &RecallOptions,
        screen: &dyn Fn(&mut Event) -> bool,
    ) -> Result<Vec<Passage>> {
        let floor = matches.first().map_or(0.0, |best| best.score * RELEVANCE_FLOOR);
        let mut timelines = HashMap::<SessionKey, Vec<Event>>::default();
        // A fork repeats its parent's events, with their times.
        let (mut shown, mut chosen) = (HashSet::default(), Vec::new());
        let identity = |event: &Event| (event.at, blake3::hash(event.text.as_bytes()));
        for found in matches.into_iter().take_while(|found| found.score >= floor) {
            if chosen.len() == wanted {
                break;
            }
            if shown.contains(&identity(&found.event)) {
                continue;
            }
            let timeline: &[Event] = match timelines.entry(found.session.key) {
                Entry::Occupied(held) => held.into_mut(),
                Entry::Vacant(place) => place.insert(self.events(&found.session)?),
            };
            let screened =
                |event: &Event| Some(event.clone()).and_then(|mut event| screen(&mut event).then_some(event));
            let words_of = |event: &Event| thickest(clues, Terms::MAX, &event.text).map(|(_, worth)| worth);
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

        let (mut room, count) = (options.budget, chosen.len());
        let passages = chosen.into_iter().enumerate().map(|(done, (found, before, centre, after))| {
            let text = excerpt::write(&before, (&centre, found.focus), &after, room / (count - done));
            room -= text.len();
            Passage { session: found.session, locator: centre.locator, live: centre.live, text, score: found.score }
        });
        Ok(passages.collect())
    }
}

impl Lead {
    /// What people and models said counts up to half as much again as what tools printed.
    fn score(&self, own: f64) -> f64 {
        (own + self.nearby) * f64::from(self.document.weight.min(super::weight(EventKind::Reply)) + 10) / 12.0
    }
}

fn worth(clues: &[Clue], terms: Terms) -> f64 {
    clues.iter().enumerate().filter(|(index, _)| terms >> index & 1 == 1).map(|(_, clue)| clue.rarity).sum()
}

/// Where the best window of `text` starts, and the worth of the words in it.
fn thickest(clues: &[Clue], terms: Terms, text: &str) -> Option<(usize, f64)> {
    let parts = super::query::Parts::of(text);
    let mut places: Vec<(Range<usize>, Terms)> = Vec::new();
    for (index, clue) in clues.iter().enumerate().filter(|(index, _)| terms >> index & 1 == 1) {
        places.extend(
            clue.subject.forms.terms.iter().flat_map(|form| form.find(&parts)).map(|place| (place, 1 << index)),
        );
    }
    places.sort_by_key(|(place, _)| place.start);
    let window = |first: usize| {
        let start = places[first].0.start;
        let within = places[first..].iter().take_while(|(place, _)| place.start < start + WINDOW_BYTES);
        (start, worth(clues, within.fold(0, |terms, (_, term)| terms | term)))
    };
    (0..places.len()).rev().map(window).max_by(|a, b| a.1.total_cmp(&b.1))
}
