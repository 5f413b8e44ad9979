//! Rules chunks out for a phrase of common words, by their bytes alone.
//!
//! The index knows nothing of the order of words, so such a phrase leaves much of the archive to be checked. Scanning
//! a chunk's JSON costs a fifth of decoding it and matching its events. The scan misses a phrase that stands together
//! only once it is rendered, as across two blocks of a message, so it is used only where an exact check would be slow.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use foldhash::HashMap;
use regex::bytes::Regex;

use super::Searcher;
use super::query::{Query, Term, Terms};
use super::rank::Document;
use crate::error::Result;
use crate::evidence::FetchedChunk;
use crate::parallel;
use crate::store::{ChunkKey, StreamKey};
use crate::tokens::folded_json;

/// Up to this many chunks are decoded and checked exactly.
const MAX_EXACT_CHUNKS: usize = 48;
/// The most chunks that are fetched and scanned at once.
const MAX_BATCH: usize = 64;

/// What can stand between two words in JSON, even JSON within JSON: a colour code, an escape, or no letter.
const BETWEEN: &str = r"(?-u:\\+u001b\[[0-9;]*[a-z]|\\+u[0-9a-f]{4}|\\+[bfnrt]|[^a-z0-9])*";

#[derive(Default)]
pub(super) struct PhraseScan {
    /// Each costly phrase's bit among the terms, and its pattern.
    phrases: Vec<(Terms, Regex)>,
    /// The chunks that may be asked about, with those of the likeliest sessions first.
    chunks: Vec<(StreamKey, ChunkKey)>,
    places: HashMap<ChunkKey, usize>,
    /// The phrases that each scanned chunk lacks.
    known: RefCell<HashMap<ChunkKey, Terms>>,
    /// How many chunks in a row it has ruled out. The more, the further it scans ahead.
    misses: Cell<usize>,
}

impl PhraseScan {
    /// `documents` are those of all the sessions that may match, chunk by chunk, and the likeliest first.
    pub(super) fn new<'a>(query: &Query, documents: impl Iterator<Item = &'a [Document]>) -> Self {
        let phrases = query.terms_where(|term| !term.exact);
        if phrases == 0 {
            return Self::default();
        }
        let with_phrases = |documents: &[Document]| {
            let terms = documents.iter().fold(0, |terms, document| terms | document.terms) & phrases;
            (terms != 0).then(|| (documents[0], terms))
        };
        let chunks = documents.flat_map(|documents| documents.chunk_by(|a, b| a.chunk == b.chunk));
        let candidates: Vec<(Document, Terms)> = chunks.filter_map(with_phrases).collect();

        let mut scan = Self::default();
        for (index, term) in query.terms.iter().enumerate() {
            if candidates.iter().filter(|(_, terms)| terms >> index & 1 == 1).count() > MAX_EXACT_CHUNKS {
                scan.phrases.extend(pattern(term).map(|pattern| (1 << index, pattern)));
            }
        }
        if !scan.phrases.is_empty() {
            scan.chunks = candidates.iter().map(|(document, _)| (document.stream, document.chunk)).collect();
            scan.places = scan.chunks.iter().map(|(_, chunk)| *chunk).zip(0..).collect();
        }
        scan
    }

    /// The terms that a chunk cannot hold.
    pub(super) fn ruled_out(&self, searcher: Searcher<'_>, chunk: ChunkKey) -> Result<Terms> {
        let Some(&place) = self.places.get(&chunk) else { return Ok(0) };
        if !self.known.borrow().contains_key(&chunk) {
            self.scan(searcher, place..self.chunks.len())?;
        }
        let ruled_out = self.known.borrow()[&chunk];
        self.misses.set(if ruled_out == 0 { 0 } else { self.misses.get() + 1 });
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
        let phrases = &self.phrases;
        let scanned = parallel::map(&batch, |(_, fetched)| -> Result<Terms> {
            let Some(fetched) = fetched else { return Ok(0) };
            let text = folded_json(fetched.frame()?);
            let lacking = phrases.iter().filter(|(_, pattern)| !pattern.is_match(&text));
            Ok(lacking.fold(0, |terms, (term, _)| terms | term))
        });
        for ((chunk, _), ruled_out) in batch.iter().zip(scanned) {
            known.insert(*chunk, ruled_out?);
        }
        Ok(())
    }
}

/// Finds a term in [folded](folded_json) bytes.
fn pattern(term: &Term) -> Option<Regex> {
    // It has to begin with plain letters, which are found many times faster than any other pattern.
    let parts: Vec<String> = term.spelling()?.iter().map(|part| regex::escape(part)).collect();
    Regex::new(&parts.join(BETWEEN)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As Python writes JSON, with only ASCII.
    fn with_escapes(json: &str) -> String {
        let unit = |unit: u16| if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04X}") };
        json.encode_utf16().map(unit).collect()
    }

    /// In JSON, and in JSON within JSON, each with and without escapes.
    fn is_seen(phrase: &str, text: &str) -> [bool; 4] {
        let pattern = pattern(&Query::new(&format!("\"{phrase}\"")).terms[0]).unwrap();
        let once = serde_json::to_string(text).unwrap();
        let twice = |json: &str| serde_json::to_string(json).unwrap();
        [twice(&once), twice(&with_escapes(&once)), with_escapes(&once), once]
            .map(|json| pattern.is_match(&folded_json(json.into_bytes())))
    }

    #[test]
    fn the_scan_sees_a_phrase_wherever_a_match_does() {
        for (phrase, text) in [
            ("de la reponse", "De la RÉPONSE"),
            ("de la reponse", "de\n\tla \"re\u{301}ponse"),
            ("de la reponse", "de \x1b[1;31mla\x1b[0m → reponse"),
            ("de la reponse", "deLaReponse"),
            ("open the file", "ｏｐｅｎ the ﬁle"),
            ("open the file", "open™ 𝐭𝐡𝐞 fi\u{200b}l\u{ad}e"),
            ("the filename", "the file_name"),
            ("x2 strasse lodz tieng", "x² Straße, Łódź; Tiếng"),
            ("и в этом", "И в ЭТОМ"),
            ("的 连接池", "的连接池"),
            ("it is_not*", "it isNothing"),
        ] {
            assert!(!Query::new(&format!("\"{phrase}\"")).highlights(text).is_empty(), "{text}");
            assert_eq!(is_seen(phrase, text), [true; 4], "{text}");
        }
        assert_eq!(is_seen("de la reponse", "de la belle réponse"), [false; 4]);
    }
}
