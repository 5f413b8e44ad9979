//! Reads a ranked session's events back, to check its phrases and choose what to show.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow;

use foldhash::HashMap;
use longhouse_core::{Bookmark, ByteRun, Event, Provider};

use super::Searcher;
use super::phrase_scan::PhraseScan;
use super::query::{Query, Terms, WordParts};
use super::rank::{Document, Ranked};
use crate::error::Result;
use crate::evidence::FetchedChunk;
use crate::store::{Generation, Stream, StreamKey};

pub(super) enum MatchResult {
    /// Some phrase's words are there, but not together.
    NoMatch,
    TitleOnly,
    Found(Box<Found>),
}

/// An event of the index that holds some terms. It has been screened.
pub(super) struct Found {
    pub(super) stream: StreamKey,
    pub(super) event: Event,
}

pub(super) struct EventReader<'a> {
    searcher: Searcher<'a>,
    provider: &'a Provider,
    streams: HashMap<StreamKey, Stream>,
}

impl<'a> EventReader<'a> {
    pub(super) fn new(searcher: Searcher<'a>, provider: &'a Provider) -> Self {
        Self { searcher, provider, streams: HashMap::default() }
    }

    /// Whether the session matches, and if so its best event.
    pub(super) fn judge(mut self, query: &Query, ranked: &Ranked, scan: &PhraseScan) -> Result<MatchResult> {
        let exact = self.searcher.proven_by_index(query);
        let indexed = ranked.documents.iter().fold(0, |terms, document| terms | document.terms);
        let mut proven = ranked.title.terms | exact & indexed;
        let mut best: Option<((u32, u8), Found)> = None;

        for mut documents in self.chunks_best_first(&ranked.documents)? {
            let has_unproven = |documents: &[Document]| documents.iter().any(|document| document.terms & !proven != 0);
            if best.is_some() && (query.any || !has_unproven(&documents)) {
                continue;
            }
            let ruled_out = scan.ruled_out(self.searcher, documents[0].chunk)?;
            documents.iter_mut().for_each(|document| document.terms &= !ruled_out);
            documents.retain(|document| document.terms != 0);
            let unproven = has_unproven(&documents);
            if documents.is_empty() || best.is_some() && !unproven {
                continue;
            }
            // Where the index is proof enough, the best document is the only one worth decoding.
            let documents =
                if documents[0].terms & !exact == 0 && !unproven { &documents[..1] } else { &documents[..] };
            for (document, event) in self.events(documents)? {
                let beats_best = |terms: Terms| {
                    terms != 0 && best.as_ref().is_none_or(|(merit, _)| (terms.count_ones(), document.weight) > *merit)
                };
                if document.terms & !proven == 0 && !beats_best(document.terms) {
                    continue;
                }
                let Some(event) = self.searcher.screened(event) else { continue };
                let mut held = document.terms;
                if held & !exact != 0 {
                    let parts = WordParts::of(&event.text);
                    held &= exact | query.terms_where(|term| term.find(&parts).next().is_some());
                }
                proven |= held;
                if beats_best(held) {
                    best = Some(((held.count_ones(), document.weight), Found { stream: document.stream, event }));
                }
            }
        }
        Ok(match best {
            _ if !query.is_met_by(proven) => MatchResult::NoMatch,
            Some((_, found)) => MatchResult::Found(Box::new(found)),
            None => MatchResult::TitleOnly,
        })
    }

    /// The best event of a session, for a query that the index alone proves. Any thread can decode it.
    pub(super) fn fetch_best(mut self, ranked: &Ranked) -> Result<Option<FetchedEvents<'a>>> {
        let chunks = self.chunks_best_first(&ranked.documents)?;
        chunks.first().map(|documents| self.fetch(&documents[..1])).transpose()
    }

    /// The documents of each chunk, with the best chunk and its best document first: most terms, then
    /// the fullest kind of part, the weightiest event, the current generation, and the earliest.
    pub(super) fn chunks_best_first(&mut self, documents: &[Document]) -> Result<Vec<Vec<Document>>> {
        let mut chunks = Vec::new();
        for documents in documents.chunk_by(|a, b| a.chunk == b.chunk) {
            let mut documents = documents.to_vec();
            documents.sort_by_key(|document| Reverse((document.terms.count_ones(), document.weight)));
            let Document { stream, chunk, weight, terms, .. } = documents[0];
            let start = self.searcher.archive.catalog.chunk(chunk)?.start;
            let generation = &self.stream(stream)?.generation;
            let merit = (terms.count_ones(), generation.part.role, weight);
            chunks.push((
                (Reverse(merit), generation.part.name.clone(), Reverse(generation.precedence), start),
                documents,
            ));
        }
        chunks.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(chunks.into_iter().map(|(_, documents)| documents).collect())
    }

    fn stream(&mut self, key: StreamKey) -> Result<&Stream> {
        Ok(match self.streams.entry(key) {
            Entry::Occupied(held) => held.into_mut(),
            Entry::Vacant(place) => place.insert(self.searcher.archive.catalog.stream(key)?),
        })
    }

    /// The events of some documents of one chunk, in source order. They have not been screened.
    pub(super) fn events(&mut self, documents: &[Document]) -> Result<Vec<(Document, Event)>> {
        self.fetch(documents)?.decode()
    }

    /// Takes from the store what it needs to decode some documents of one chunk.
    pub(super) fn fetch(&mut self, documents: &[Document]) -> Result<FetchedEvents<'a>> {
        self.searcher.archive.cancellation.check()?;
        let Document { stream, chunk, .. } = documents[0];
        let catalog = &self.searcher.archive.catalog;
        let chunk = FetchedChunk::new(catalog, &catalog.chunk(chunk)?)?;
        Ok(FetchedEvents {
            provider: self.provider,
            bookmark: catalog.bookmark_before(stream, chunk.start())?,
            generation: self.stream(stream)?.generation.clone(),
            chunk,
            documents: documents.to_vec(),
        })
    }
}

/// Some documents of one chunk, with all that decoding them needs.
pub(super) struct FetchedEvents<'a> {
    provider: &'a Provider,
    generation: Generation,
    bookmark: Bookmark,
    chunk: FetchedChunk,
    documents: Vec<Document>,
}

impl FetchedEvents<'_> {
    /// The size of their chunk.
    pub(super) fn bytes(&self) -> u64 {
        self.chunk.length()
    }

    /// In source order. They have not been screened.
    pub(super) fn decode(&self) -> Result<Vec<(Document, Event)>> {
        let bytes = self.chunk.unpack()?;
        let run = ByteRun::new(&self.generation.part, self.generation.number, self.chunk.start(), &bytes);
        let mut wanted: HashMap<usize, Document> =
            self.documents.iter().map(|document| (document.position, *document)).collect();
        let mut position = 0;
        let mut events = Vec::new();
        self.provider.decode(run, &mut self.bookmark.clone(), |event| {
            if event.searchable {
                events.extend(wanted.remove(&position).map(|document| (document, event)));
                position += 1;
            }
            if wanted.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        Ok(events)
    }
}
