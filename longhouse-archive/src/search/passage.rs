//! Reads a ranked session's events back, to check its phrases and choose what to show.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::ops::ControlFlow;

use foldhash::HashMap;
use longhouse_core::{ByteRun, Event, Provider};

use super::query::{Query, WordParts};
use super::rank::{Document, Ranked, Terms};
use crate::error::Result;
use crate::evidence::unpack;
use crate::store::{Catalog, ChunkKey, Stream, StreamKey};

const SNIPPET_BYTES_BEFORE: usize = 60;
const SNIPPET_BYTES: usize = 240;

pub(super) enum MatchResult {
    /// Some phrase's words are there, but not together.
    NoMatch,
    TitleOnly,
    Found(StreamKey, Box<Event>),
}

pub(super) struct EventReader<'a> {
    catalog: &'a Catalog,
    provider: &'a Provider,
    streams: HashMap<StreamKey, Stream>,
}

impl<'a> EventReader<'a> {
    pub(super) fn new(catalog: &'a Catalog, provider: &'a Provider) -> Self {
        Self { catalog, provider, streams: HashMap::default() }
    }

    pub(super) fn judge(mut self, query: &Query, ranked: &Ranked) -> Result<MatchResult> {
        let every_term = Terms::MAX >> (Terms::BITS as usize - query.terms.len());
        let exact = terms_where(query, |index| query.terms[index].exact);
        let indexed = ranked.documents.iter().fold(0, |terms, document| terms | document.terms);
        let mut proven = ranked.in_title | exact & indexed;
        let mut best: Option<(_, StreamKey, Event)> = None;

        for documents in self.chunks_best_first(&ranked.documents)? {
            let unproven = documents.iter().any(|document| document.terms & !proven != 0);
            if best.is_some() && !unproven {
                continue;
            }
            // Where the index is proof enough, the best document is the only one worth decoding.
            let documents =
                if documents[0].terms & !exact == 0 && !unproven { &documents[..1] } else { &documents[..] };
            for (document, event) in self.events(documents)? {
                let parts = (document.terms & !exact != 0).then(|| WordParts::of(&event.text));
                let occurs =
                    |index: usize| parts.as_ref().is_some_and(|parts| query.terms[index].find(parts).next().is_some());
                let held = document.terms
                    & (exact | terms_where(query, |index| document.terms >> index & 1 == 1 && occurs(index)));
                proven |= held;
                let merit = (held.count_ones(), document.weight);
                if held != 0 && best.as_ref().is_none_or(|(held_merit, ..)| merit > *held_merit) {
                    best = Some((merit, document.stream, event));
                }
            }
        }
        Ok(match best {
            _ if proven != every_term => MatchResult::NoMatch,
            Some((_, stream, event)) => MatchResult::Found(stream, Box::new(event)),
            None => MatchResult::TitleOnly,
        })
    }

    /// The documents of each chunk, with the best chunk and its best document first: most terms, then
    /// the fullest kind of part, the weightiest event, the current generation, and the earliest.
    fn chunks_best_first(&mut self, documents: &[Document]) -> Result<Vec<Vec<Document>>> {
        let mut chunks = Vec::new();
        for documents in documents.chunk_by(|a, b| a.chunk == b.chunk) {
            let mut documents = documents.to_vec();
            documents.sort_by_key(|document| Reverse((document.terms.count_ones(), document.weight)));
            let Document { stream, chunk, weight, terms, .. } = documents[0];
            let start = self.catalog.chunk(chunk)?.start;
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
            Entry::Vacant(place) => place.insert(self.catalog.stream(key)?),
        })
    }

    /// The events of some documents of one chunk, in source order.
    pub(super) fn events(&mut self, documents: &[Document]) -> Result<Vec<(Document, Event)>> {
        let (stream, chunk): (StreamKey, ChunkKey) = (documents[0].stream, documents[0].chunk);
        let catalog = self.catalog;
        let provider = self.provider;
        let chunk = catalog.chunk(chunk)?;
        let bytes = unpack(catalog, &chunk)?;
        let mut bookmark = catalog.bookmark_before(stream, chunk.start)?;
        let generation = &self.stream(stream)?.generation;

        let mut wanted: HashMap<usize, Document> =
            documents.iter().map(|document| (document.position, *document)).collect();
        let mut position = 0;
        let mut events = Vec::new();
        provider.decode(
            ByteRun::new(&generation.part, generation.number, chunk.start, &bytes),
            &mut bookmark,
            |event| {
                if event.searchable {
                    events.extend(wanted.remove(&position).map(|document| (document, event)));
                    position += 1;
                }
                if wanted.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            },
        );
        Ok(events)
    }
}

fn terms_where(query: &Query, wanted: impl Fn(usize) -> bool) -> Terms {
    (0..query.terms.len()).filter(|index| wanted(*index)).fold(0, |terms, index| terms | 1 << index)
}

/// One line of `text`, around the place where matches are densest.
pub(super) fn snippet(query: &Query, text: &str) -> String {
    let matches = query.highlights(text);
    let within_reach = |first: usize| {
        let end = matches[first].start + SNIPPET_BYTES - SNIPPET_BYTES_BEFORE;
        matches[first..].iter().take(query.terms.len()).take_while(|other| other.end <= end).count()
    };
    let focus =
        (0..matches.len()).rev().max_by_key(|first| within_reach(*first)).map_or(0, |first| matches[first].start);

    let start = text.floor_char_boundary(focus.saturating_sub(SNIPPET_BYTES_BEFORE));
    let start = if start == 0 { 0 } else { start + text[start..focus].find(char::is_whitespace).unwrap_or(0) };
    let end = text.ceil_char_boundary((start + SNIPPET_BYTES).min(text.len()));
    let line = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}{line}{}", if start > 0 { "…" } else { "" }, if text[end..].trim_start().is_empty() { "" } else { "…" })
}
