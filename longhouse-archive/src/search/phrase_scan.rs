//! Rules chunks out for a phrase of common words, by their bytes alone.
//!
//! The index knows nothing of the order of words, so such a phrase leaves much of the archive to be checked. Scanning
//! a chunk's JSON costs a fifth of decoding it and matching its events. The scan misses a phrase that stands together
//! only once it is rendered, as across two blocks of a message, so it is used only where an exact check would be slow.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use foldhash::HashMap;
use regex::bytes::{Regex, RegexBuilder};

use super::Searcher;
use super::query::{Query, Term, Terms};
use super::rank::Document;
use crate::error::Result;
use crate::evidence::FetchedChunk;
use crate::parallel;
use crate::store::{ChunkKey, StreamKey};
use crate::tokens::fold;

/// Up to this many chunks are decoded and checked exactly.
const MAX_EXACT_CHUNKS: usize = 48;
/// The most chunks that are fetched and scanned at once.
const MAX_BATCH: usize = 64;

/// What can stand between two words in JSON, even JSON within JSON: a colour code, an escape, or no letter.
const BETWEEN: &str = r"(?:\\+u001b\[[0-9;]*[a-z]|\\+u[0-9a-f]{4}|\\+[bfnrt]|[^a-z0-9])*";

/// What a chunk cannot hold.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RuledOut {
    pub(super) terms: Terms,
    /// All of the query's terms, side by side as they were typed.
    pub(super) whole_run: bool,
}

#[derive(Default)]
pub(super) struct PhraseScan {
    /// Each costly phrase's bit among the terms, and its pattern.
    phrases: Vec<(Terms, Regex)>,
    whole_run: Option<Regex>,
    /// The chunks that may be asked about, with those of the likeliest sessions first.
    chunks: Vec<(StreamKey, ChunkKey)>,
    places: HashMap<ChunkKey, usize>,
    known: RefCell<HashMap<ChunkKey, RuledOut>>,
    /// How many chunks in a row it has ruled out. The more, the further it scans ahead.
    misses: Cell<usize>,
}

impl PhraseScan {
    /// `documents` are those of all the sessions that may match, chunk by chunk, and the likeliest first.
    pub(super) fn new<'a>(query: &Query, documents: impl Iterator<Item = &'a [Document]>) -> Self {
        let phrases = query.terms_where(|term| !term.exact);
        let is_run = query.typed.len() > 1;
        if phrases == 0 && !is_run {
            return Self::default();
        }
        // Each chunk with the phrases that it may hold, and whether one event has every term.
        let mut candidates = Vec::new();
        for documents in documents.flat_map(|documents| documents.chunk_by(|a, b| a.chunk == b.chunk)) {
            let terms = documents.iter().fold(0, |terms, document| terms | document.terms) & phrases;
            let may_hold_run = is_run && documents.iter().any(|document| query.is_whole(document.terms));
            if terms != 0 || may_hold_run {
                candidates.push((documents[0], terms, may_hold_run));
            }
        }

        let mut scan = Self::default();
        for (index, term) in query.terms.iter().enumerate() {
            if candidates.iter().filter(|(_, terms, _)| terms >> index & 1 == 1).count() > MAX_EXACT_CHUNKS {
                scan.phrases.extend(pattern([term]).map(|pattern| (1 << index, pattern)));
            }
        }
        if candidates.iter().filter(|(.., may_hold_run)| *may_hold_run).count() > MAX_EXACT_CHUNKS {
            scan.whole_run = pattern(query.typed.iter().map(|index| &query.terms[*index]));
        }
        if !scan.phrases.is_empty() || scan.whole_run.is_some() {
            scan.chunks = candidates.iter().map(|(document, ..)| (document.stream, document.chunk)).collect();
            scan.places = scan.chunks.iter().map(|(_, chunk)| *chunk).zip(0..).collect();
        }
        scan
    }

    pub(super) fn looks_for_whole_run(&self) -> bool {
        self.whole_run.is_some()
    }

    pub(super) fn ruled_out(&self, searcher: Searcher<'_>, chunk: ChunkKey) -> Result<RuledOut> {
        let Some(&place) = self.places.get(&chunk) else { return Ok(RuledOut::default()) };
        if !self.known.borrow().contains_key(&chunk) {
            self.scan(searcher, place..self.chunks.len())?;
        }
        let ruled_out = self.known.borrow()[&chunk];
        let is_miss = ruled_out.terms != 0 || ruled_out.whole_run;
        self.misses.set(if is_miss { self.misses.get() + 1 } else { 0 });
        Ok(ruled_out)
    }

    /// Scans the first chunks among these that are not known yet.
    fn scan(&self, searcher: Searcher<'_>, places: Range<usize>) -> Result<()> {
        searcher.archive.cancellation.check()?;
        let catalog = &searcher.archive.catalog;
        let mut known = self.known.borrow_mut();
        let unknown = self.chunks[places].iter().filter(|(_, chunk)| !known.contains_key(chunk));
        let mut batch = Vec::new();
        for &(stream, chunk) in unknown.take(self.misses.get().clamp(1, MAX_BATCH)) {
            let stream = catalog.stream(stream)?;
            let provider = searcher.archive.registry.get(&catalog.session_ref(stream.session)?.provider);
            let is_text = provider.is_some_and(|provider| provider.holds_plain_text(&stream.generation.part));
            batch.push((chunk, is_text.then(|| FetchedChunk::new(catalog, &catalog.chunk(chunk)?)).transpose()?));
        }
        let (phrases, whole_run) = (&self.phrases, &self.whole_run);
        let scanned = parallel::map(&batch, |(_, fetched)| -> Result<RuledOut> {
            let Some(fetched) = fetched else { return Ok(RuledOut::default()) };
            let text = folded(fetched.frame()?);
            let lacking = phrases.iter().filter(|(_, pattern)| !pattern.is_match(&text));
            let terms = lacking.fold(0, |terms, (term, _)| terms | term);
            Ok(RuledOut { terms, whole_run: whole_run.as_ref().is_some_and(|pattern| !pattern.is_match(&text)) })
        });
        for ((chunk, _), ruled_out) in batch.iter().zip(scanned) {
            known.insert(*chunk, ruled_out?);
        }
        Ok(())
    }
}

