//! What a person typed, as terms that can be looked up and then checked against a text.

use std::ops::Range;

use foldhash::HashMap;
use longhouse_core::{Event, EventKind};

use super::commit_hash;
use super::field::{EventClass, Field};
use crate::tokens::{Folded, TokenQuery, Words, fold};

/// Words past this many are ignored.
pub(super) const MAX_WORDS: usize = 64;

/// A set of a query's terms, by position.
pub(super) type Terms = u64;

/// A search. Any text is a valid one.
///
/// Each word must occur in the session. `"Quotes"` make a phrase, and so does punctuation inside
/// a word, as in `src/main.rs`. A final `*` matches any ending. A commit hash matches its longer and
/// shorter forms.
#[derive(Clone, Debug)]
pub struct Query {
    pub(super) terms: Vec<Term>,
    /// The position in `terms` of each word or phrase as it was typed, repeats included.
    pub(super) typed: Vec<usize>,
    pub(super) any: bool,
    /// Empty for all of a session, with its title.
    pub(super) fields: Vec<Field>,
    excluded: Vec<Term>,
    pub(super) hits_per_session: usize,
}

/// What one text holds of a query.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TextMatch {
    pub(super) terms: Terms,
    /// The most terms that stand side by side as they were typed.
    pub(super) run: usize,
    /// The byte at which the first such run starts.
    pub(super) run_start: usize,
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
        let mut typed = Vec::new();
        let mut budget = MAX_WORDS;
        for term in texts.filter_map(Term::new) {
            let Some(left) = budget.checked_sub(term.needs.words.len()) else { break };
            budget = left;
            let known = terms.iter().position(|other| *other == term);
            typed.push(known.unwrap_or(terms.len()));
            if known.is_none() {
                terms.push(term);
            }
        }
        Self { terms, typed, any: false, fields: Vec::new(), excluded: Vec::new(), hits_per_session: 1 }
    }

    /// Says whether one of its words or phrases is enough.
    #[must_use]
    pub fn matching_any(self, any: bool) -> Self {
        Self { any, ..self }
    }

    /// Looks only in these kinds of text, and not in titles. With none, it looks everywhere.
    #[must_use]
    pub fn within(self, fields: &[Field]) -> Self {
        Self { fields: fields.to_vec(), ..self }
    }

    /// Leaves out the sessions that hold any word or phrase of `text` where it looks. `text` is read as a query is.
    #[must_use]
    pub fn excluding(self, text: &str) -> Self {
        Self { excluded: Self::new(text).terms, ..self }
    }

    /// Gives up to this many hits of each session, in place of one. 0 gives all.
    #[must_use]
    pub fn hits_per_session(self, count: usize) -> Self {
        Self { hits_per_session: if count == 0 { usize::MAX } else { count }, ..self }
    }

    /// The query that finds the sessions to leave out.
    pub(super) fn exclusion(&self) -> Self {
        Self { terms: self.excluded.clone(), any: true, fields: self.fields.clone(), ..Self::new("") }
    }

    /// The query for one of its terms, wherever that is.
    pub(super) fn of_term(term: &Term) -> Self {
        Self { terms: vec![term.clone()], typed: vec![0], ..Self::new("") }
    }

    pub(super) fn terms_where(&self, wanted: impl Fn(&Term) -> bool) -> Terms {
        self.terms.iter().enumerate().filter(|(_, term)| wanted(term)).fold(0, |terms, (index, _)| terms | 1 << index)
    }

    /// Whether a session that holds these terms matches.
    pub(super) fn is_met_by(&self, held: Terms) -> bool {
        held != 0 && (self.any || self.is_whole(held))
    }

    /// Whether `held` is all of its terms.
    pub(super) fn is_whole(&self, held: Terms) -> bool {
        held.count_ones() as usize == self.terms.len()
    }

    /// Whether `held` has two terms that were typed side by side.
    pub(super) fn has_neighbours_in(&self, held: Terms) -> bool {
        self.typed.windows(2).any(|pair| pair.iter().all(|index| held >> index & 1 == 1))
    }

    /// Whether it looks in an event of a timeline.
    pub(super) fn covers(&self, event: &Event) -> bool {
        self.fields.is_empty() || Field::of(event).is_some_and(|field| self.fields.contains(&field))
    }

    /// Whether it looks in any event of this kind.
    pub(super) fn may_cover(&self, kind: EventKind) -> bool {
        self.fields.is_empty() || Field::of_kind(kind).is_some_and(|field| self.fields.contains(&field))
    }

    /// Whether it looks in an event of the index.
    pub(super) fn covers_class(&self, class: EventClass) -> bool {
        self.fields.is_empty() || self.fields.iter().any(|field| class.is_in(*field))
    }

    /// Whether only the timeline can say where a match is. See [`EventClass::of`].
    pub(super) fn needs_timeline(&self) -> bool {
        self.fields.contains(&Field::Edits)
    }

    pub(super) fn match_text(&self, text: &str) -> TextMatch {
        let text = WordParts::of(text);
        let places: Vec<Vec<_>> = self.terms.iter().map(|term| term.find_parts(&text).collect()).collect();
        let mut found = TextMatch::default();
        for (index, places) in places.iter().enumerate() {
            found.terms |= Terms::from(!places.is_empty()) << index;
        }
        // The length and first part of each run that ends with the term before, by the part that follows it.
        let mut runs = HashMap::<usize, (usize, usize)>::default();
        for &index in &self.typed {
            let mut longer = HashMap::default();
            for place in &places[index] {
                let (length, first) = runs.get(&place.start).copied().unwrap_or((0, place.start));
                longer.insert(place.end, (length + 1, first));
                if length + 1 > found.run {
                    found.run = length + 1;
                    found.run_start = text.parts[first].original.start;
                }
            }
            runs = longer;
        }
        found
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
    /// Its letters, as the parts of its words.
    parts: Vec<String>,
    pub(super) open_ended: bool,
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
            parts: Vec::new(),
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
            term.parts.extend(folded.parts.iter().map(|part| folded.text[part.clone()].to_owned()));
        }
        let last_tokens = term.needs.words.last_mut()?.iter_mut().filter_map(|tokens| tokens.last_mut());
        last_tokens.filter(|_| open_ended).for_each(|token| token.push('*'));
        if term.may_be_hash {
            term.exact = false;
            term.needs.words[0].extend(commit_hash::other_lengths(&term.letters).map(|token| vec![token]));
        }
        Some(term)
    }

    /// The parts of its words. `None` if other letters can match it too.
    pub(super) fn spelling(&self) -> Option<&[String]> {
        (!self.may_be_hash).then_some(&self.parts)
    }

    /// Where the term occurs in a text, in bytes.
    pub(super) fn find<'a>(&'a self, text: &'a WordParts) -> impl Iterator<Item = Range<usize>> + 'a {
        self.find_parts(text)
            .map(|parts| text.parts[parts.start].original.start..text.parts[parts.end - 1].original.end)
    }

    /// Where the term occurs among a text's parts.
    fn find_parts<'a>(&'a self, text: &'a WordParts) -> impl Iterator<Item = Range<usize>> + 'a {
        // Most parts fail on their first letter, which is far cheaper to compare than all of them.
        let initial = self.letters.bytes().next();
        let may_match =
            move |first: &usize| text.letters.as_bytes().get(text.parts[*first].folded.start).copied() == initial;
        (0..text.parts.len()).filter(may_match).filter_map(|first| {
            let from = text.parts[first].folded.start;
            let end = from + self.letters.len();
            if self.may_be_hash
                && commit_hash::are_alike(&self.letters, &text.letters[text.parts[first].folded.clone()])
            {
                return Some(first..first + 1);
            }
            if !text.letters[from..].starts_with(&self.letters) {
                return None;
            }
            let covered = text.parts[first..].iter().take_while(|part| part.folded.start < end);
            let mut new_words = covered.clone().skip(1).filter(|part| part.starts_word);
            let spaced_alike = new_words.all(|part| self.breaks.contains(&(part.folded.start - from)));
            let (count, last) = (1..).zip(covered).last()?;
            (spaced_alike && (self.open_ended || last.folded.end == end)).then_some(first..first + count)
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
        let mut parts = Vec::with_capacity(text.len() / 8);
        Words::new(text).visit(|word| {
            if word.is_folded() {
                let folded = letters.len()..letters.len() + word.text.len();
                letters.push_str(word.text);
                let original = word.start..word.start + word.text.len();
                return parts.push(WordPart { original, folded, starts_word: true });
            }
            for (index, part) in word.parts().enumerate() {
                let start = letters.len();
                let original = word.start + part.start..word.start + part.end;
                fold(&word.text[part], &mut letters);
                parts.push(WordPart { original, folded: start..letters.len(), starts_word: index == 0 });
            }
        });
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
