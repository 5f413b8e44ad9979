//! What a person typed, as terms that can be looked up and then checked against a text.

use std::ops::Range;

use super::commit_hash;
use crate::tokens::{Folded, TokenQuery, Words, fold};

/// Words past this many are ignored.
const MAX_WORDS: usize = 64;

/// A search. Any text is a valid one.
///
/// Each word must occur in the session. `"Quotes"` make a phrase, and so does punctuation inside
/// a word, as in `src/main.rs`. A final `*` matches any ending. A commit hash matches its longer and
/// shorter forms.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) terms: Vec<Term>,
}

impl Query {
    /// Reads a query. An open quote is closed at the end.
    pub fn new(text: &str) -> Self {
        let stretches = text.split(['"', '“', '”']).enumerate();
        let texts = stretches.flat_map(|(index, text)| match index % 2 {
            0 => text.split_whitespace().collect(),
            _ => vec![text.trim()],
        });
        let mut terms: Vec<Term> = Vec::new();
        let mut budget = MAX_WORDS;
        for term in texts.filter_map(Term::new) {
            let Some(left) = budget.checked_sub(term.needs.words.len()) else { break };
            budget = left;
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
        Self { terms }
    }

    /// The byte ranges of `text` that match a term, in order and not overlapping.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let parts = WordParts::of(text);
        let mut found: Vec<_> = self.terms.iter().flat_map(|term| term.find(&parts)).collect();
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, held| {
            let overlaps = next.start <= held.end;
            if overlaps {
                held.end = held.end.max(next.end);
            }
            overlaps
        });
        found
    }
}

/// A word or a phrase.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    pub(super) needs: TokenQuery,
    /// Whether holding the tokens proves a match. Otherwise the text has to be checked.
    pub(super) exact: bool,
    /// Its words, folded and run together.
    letters: String,
    /// Where in `letters` a new word begins.
    breaks: Vec<usize>,
    open_ended: bool,
    /// Whether it may be a commit hash, and so also matches other lengths of itself.
    may_be_hash: bool,
}

impl Term {
    fn new(text: &str) -> Option<Self> {
        let open_ended = text.ends_with('*');
        let mut term = Self {
            needs: TokenQuery { words: Vec::new() },
            exact: true,
            letters: String::new(),
            breaks: Vec::new(),
            open_ended,
            may_be_hash: commit_hash::has_form(text),
        };
        let mut folded = Folded::default();
        for word in Words::new(text).take(MAX_WORDS) {
            folded.set(word);
            if folded.text.is_empty() {
                continue;
            }
            let mut spellings = Vec::new();
            if folded.parts.len() <= 2 || !word.unspaced {
                spellings.push(vec![folded.whole().to_owned()]);
            }
            if folded.parts.len() > 2 {
                spellings.push(folded.pairs().take(MAX_WORDS).map(str::to_owned).collect());
            }
            term.exact &= folded.parts.len() <= 2 && !folded.is_cut() && term.letters.is_empty();
            term.needs.words.push(spellings);
            term.breaks.push(term.letters.len());
            term.letters += &folded.text;
        }
        let last_tokens = term.needs.words.last_mut()?.iter_mut().filter_map(|tokens| tokens.last_mut());
        last_tokens.filter(|_| open_ended).for_each(|token| token.push('*'));
        if term.may_be_hash {
            term.exact = false;
            term.needs.words[0].extend(commit_hash::other_lengths(&term.letters).map(|token| vec![token]));
        }
        Some(term)
    }

