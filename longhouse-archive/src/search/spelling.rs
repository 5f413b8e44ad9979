//! The nearest word that the archive has, for one that it lacks.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::{Lookup, count_events};
use super::query::{MAX_WORDS, Query};
use super::{Searcher, commit_hash};
use crate::Filter;
use crate::error::Result;
use crate::index;
use crate::tokens::{Words, fold};

/// A shorter word is one edit away from too many others.
const MIN_LETTERS: usize = 4;
const MIN_LETTERS_FOR_TWO_EDITS: usize = 8;
const MIN_LETTERS_FOR_THREE_EDITS: usize = 10;
/// The index cuts longer words.
const MAX_BYTES: usize = 64;

/// A word that the archive lacks, and the nearest that it has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Correction {
    /// The word as it was typed.
    pub typed: String,
    /// The nearest word, in lower case and without accents.
    pub nearest: String,
}

impl Searcher<'_> {
    /// See [`Archive::suggest`](crate::Archive::suggest).
    pub fn suggest(&self, query: &str, filter: &Filter) -> Result<Vec<Correction>> {
        self.archive.catalog.snapshot(|| {
            let mut readable = Lookup::readable(*self, filter);
            let mut wanted = Lookup::filtered(*self, filter);
            let mut seen = BTreeSet::new();
            let mut corrections = Vec::new();
            for word in Words::new(query).take(MAX_WORDS) {
                let is_prefix = query[word.start + word.text.len()..].starts_with('*');
                if is_prefix || word.unspaced || letters_of(word.text).is_none() || !seen.insert(word.text) {
                    continue;
                }
                let alone = Query::new(word.text);
                let Some(term) = alone.terms.first() else { continue };
                if readable.events_with(&term.needs, &alone)?.is_empty() && !readable.is_in_a_title(&term.needs)? {
                    corrections.extend(wanted.correct(word.text)?);
                }
            }
            Ok(corrections)
        })
    }
}

impl Lookup<'_> {
    /// The word that is fewest edits from `typed`. Among equals, one with the same first letter wins, and then the
    /// most frequent.
    pub(super) fn correct(&mut self, typed: &str) -> Result<Option<Correction>> {
        let Some(word) = letters_of(typed) else { return Ok(None) };
        let length = word.chars().count();
        let most_edits = match length {
            ..MIN_LETTERS_FOR_TWO_EDITS => 1,
            MIN_LETTERS_FOR_TWO_EDITS..MIN_LETTERS_FOR_THREE_EDITS => 2,
            _ => 3,
        };
        let near = index::tokens_near(&self.searcher.archive.catalog, &word, most_edits)?;
        let with_edits = |count| near.iter().filter(move |(_, edits)| **edits == count).map(|(token, _)| token.clone());

        let mut nearest = self.most_frequent(with_edits(1))?;
        if nearest.is_none() {
            nearest = self.most_frequent(with_other_start(&word))?;
        }
        if nearest.is_none() {
            nearest = self.most_frequent(with_edits(2))?;
        }
        if nearest.is_none() {
            // Three edits make another word of most, unless they only respell an ending as it sounds.
            let start: String = word.chars().take(length / 2 + 1).collect();
            nearest = self.most_frequent(with_edits(3).filter(|token| token.starts_with(&start)))?;
        }
        Ok(nearest.map(|nearest| Correction { typed: typed.to_owned(), nearest }))
    }

    fn most_frequent(&mut self, words: impl IntoIterator<Item = String>) -> Result<Option<String>> {
        let mut best = None;
        let mut most = 0;
        for word in words {
            let alone = Query::new(&word);
            let Some(term) = alone.terms.first() else { continue };
            let count = count_events(&self.events_with(&term.needs, &alone)?);
            if count > most {
                most = count;
                best = Some(word);
            }
        }
        Ok(best)
    }
}

/// The word as the index has it, unless it is no word to correct. A number or a hash that is one character off is
/// another thing, and no misspelling.
fn letters_of(typed: &str) -> Option<String> {
    let mut word = String::new();
    fold(&typed.replace('_', ""), &mut word);
    let is_word = word.chars().all(char::is_alphabetic) && !commit_hash::has_form(&word);
    (is_word && word.chars().count() >= MIN_LETTERS && word.len() <= MAX_BYTES).then_some(word)
}

/// Each word that one edit at the start makes of `word`. The index is sorted, so these are looked up one by one.
fn with_other_start(word: &str) -> BTreeSet<String> {
    let mut letters = word.chars();
    let (Some(first), rest) = (letters.next(), letters.as_str()) else { return BTreeSet::new() };
    let mut words = BTreeSet::from([rest.to_owned()]);
    words.extend(letters.next().map(|second| format!("{second}{first}{}", letters.as_str())));
    if first.is_ascii() {
        words.extend(('a'..='z').flat_map(|letter| [format!("{letter}{rest}"), format!("{letter}{word}")]));
    }
    words.remove(word);
    words
}
