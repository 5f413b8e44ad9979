//! The tokens by which a text is found.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;

use super::Batch;
use super::folding::fold;
use super::words::{Word, Words};

/// Longer tokens are cut, in the index and in queries alike. A SHA-256 in hex fits.
const MAX_TOKEN_BYTES: usize = 64;

/// A word in folded form, and where its parts end.
#[derive(Debug, Default)]
pub(crate) struct Folded {
    pub(crate) text: String,
    pub(crate) parts: Vec<Range<usize>>,
}

impl Folded {
    pub(crate) fn set(&mut self, word: Word<'_>) {
        self.text.clear();
        self.parts.clear();
        for part in word.parts() {
            let start = self.text.len();
            fold(&word.text[part], &mut self.text);
            self.parts.extend((self.text.len() > start).then_some(start..self.text.len()));
        }
    }

    pub(crate) fn whole(&self) -> &str {
        cut(&self.text)
    }

    /// Each two neighbouring parts, joined. They make `is_not_set` rare although its parts are not.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = &str> {
        self.parts.windows(2).map(|pair| cut(&self.text[pair[0].start..pair[1].end]))
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.text.len() >= MAX_TOKEN_BYTES
    }
}

fn cut(token: &str) -> &str {
    &token[..token.floor_char_boundary(MAX_TOKEN_BYTES)]
}

/// Collects the tokens of one text after another. A word is taken apart only the first time it is met.
#[derive(Default)]
pub(crate) struct Tokenizer {
    hasher: RandomState,
    /// By hash.
    words: HashMap<u64, KnownWord>,
    /// The token numbers of all known words, run together.
    numbers: Vec<u32>,
    folded: Folded,
    batch: Batch,
}

struct KnownWord {
    numbers: Range<u32>,
    /// How many documents there were, with the last one that held it.
    last_seen: u32,
}

impl Tokenizer {
    pub(crate) fn add_document(&mut self, text: &str) {
        let document = self.batch.documents() + 1;
        Words::new(text).visit(|word| {
            let hash = hash_of(&self.hasher, &text.as_bytes()[word.start..], word.text.len());
            let Some(known) = self.words.get_mut(&hash) else { return self.add_new_word(hash, word, document) };
            if std::mem::replace(&mut known.last_seen, document) != document {
                self.batch.add(&self.numbers[known.numbers.start as usize..known.numbers.end as usize]);
            }
        });
        self.batch.end_document();
    }

    #[inline(never)]
    fn add_new_word(&mut self, hash: u64, word: Word<'_>, document: u32) {
        let start = self.numbers.len();
        for_each_token(word, &mut self.folded, |token| self.numbers.push(self.batch.number(token)));
        self.batch.add(&self.numbers[start..]);
        self.words.insert(hash, KnownWord { numbers: start as u32..self.numbers.len() as u32, last_seen: document });
    }

    /// The documents so far. The next one starts a new batch.
    pub(crate) fn take(&mut self) -> Batch {
        let usual = self.words.len().max(1 << 14);
        self.words.clear();
        self.words.shrink_to(usual);
        self.numbers.clear();
        self.batch.take()
    }
}

/// The hash of the first `length` bytes of `text`. Hashing a slice branches on its length, which the processor cannot
/// predict, so a short word is hashed as one number.
#[inline]
fn hash_of(hasher: &RandomState, text: &[u8], length: usize) -> u64 {
    match text.first_chunk() {
        Some(bytes) if length <= size_of::<u128>() => {
            hasher.hash_one(u128::from_le_bytes(*bytes) << (8 * (size_of::<u128>() - length)))
        }
        // At the end of a text, a short word gets a second hash and a second entry. That does no harm.
        _ => hasher.hash_one(&text[..length]),
    }
}

/// Each part of a word, each pair of parts, and a whole identifier.
fn for_each_token(word: Word<'_>, folded: &mut Folded, mut each: impl FnMut(&str)) {
    if word.is_folded() {
        return each(cut(word.text));
    }
    folded.set(word);
    folded.parts.iter().for_each(|part| each(cut(&folded.text[part.clone()])));
    folded.pairs().for_each(&mut each);
    if folded.parts.len() > 2 && !word.unspaced {
        each(folded.whole());
    }
}

/// The tokens of a short text, each with a space after it.
pub(crate) fn tokens_of(text: &str) -> String {
    let mut tokens = String::new();
    let mut folded = Folded::default();
    Words::new(text).for_each(|word| for_each_token(word, &mut folded, |token| tokens.extend([token, " "])));
    tokens
}

#[cfg(test)]
mod tests {
    use super::tokens_of;

    #[test]
    fn identifiers_are_found_by_part_pair_and_whole() {
        assert_eq!(tokens_of("parseHTTPHeader"), "parse http header parsehttp httpheader parsehttpheader ");
        assert_eq!(tokens_of("__get_value, get"), "get value getvalue get ");
    }

    #[test]
    fn case_and_accents_are_folded() {
        assert_eq!(tokens_of("Straße ΣΟΦΟΣ σοφός Cafe\u{301} Café ＡＢ"), "strasse σοφοσ σοφοσ cafe cafe ab ");
    }

    #[test]
    fn text_without_spaces_gives_characters_and_pairs() {
        assert_eq!(tokens_of("连接池leak了🛒"), "连 接 池 连接 接池 leak 了 🛒 了🛒 ");
    }

    #[test]
    fn colour_codes_and_base64_are_left_out() {
        let image = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg";
        let noise = "q8Zr3LmX0vTb7KcW2nYd+HsE5uGj9PaF1oIx4RkB6tNw/yCe8MhQ3zVl7DgS0fUp2JiA";
        assert_eq!(tokens_of(&format!("\x1b[1;31merror\x1b[0m {noise}{image} end")), "error end ");
        let path = "internationalization/configuration/ApplicationSettingsProvider/Implementation";
        assert!(tokens_of(path).contains("settingsprovider"));
    }
}
