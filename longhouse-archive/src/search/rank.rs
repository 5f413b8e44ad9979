//! Which sessions the index gives for a query, best first.

use std::collections::{BTreeMap, BTreeSet};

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

pub(super) fn rank(searcher: Searcher<'_>, query: &Query, filter: &Filter) -> Result<Vec<Ranked>> {
    let catalog = &searcher.archive.catalog;
    // Behind a screen, what the reader may not see must not count, or the order would tell of it.
    let mut readable = Lookup::readable(searcher, filter);
    let (sessions, average_length) = catalog.collection_size()?;
    let mut documents = HashMap::<SessionKey, Vec<Document>>::default();
    let mut matching = None::<BTreeSet<SessionKey>>;
    let mut rarities = Vec::new();
    for (index, term) in query.terms.iter().enumerate() {
        let mut holders = match searcher.screen {
            _ if !query.fields.is_empty() => BTreeSet::new(),
            Some(screen) => readable.screened_titles_with(screen, &term.needs, &Query::of_term(term))?,
            None => catalog.titles_with(&term.needs)?,
        };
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

    let matching: Vec<_> = matching.into_iter().flatten().collect();
    let scorer = Scorer { query, rarities, average_length };
    let ranked = catalog.candidates(filter, &matching)?.into_iter();
    let score = |mut candidate: Candidate| {
        if let Some(screen) = searcher.screen
            && candidate.title.as_deref().is_some_and(|title| query.match_text(title).terms != 0)
        {
            candidate.title = screen.title(&searcher.archive.load(candidate.key)?);
        }
        Ok(scorer.score(&candidate, documents.remove(&candidate.key).unwrap_or_default()))
    };
    let mut ranked = ranked.map(score).collect::<Result<Vec<_>>>()?;
    // The sort is stable, so equals stay newest first.
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(ranked)
}

struct Scorer<'a> {
    query: &'a Query,
    rarities: Vec<f64>,
    average_length: f64,
}

impl Scorer<'_> {
    fn score(&self, candidate: &Candidate, mut documents: Vec<Document>) -> Ranked {
        documents.sort_by_key(|document| (document.chunk, document.position));
        documents.dedup_by(|next, held| {
            let same = (next.chunk, next.position) == (held.chunk, held.position);
            if same {
                held.terms |= next.terms;
            }
            same
        });
        let title = candidate.title.as_deref().filter(|_| self.query.fields.is_empty());
        let title = title.map(|title| self.query.match_text(title)).unwrap_or_default();

        let mut score = 0.0;
        for (index, rarity) in self.rarities.iter().enumerate() {
            score += rarity * prominence(&documents, 1 << index, candidate, self.average_length);
            // A transcript adds less than `rarity` for a term, so a title outranks any.
            if title.terms >> index & 1 == 1 {
                score += rarity;
            }
        }
        let together = documents.iter().map(|document| document.terms.count_ones()).max().unwrap_or(1) - 1;
        score *= 1.0 + 0.5 * f64::from(together) / self.rarities.len() as f64;
        Ranked { session: candidate.key, score, title, documents }
    }
}

/// How much a session is about a term, from 0 to below 1, given its `documents`. This is BM25's term frequency.
pub(super) fn prominence(documents: &[Document], term: Terms, session: &Candidate, average_length: f64) -> f64 {
    let relative_length = f64::from(session.documents) / average_length.max(1.0);
    let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * relative_length);
    let frequency = frequency(documents, term);
    frequency / (frequency + damping)
}

/// The weighted count in the stream that has most. Generations and indexes repeat a transcript, so they do not add up.
fn frequency(documents: &[Document], term: Terms) -> f64 {
    let mut by_stream = BTreeMap::<StreamKey, u64>::new();
    for document in documents.iter().filter(|document| document.terms & term != 0) {
        *by_stream.entry(document.stream).or_default() += u64::from(document.weight);
    }
    by_stream.into_values().max().unwrap_or(0) as f64 / UNIT_WEIGHT
}
