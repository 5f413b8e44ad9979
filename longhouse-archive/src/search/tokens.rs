//! The tokens by which a text is found.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashSet;
use foldhash::fast::RandomState;

use super::words::{Word, Words, fold};

/// Longer tokens are cut, in the index and in queries alike. A SHA-256 in hex fits.
const MAX_TOKEN_BYTES: usize = 64;

/// A word in folded form, and where its parts end.
#[derive(Debug, Default)]
pub(super) struct Folded {
    pub(super) text: String,
    pub(super) parts: Vec<Range<usize>>,
}

impl Folded {
    pub(super) fn set(&mut self, word: Word<'_>) {
        self.text.clear();
        self.parts.clear();
        for part in word.parts() {
            let start = self.text.len();
            fold(&word.text[part], &mut self.text);
            self.parts.extend((self.text.len() > start).then_some(start..self.text.len()));
        }
    }

    pub(super) fn whole(&self) -> &str {
        cut(&self.text)
    }

    /// Each two neighbouring parts, joined. They make `is_not_set` rare although its parts are not.
    pub(super) fn pairs(&self) -> impl Iterator<Item = &str> {
        self.parts.windows(2).map(|pair| cut(&self.text[pair[0].start..pair[1].end]))
    }

    pub(super) fn is_cut(&self) -> bool {
        self.text.len() >= MAX_TOKEN_BYTES
    }
}

fn cut(token: &str) -> &str {
    &token[..token.floor_char_boundary(MAX_TOKEN_BYTES)]
}

#[derive(Default)]
pub(crate) struct Tokenizer {
    hasher: RandomState,
    seen: HashSet<u64>,
    folded: Folded,
}

impl Tokenizer {
    /// Appends each part of each word, each pair of parts and each whole identifier, with spaces between.
    pub(crate) fn write_tokens(&mut self, text: &str, out: &mut String) {
        // Clearing costs the set's capacity, which one huge text must not leave high for all later ones.
        self.seen.clear();
        self.seen.shrink_to(4096);
        let mut write = |token: &str| {
            out.push_str(token);
            out.push(' ');
        };
        for word in Words::new(text).filter(|word| self.seen.insert(self.hasher.hash_one(word.text))) {
            if word.text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
                write(cut(word.text));
                continue;
            }
            let folded = &mut self.folded;
            folded.set(word);
            folded.parts.iter().for_each(|part| write(cut(&folded.text[part.clone()])));
            folded.pairs().for_each(&mut write);
            if folded.parts.len() > 2 && !word.unspaced {
                write(folded.whole());
            }
        }
    }
}

pub(crate) fn tokens_of(text: &str) -> String {
    let mut tokens = String::new();
    Tokenizer::default().write_tokens(text, &mut tokens);
    tokens
}

#[cfg(test)]
mod tests {
    use super::tokens_of;

    #[test]
    fn identifiers_are_found_by_part_pair_and_whole() {
        assert_eq!(tokens_of("parseHTTPHeader"), "parse http header parsehttp httpheader parsehttpheader ");
        assert_eq!(tokens_of("__get_value, get get"), "get value getvalue get ");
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
