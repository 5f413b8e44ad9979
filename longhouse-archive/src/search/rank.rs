//! Which sessions the index gives for a query, best first.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use foldhash::HashMap;

use super::Searcher;
use super::field::EventClass;
use super::lookup::Lookup;
use super::query::{Query, Terms, TextMatch};
use crate::Filter;
use crate::error::Result;
use crate::index;
use crate::store::{Candidate, ChunkKey, Postings, SessionKey, StreamKey};

/// BM25's two constants: how soon more matches stop counting, and how far length counts against a session.
const SATURATION: f64 = 1.2;
const LENGTH_BIAS: f64 = 0.5;
/// The weight of a match that counts as one occurrence.
const UNIT_WEIGHT: f64 = 4.0;

/// How many sessions are scored at first. Each further round scores twice as many.
const FIRST_ROUND: usize = 128;

/// One searchable event that holds the tokens of some terms.
#[derive(Clone, Copy, Debug)]
pub(super) struct Document {
    pub(super) stream: StreamKey,
    pub(super) chunk: ChunkKey,
    pub(super) position: usize,
    pub(super) weight: u8,
    pub(super) terms: Terms,
}

impl Document {
    /// One of the documents of `postings`, as a holder of `terms`.
    pub(super) fn new(postings: &Postings, (position, class): (usize, u8), terms: Terms) -> Self {
        Self { stream: postings.stream, chunk: postings.chunk, position, weight: EventClass(class).weight(), terms }
    }
}

/// A session that holds the tokens that the query needs. Phrases have still to be checked.
#[derive(Debug)]
pub(super) struct Ranked {
    pub(super) session: SessionKey,
    pub(super) score: f64,
    pub(super) title: TextMatch,
    pub(super) documents: Vec<Document>,
}

/// The sessions that pass a filter and hold the tokens that a query needs, best first, and newest first among equals.
///
/// A score needs the session's row, but the index alone bounds it. So sessions are scored in the order of their bounds,
/// and only until the next best is certain.
pub(super) struct Ranking<'a> {
    searcher: Searcher<'a>,
    filter: &'a Filter,
    scorer: Scorer<'a>,
    /// The documents of each session that has not been given out, chunk by chunk.
    documents: HashMap<SessionKey, Vec<Document>>,
    /// The terms that each session's title may hold.
    in_titles: HashMap<SessionKey, Terms>,
    /// The sessions that have not been scored, each with its bound, the highest first.
    unscored: VecDeque<(f64, SessionKey)>,
    scored: VecDeque<(f64, SessionKey, TextMatch)>,
    round: usize,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(searcher: Searcher<'a>, query: &'a Query, filter: &'a Filter) -> Result<Self> {
        let catalog = &searcher.archive.catalog;
        // Behind a screen, what the reader may not see must not count, or the order would tell of it.
        let mut readable = Lookup::readable(searcher, filter);
        let (sessions, average_length) = catalog.collection_size()?;
        let mut documents = HashMap::<SessionKey, Vec<Document>>::default();
        let mut in_titles = HashMap::<SessionKey, Terms>::default();
        let mut matching = None::<BTreeSet<SessionKey>>;
        let mut rarities = Vec::new();
        for (index, term) in query.terms.iter().enumerate() {
            let mut holders = match searcher.screen {
                _ if !query.fields.is_empty() => BTreeSet::new(),
                Some(screen) => readable.screened_titles_with(screen, &term.needs, &Query::of_term(term))?,
                None => catalog.titles_with(&term.needs)?,
            };
            holders.iter().for_each(|session| *in_titles.entry(*session).or_default() |= 1 << index);
            let events = match searcher.screen {
                Some(_) => readable.events_with(&term.needs, &Query::of_term(term))?,
                None => index::events_with(catalog, &term.needs)?,
            };
            for mut found in events {
                found.documents.retain(|(_, class)| query.covers_class(EventClass(*class)));
                if !found.documents.is_empty() {
                    holders.insert(found.session);
                    let holding = found.documents.iter().map(|entry| Document::new(&found, *entry, 1 << index));
                    documents.entry(found.session).or_default().extend(holding);
                }
            }
            let count = holders.len() as f64;
            rarities.push(((sessions - count + 0.5) / (count + 0.5)).ln_1p());
            match matching {
                Some(earlier) if query.any => holders.extend(earlier),
                Some(earlier) => holders.retain(|session| earlier.contains(session)),
                None => {}
            }
            matching = Some(holders);
        }

        let scorer = Scorer { query, rarities, average_length };
        let bound = |session: SessionKey| {
            let documents = documents.entry(session).or_default();
            join_terms(documents);
            // A session has at least the documents that match, and the shorter it is, the higher it scores.
            let in_title = in_titles.get(&session).copied().unwrap_or(0);
            (scorer.score(documents, documents.len() as u32, in_title), session)
        };
        let mut unscored: Vec<_> = matching.into_iter().flatten().map(bound).collect();
        unscored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let (unscored, scored) = (unscored.into(), VecDeque::new());
        Ok(Self { searcher, filter, scorer, documents, in_titles, unscored, scored, round: FIRST_ROUND })
    }

    /// The documents of each session that may yet come, the likeliest first.
    pub(super) fn documents(&self) -> impl Iterator<Item = &[Document]> {
        let scored = self.scored.iter().map(|(_, session, _)| session);
        scored.chain(self.unscored.iter().map(|(_, session)| session)).map(|session| &self.documents[session][..])
    }

    /// Scores every session, so that [`documents`](Self::documents) is in their true order.
    pub(super) fn score_all(&mut self) -> Result<()> {
        self.round = self.unscored.len();
        self.score_more()
    }

    pub(super) fn next(&mut self) -> Result<Option<Ranked>> {
        while let Some((bound, _)) = self.unscored.front()
            && self.scored.front().is_none_or(|(score, ..)| score <= bound)
        {
            self.score_more()?;
        }
        Ok(self.scored.pop_front().map(|(score, session, title)| Ranked {
            session,
            score,
            title,
            documents: self.documents.remove(&session).unwrap_or_default(),
        }))
    }

    /// Those that were scored already are asked for again, since only the catalog can order equals.
    fn score_more(&mut self) -> Result<()> {
        let further = self.unscored.drain(..self.round.min(self.unscored.len())).map(|(_, session)| session);
        let sessions: Vec<_> = self.scored.iter().map(|(_, session, _)| *session).chain(further).collect();
        self.round *= 2;
        let mut scored = Vec::new();
        for candidate in self.searcher.archive.catalog.candidates(self.filter, &sessions)? {
            let title = self.match_title(&candidate)?;
            let score = self.scorer.score(&self.documents[&candidate.key], candidate.documents, title.terms);
            scored.push((score, candidate.key, title));
        }
        scored.sort_by(|(a, ..), (b, ..)| b.total_cmp(a));
        self.scored = scored.into();
        Ok(())
    }

    fn match_title(&self, candidate: &Candidate) -> Result<TextMatch> {
        let title = match self.searcher.screen {
            _ if !self.in_titles.contains_key(&candidate.key) => None,
            Some(screen) => screen.title(&self.searcher.archive.load(candidate.key)?),
            None => candidate.title.clone(),
        };
        Ok(title.map(|title| self.scorer.query.match_text(&title)).unwrap_or_default())
    }
}

