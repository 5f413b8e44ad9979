//! What counts as a word, and as a part of one. The index and queries share these rules.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

use super::folding::is_invisible;

const ESCAPE: u8 = 0x1b;
/// Base64 is recognised from this length. Keys and hashes are shorter, or have one case only.
const MIN_BASE64_BYTES: usize = 60;
/// A word this long is worth a look for base64, whose words average 32 characters.
const SUSPICIOUS_BYTES: usize = 12;

/// An identifier, a word of prose, or a stretch of a script that has no spaces.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Word<'a> {
    pub(crate) start: usize,
    pub(crate) text: &'a str,
    pub(crate) unspaced: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Separator,
    Spaced,
    Unspaced,
    /// Belongs to the character before it.
    Mark,
}

fn class(character: char) -> Class {
    match u32::from(character) {
        _ if character == '_' => Class::Spaced,
        // Dashes, quotes, arrows and box drawing fill tool output, and need no look at Unicode's tables.
        0x2010..=0x2027 | 0x2190..=0x245F | 0x2500..=0x25FF => Class::Separator,
        _ if is_mark(character) => Class::Mark,
        // Symbols and emoji.
        0x2600..=0x27BF | 0x1F300..=0x1FAFF => Class::Unspaced,
        _ if !character.is_alphanumeric() => Class::Separator,
        // Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3005..=0x9FFF | 0xAC00..=0xD7AF => Class::Unspaced,
        0x1100..=0x115F | 0xF900..=0xFAFF | 0xFF66..=0xFFDC | 0x20000..=0x3FFFF => Class::Unspaced,
        _ => Class::Spaced,
    }
}

pub(super) fn is_separator(character: char) -> bool {
    class(character) == Class::Separator
}

/// Whether a character belongs to the one before it.
fn is_mark(character: char) -> bool {
    // Half-width kana's voicing marks, and the vowels and finals of decomposed Hangul.
    is_combining_mark(character)
        || is_invisible(character)
        || matches!(character, '\u{ff9e}' | '\u{ff9f}' | '\u{1160}'..='\u{11ff}')
}

const IN_ASCII_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

const IS_ASCII_SEPARATOR: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = !IN_ASCII_WORD[byte as usize] && byte != ESCAPE;
        byte += 1;
    }
    table
};

const BLOCK_BYTES: usize = u64::BITS as usize;

/// A bit for each byte that is `wanted`, with the first byte's lowest. The compiler does it with vector instructions.
#[inline]
fn bits_of(block: &[u8; BLOCK_BYTES], wanted: impl Fn(u8) -> bool) -> u64 {
    /// Multiplying by it gathers the low bits of eight bytes in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; BLOCK_BYTES];
    for (flag, byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(wanted(*byte));
    }
    let bytes: [u8; 8] =
        std::array::from_fn(|index| (u64::from_le_bytes(flags.as_chunks().0[index]).wrapping_mul(GATHER) >> 56) as u8);
    u64::from_le_bytes(bytes)
}

/// The words of a text, without its terminal colour codes and base64.
pub(crate) struct Words<'a> {
    text: &'a str,
    at: usize,
    /// Text before this is known not to be base64.
    cleared: usize,
}

impl<'a> Words<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, at: 0, cleared: 0 }
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().position(|byte| !wanted(*byte)).unwrap_or(rest.len());
    }

    fn peek(&self) -> Option<char> {
        self.text[self.at..].chars().next()
    }

    fn skip_escape(&mut self) {
        self.at += 1;
        if self.peek() == Some('[') {
            self.at += 1;
            self.skip_while(|byte| matches!(byte, b'0'..=b'?'));
            self.at += usize::from(self.peek().is_some_and(|last| last.is_ascii_alphabetic()));
        }
    }

    fn finish_word(&mut self, kind: Class) {
        loop {
            if kind == Class::Spaced {
                self.skip_while(|byte| IN_ASCII_WORD[usize::from(byte)]);
            }
            match self.peek() {
                Some(next) if !next.is_ascii() && [kind, Class::Mark].contains(&class(next)) => {
                    self.at += next.len_utf8()
                }
                _ => return,
            }
        }
    }

    /// Moves past the base64 that begins at `start`, if that is what it is.
    fn skip_base64(&mut self, start: usize) -> bool {
        let rest = &self.text.as_bytes()[start..];
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/')).count();
        self.cleared = start + length;
        let found = length >= MIN_BASE64_BYTES && looks_random(&rest[..length]);
        if found {
            self.at = self.cleared;
        }
        found
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    #[inline]
    fn next(&mut self) -> Option<Word<'a>> {
        self.skip_while(|byte| IS_ASCII_SEPARATOR[usize::from(byte)]);
        let start = self.at;
        self.skip_while(|byte| IN_ASCII_WORD[usize::from(byte)]);
        // Nearly all words are short and plain.
        if (1..SUSPICIOUS_BYTES).contains(&(self.at - start))
            && self.text.as_bytes().get(self.at).is_none_or(u8::is_ascii)
        {
            return Some(Word { start, text: &self.text[start..self.at], unspaced: false });
        }
        self.at = start;
        self.any_word()
    }
}

