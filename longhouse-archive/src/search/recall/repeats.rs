//! Keeps the passages of one answer from repeating each other.

use foldhash::HashSet;

use super::weights::WINDOW_BYTES;
use crate::tokens::Words;

/// A text is a repeat if this share of its runs of three words has been shown.
const REPEATED_SHARE: f64 = 0.8;

/// The texts that earlier passages hold.
#[derive(Default)]
pub(super) struct ShownTexts {
    whole: HashSet<blake3::Hash>,
    triples: HashSet<String>,
}

impl ShownTexts {
    /// Whether the text has been shown, or one that reads much the same around its `focus`.
    pub(super) fn has(&self, text: &str, focus: usize) -> bool {
        let triples = triples_around(text, focus);
        let repeated = triples.intersection(&self.triples).count();
        self.whole.contains(&digest(text)) || repeated > 0 && repeated as f64 >= REPEATED_SHARE * triples.len() as f64
    }

    pub(super) fn add(&mut self, text: &str, focus: usize) {
        self.whole.insert(digest(text));
        self.triples.extend(triples_around(text, focus));
    }
}

fn digest(text: &str) -> blake3::Hash {
    blake3::hash(text.trim().as_bytes())
}

fn triples_around(text: &str, focus: usize) -> HashSet<String> {
    let start = text.floor_char_boundary(focus.saturating_sub(WINDOW_BYTES / 4));
    let end = text.floor_char_boundary(focus + WINDOW_BYTES);
    let words: Vec<_> = Words::new(&text[start..end]).map(|word| word.text).collect();
    words.windows(3).map(|triple| triple.join(" ")).collect()
}