/// Finds these terms one after another in [`folded`] bytes. `None` unless they are all in ASCII.
fn pattern<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Option<Regex> {
    let mut words = Vec::new();
    for term in terms {
        let (parts, is_open_ended) = term.spelling().filter(|(parts, _)| parts.iter().all(|part| part.is_ascii()))?;
        words.push(parts.join(BETWEEN) + if is_open_ended { "[a-z0-9]*" } else { "" });
    }
    RegexBuilder::new(&words.join(BETWEEN)).unicode(false).build().ok()
}

/// The bytes in lower case, and with Latin letters as they are typed.
fn folded(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.make_ascii_lowercase();
    // These begin the letters of Latin-1 and Latin Extended, and those with a dot or a hook.
    let begins_letter = |byte: &u8| matches!(byte, 0xC3..=0xCD | 0xE1);
    let has_letter = |block: &[u8]| block.iter().fold(false, |found, byte| found | begins_letter(byte));
    if !bytes.chunks(256).any(has_letter) {
        return bytes;
    }
    let mut plain = Vec::with_capacity(bytes.len());
    let mut letter = String::new();
    for block in bytes.chunk_by(|_, next| !begins_letter(next)) {
        let first = block[..block.len().min(3)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        let length = first.filter(|_| begins_letter(&block[0])).map_or(0, char::len_utf8);
        letter.clear();
        fold(str::from_utf8(&block[..length]).unwrap_or_default(), &mut letter);
        plain.extend_from_slice(letter.as_bytes());
        plain.extend_from_slice(&block[length..]);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_seen_through_json_case_accents_and_colours() {
        let query = Query::new("\"de la reponse\" is_not*");
        let holds = |term: usize, text: &str| {
            let once = serde_json::to_string(text).unwrap();
            let twice = serde_json::to_string(&once).unwrap();
            let pattern = pattern([&query.terms[term]]).unwrap();
            [once, twice].map(|json| pattern.is_match(&folded(json.into_bytes())))
        };
        for text in ["De la RÉPONSE", "de\n\tla \"re\u{301}ponse", "de \x1b[1;31mla\x1b[0m → reponse", "deLaReponse"]
        {
            assert_eq!(holds(0, text), [true; 2], "{text}");
        }
        assert_eq!(holds(0, "de la belle reponse"), [false; 2]);
        assert_eq!([holds(1, "isNothing"), holds(1, "is so not")], [[true; 2], [false; 2]]);
    }
}
