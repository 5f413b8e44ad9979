//! Which sessions hold every term, best first.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use longhouse_core::EventKind;

use super::query::{Query, WordParts};
use crate::Filter;
use crate::error::Result;
use crate::index;
use crate::store::{Candidate, Catalog, ChunkKey, SessionKey, StreamKey};

/// BM25's two constants: how soon more matches stop counting, and how far length counts against a session.
const SATURATION: f64 = 1.2;
const LENGTH_BIAS: f64 = 0.5;
/// The weight of a match that counts as one occurrence.
const UNIT_WEIGHT: f64 = 4.0;

/// How much a match in this kind of event counts. What people said outweighs what tools printed.
pub(crate) fn weight(kind: EventKind) -> u8 {
    match kind {
        EventKind::Prompt => 12,
        EventKind::Reply => 8,
        EventKind::Command | EventKind::Compaction => 6,
        EventKind::ToolCall | EventKind::Reasoning => 4,
        EventKind::ToolResult => 3,
        _ => 2,
    }
}

/// A set of a query's terms, by position. A query has at most 64.
pub(super) type Terms = u64;

/// One searchable event that holds the tokens of some terms.
#[derive(Clone, Copy, Debug)]
pub(super) struct Document {
    pub(super) stream: StreamKey,
    pub(super) chunk: ChunkKey,
    pub(super) position: usize,
    pub(super) weight: u8,
    pub(super) terms: Terms,
}

/// A session that holds the tokens of every term. Phrases have still to be checked.
#[derive(Debug)]
pub(super) struct Ranked {
    pub(super) session: SessionKey,
    pub(super) score: f64,
    pub(super) in_title: Terms,
    pub(super) documents: Vec<Document>,
}

pub(super) fn rank(catalog: &Catalog, query: &Query, filter: &Filter) -> Result<Vec<Ranked>> {
    let (sessions, average_length) = catalog.collection_size()?;
    let mut documents = HashMap::<SessionKey, Vec<Document>>::default();
    let mut with_every_term = None::<BTreeSet<SessionKey>>;
    let mut rarities = Vec::new();
    for (index, term) in query.terms.iter().enumerate() {
        let mut holders = catalog.titles_with(&term.needs)?;
        for found in index::events_with(catalog, &term.needs)? {
            holders.insert(found.session);
            let stream = found.stream;
            let chunk = found.chunk;
            let document = |(position, weight)| Document { stream, chunk, position, weight, terms: 1 << index };
            documents.entry(found.session).or_default().extend(found.documents.into_iter().map(document));
        }
        let count = holders.len() as f64;
        rarities.push(((sessions - count + 0.5) / (count + 0.5)).ln_1p());
        if let Some(earlier) = &with_every_term {
            holders.retain(|session| earlier.contains(session));
        }
        with_every_term = Some(holders);
    }

    let with_every_term: Vec<_> = with_every_term.into_iter().flatten().collect();
    let scorer = Scorer { query, rarities, average_length };
    let ranked = catalog.candidates(filter, &with_every_term)?.into_iter();
    let mut ranked: Vec<_> = ranked
        .map(|candidate| scorer.score(&candidate, documents.remove(&candidate.key).unwrap_or_default()))
        .collect();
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
        let title = WordParts::of(candidate.title.as_deref().unwrap_or_default());
        let relative_length = f64::from(candidate.documents) / self.average_length.max(1.0);
        let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * relative_length);

        let mut score = 0.0;
        let mut in_title = 0;
        for (index, (term, rarity)) in self.query.terms.iter().zip(&self.rarities).enumerate() {
            let frequency = frequency(&documents, 1 << index);
            score += rarity * frequency / (frequency + damping);
            // A transcript adds less than `rarity` for a term, so a title outranks any.
            if term.find(&title).next().is_some() {
                in_title |= 1 << index;
                score += rarity;
            }
        }
        let together = documents.iter().map(|document| document.terms.count_ones()).max().unwrap_or(1) - 1;
        score *= 1.0 + 0.5 * f64::from(together) / self.rarities.len() as f64;
        Ranked { session: candidate.key, score, in_title, documents }
    }
}

/// The weighted count in the stream that has most. Generations and indexes repeat a transcript, so they do not add up.
fn frequency(documents: &[Document], term: Terms) -> f64 {
    let mut by_stream = BTreeMap::<StreamKey, u64>::new();
    for document in documents.iter().filter(|document| document.terms & term != 0) {
        *by_stream.entry(document.stream).or_default() += u64::from(document.weight);
    }
    by_stream.into_values().max().unwrap_or(0) as f64 / UNIT_WEIGHT
}