/// Puts documents in order, and makes one of those that stand for the same event.
fn join_terms(documents: &mut Vec<Document>) {
    documents.sort_by_key(|document| (document.chunk, document.position));
    documents.dedup_by(|next, held| {
        let same = (next.chunk, next.position) == (held.chunk, held.position);
        if same {
            held.terms |= next.terms;
        }
        same
    });
}

struct Scorer<'a> {
    query: &'a Query,
    rarities: Vec<f64>,
    average_length: f64,
}

impl Scorer<'_> {
    /// `length` is how many documents the session has in all.
    fn score(&self, documents: &[Document], length: u32, in_title: Terms) -> f64 {
        let mut score = 0.0;
        for (index, rarity) in self.rarities.iter().enumerate() {
            score += rarity * prominence(documents, 1 << index, length, self.average_length);
            // A transcript adds less than `rarity` for a term, so a title outranks any.
            if in_title >> index & 1 == 1 {
                score += rarity;
            }
        }
        let together = documents.iter().map(|document| document.terms.count_ones()).max().unwrap_or(1) - 1;
        score * (1.0 + 0.5 * f64::from(together) / self.rarities.len() as f64)
    }
}

/// How much a session is about a term, from 0 to below 1, given its `documents`. This is BM25's term frequency.
pub(super) fn prominence(documents: &[Document], term: Terms, length: u32, average_length: f64) -> f64 {
    let relative_length = f64::from(length) / average_length.max(1.0);
    let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * relative_length);
    let frequency = frequency(documents, term);
    frequency / (frequency + damping)
}

/// The weighted count in the stream that has most. Generations and indexes repeat a transcript, so they do not add up.
fn frequency(documents: &[Document], term: Terms) -> f64 {
    let mut by_stream = BTreeMap::<StreamKey, u64>::new();
    for documents in documents.chunk_by(|a, b| a.stream == b.stream) {
        let holding = documents.iter().filter(|document| document.terms & term != 0);
        *by_stream.entry(documents[0].stream).or_default() +=
            holding.map(|document| u64::from(document.weight)).sum::<u64>();
    }
    by_stream.into_values().max().unwrap_or(0) as f64 / UNIT_WEIGHT
}