impl<'a> Words<'a> {
    /// Passes on the same words as the iterator, several times as fast: in plain ASCII it finds the ends of words
    /// for a block of bytes at once.
    #[inline]
    pub(crate) fn visit(mut self, mut each: impl FnMut(Word<'a>)) {
        loop {
            let block = self.text.as_bytes()[self.at..].first_chunk();
            if block.is_some_and(|block| self.visit_block(block, &mut each)) {
                continue;
            }
            let Some(word) = self.next() else { return };
            each(word);
        }
    }

    /// Goes through the words of the block that begins here, up to one that may go on past its plain ASCII. Returns
    /// whether that was a step forward.
    #[inline]
    fn visit_block(&mut self, block: &[u8; BLOCK_BYTES], each: &mut impl FnMut(Word<'a>)) -> bool {
        let in_word = bits_of(block, |byte| byte.is_ascii_alphanumeric() | (byte == b'_'));
        let plain = bits_of(block, |byte| !byte.is_ascii() | (byte == ESCAPE)).trailing_zeros() as usize;
        let (mut starts, mut ends) = (in_word & !(in_word << 1), !in_word & (in_word << 1));
        let base = self.at;
        while (ends.trailing_zeros() as usize) < plain {
            let (start, end) = (base + starts.trailing_zeros() as usize, base + ends.trailing_zeros() as usize);
            if end - start >= SUSPICIOUS_BYTES && start >= self.cleared && self.skip_base64(start) {
                return true;
            }
            each(Word { start, text: &self.text[start..end], unspaced: false });
            starts &= starts - 1;
            ends &= ends - 1;
        }
        self.at = base + plain.min(starts.trailing_zeros() as usize);
        self.at > base
    }

    fn any_word(&mut self) -> Option<Word<'a>> {
        loop {
            self.skip_while(|byte| IS_ASCII_SEPARATOR[usize::from(byte)]);
            let start = self.at;
            let first = self.peek()?;
            let kind = match first {
                '\x1b' => {
                    self.skip_escape();
                    continue;
                }
                _ if first.is_ascii() => Class::Spaced,
                _ => class(first),
            };
            self.at += first.len_utf8();
            if matches!(kind, Class::Separator | Class::Mark) {
                continue;
            }
            self.finish_word(kind);
            if !(self.at - start >= SUSPICIOUS_BYTES && start >= self.cleared && self.skip_base64(start)) {
                return Some(Word { start, text: &self.text[start..self.at], unspaced: kind == Class::Unspaced });
            }
        }
    }
}

/// Random base64 changes between upper case, lower case and digits at two steps in three; names do far less.
fn looks_random(run: &[u8]) -> bool {
    let sample = &run[..run.len().min(512)];
    let kind = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let changes = sample.windows(2).filter(|pair| kind(pair[0]) != kind(pair[1])).count();
    let mixed_case = sample.iter().any(u8::is_ascii_uppercase) && sample.iter().any(u8::is_ascii_lowercase);
    mixed_case && changes * 100 > sample.len() * 47
}

impl Word<'_> {
    /// Whether it is plainly one part, and in folded form. Most words are.
    #[inline]
    pub(crate) fn is_folded(&self) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    }

    /// Its parts, as ranges of its text: `parseHTTPHeader_v2` has `parse`, `HTTP`, `Header` and `v2`.
    /// In a script without spaces each character is a part.
    pub(crate) fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        let mut rest = self.text.char_indices().peekable();
        std::iter::from_fn(move || {
            let (start, mut previous) = rest.find(|(_, character)| *character != '_')?;
            while let Some((_, next)) = rest.next_if(|(at, next)| !self.splits(previous, *next, *at)) {
                previous = next;
            }
            Some(start..rest.peek().map_or(self.text.len(), |(at, _)| *at))
        })
    }

    fn splits(&self, previous: char, next: char, at: usize) -> bool {
        if self.unspaced {
            return !is_mark(next);
        }
        let starts_a_word = || self.text[at..].chars().nth(1).is_some_and(char::is_lowercase);
        next == '_' || next.is_uppercase() && (!previous.is_uppercase() || starts_a_word())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_ranges_that_skip_the_tables_hold_only_separators() {
        let skipped = ('\u{2010}'..='\u{2027}').chain('\u{2190}'..='\u{245f}').chain('\u{2500}'..='\u{25ff}');
        assert_eq!(skipped.filter(|character| character.is_alphanumeric() || is_mark(*character)).count(), 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn visiting_gives_what_iterating_does(
            text in "([a-z_]{1,14}|[ ./+]{1,3}|[a-zA-Z0-9+/]{50,80}|\x1b\\[1;31m|\x1b|[é\u{301}连→]){0,60}"
        ) {
            let mut visited = Vec::new();
            Words::new(&text).visit(|word| visited.push((word.start, word.text, word.unspaced)));
            let iterated: Vec<_> = Words::new(&text).map(|word| (word.start, word.text, word.unspaced)).collect();
            prop_assert_eq!(visited, iterated);
        }
    }
}