    /// Where the term occurs in a text.
    pub(super) fn find<'a>(&'a self, text: &'a WordParts) -> impl Iterator<Item = Range<usize>> + 'a {
        (0..text.parts.len()).filter_map(|first| {
            let from = text.parts[first].folded.start;
            let end = from + self.letters.len();
            if self.may_be_hash
                && commit_hash::are_alike(&self.letters, &text.letters[text.parts[first].folded.clone()])
            {
                return Some(text.parts[first].original.clone());
            }
            if !text.letters[from..].starts_with(&self.letters) {
                return None;
            }
            let covered = text.parts[first..].iter().take_while(|part| part.folded.start < end);
            let mut new_words = covered.clone().skip(1).filter(|part| part.starts_word);
            let spaced_alike = new_words.all(|part| self.breaks.contains(&(part.folded.start - from)));
            let last = covered.last().filter(|last| spaced_alike && (self.open_ended || last.folded.end == end))?;
            Some(text.parts[first].original.start..last.original.end)
        })
    }
}

/// A text, cut into the parts of its words.
pub(super) struct WordParts {
    letters: String,
    parts: Vec<WordPart>,
}

struct WordPart {
    original: Range<usize>,
    folded: Range<usize>,
    starts_word: bool,
}

impl WordParts {
    pub(super) fn of(text: &str) -> Self {
        let mut letters = String::with_capacity(text.len());
        let mut parts = Vec::new();
        for word in Words::new(text) {
            for (index, part) in word.parts().enumerate() {
                let start = letters.len();
                let original = word.start + part.start..word.start + part.end;
                fold(&word.text[part], &mut letters);
                parts.push(WordPart { original, folded: start..letters.len(), starts_word: index == 0 });
            }
        }
        Self { letters, parts }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn found<'a>(query: &str, text: &'a str) -> Vec<&'a str> {
        Query::new(query).highlights(text).into_iter().map(|range| &text[range]).collect()
    }

    #[test]
    fn a_word_matches_whole_parts_only() {
        assert_eq!(found("pool", "Pool poolSize spool pools db_pool"), ["Pool", "pool", "pool"]);
        assert_eq!(found("pool*", "spool pools"), ["pools"]);
        assert_eq!(found("notable", "no table, NoTable"), ["NoTable"]);
    }

    #[test]
    fn a_phrase_needs_its_words_in_order() {
        assert_eq!(found("\"pool leak", "leak pool, the pool\n  leak, pool_leak"), ["pool\n  leak", "pool_leak"]);
        assert_eq!(found("main.rs", "main rust src/main.rs"), ["main.rs"]);
        assert_eq!(found("连接池", "连接的池 修复连接池泄漏"), ["连接池"]);
    }

    #[test]
    fn a_commit_hash_matches_its_other_lengths_and_a_number_does_not() {
        assert_eq!(found("4be71c09", "4be71c 4be71c0 4be71c1 4be71c09aa 4be71c09x"), ["4be71c0", "4be71c09aa"]);
        assert_eq!(found("1234567", "12345678 1234567 1234567a"), ["1234567", "1234567a"]);
        assert_eq!(found("effaced", "effacedd"), [""; 0]);
    }

    #[test]
    fn a_word_is_found_as_people_type_it() {
        for (typed, written) in [
            ("lodz", "Łódź"),
            ("kobenhavn", "København"),
            ("dakovo", "Đakovo"),
            ("محمد", "مُحَمَّد"),
            ("שלום", "שָׁלוֹם"),
            ("パスワード", "ﾊﾟｽﾜｰﾄﾞ"),
            ("한글", "\u{1112}\u{1161}\u{11ab}\u{1100}\u{1173}\u{11af}"),
            ("greenhouse", "green\u{ad}house"),
            ("greenhouse", "green\u{200b}house"),
        ] {
            assert_eq!(found(typed, written), [written]);
            assert_eq!(crate::tokens::tokens_of(typed), crate::tokens::tokens_of(written));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_a_query_and_finds_itself(text in "(\\PC|[ _\"*aB1\u{301}\x1b\\[]){0,40}") {
            let query = Query::new(&text);
            let plain = text.replace(['"', '“', '”'], " ");
            let ranges = query.highlights(&plain);
            prop_assert!(ranges.iter().all(|range| plain.get(range.clone()).is_some()));
            prop_assert!(query.terms.is_empty() || text.contains('\x1b') || !ranges.is_empty());
        }
    }
}
