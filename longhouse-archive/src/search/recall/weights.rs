//! What each word of a question is worth, once its spelling has been checked against the archive.

use std::ops::Range;

use foldhash::HashSet;

use super::question::{self, Keyword};
use crate::Filter;
use crate::error::Result;
use crate::search::lookup::{Lookup, count_events};
use crate::search::query::{Terms, WordParts};
use crate::search::rank::{Document, prominence};
use crate::search::{Correction, Searcher};
use crate::store::{Candidate, Postings};

/// Words count as together within this many bytes.
pub(super) const WINDOW_BYTES: usize = 400;
/// Words count as side by side across a gap of this many bytes, which leaves room for a filler.
const GAP_BYTES: usize = 8;

/// The stretch of a text in which the question's words are densest.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub(super) start: usize,
    /// The worth of the words in it.
    pub(super) words: f64,
    /// The worth of those that stand beside their neighbour in the question.
    pub(super) side_by_side: f64,
}

impl Window {
    pub(super) fn worth(self) -> f64 {
        self.words + self.side_by_side / 2.0
    }
}

/// A word of the question that the archive has.
pub(super) struct WeightedKeyword {
    keyword: Keyword,
    rarity: f64,
    pub(super) postings: Vec<Postings>,
}

pub(super) struct WeightedQuestion {
    pub(super) keywords: Vec<WeightedKeyword>,
    pub(super) corrections: Vec<Correction>,
    /// The worth of all its words. One that the archive lacks, and that has no correction, counts as the rarest.
    pub(super) total: f64,
    /// How many searchable events a session has on average.
    average_length: f64,
}

impl WeightedQuestion {
    pub(super) fn new(searcher: Searcher<'_>, text: &str, filter: &Filter) -> Result<Self> {
        let (sessions, average_length) = searcher.archive.catalog.collection_size()?;
        // A word can fill hundreds of events of the one session that is about it, so sessions count too.
        let rarity = |postings: &[Postings]| {
            let events = count_events(postings).max(1) as f64;
            let holders = postings.iter().map(|postings| postings.session).collect::<HashSet<_>>().len().max(1) as f64;
            (sessions * average_length / (events + 0.5)).ln_1p() / 2.0 + (sessions / (holders + 0.5)).ln_1p()
        };
        let mut readable = Lookup::readable(searcher, filter);
        let mut wanted = Lookup::filtered(searcher, filter);
        let mut weighted = Self { keywords: Vec::new(), corrections: Vec::new(), total: 0.0, average_length };
        for mut keyword in question::keywords(text) {
            let mut postings = readable.events_with(&keyword.needs, &keyword.forms)?;
            if postings.is_empty() && keyword.is_guess {
                continue;
            }
            if postings.is_empty()
                && let Some(correction) = wanted.correct(&keyword.word)?
            {
                let corrected = Keyword::new(&correction.nearest).filter(|keyword| !question::is_filler(&keyword.word));
                weighted.corrections.push(correction);
                let Some(corrected) = corrected else { continue };
                keyword = corrected;
                postings = readable.events_with(&keyword.needs, &keyword.forms)?;
            }
            weighted.total += rarity(&postings);
            if !postings.is_empty() {
                weighted.keywords.push(WeightedKeyword { keyword, rarity: rarity(&postings), postings });
            }
        }
        Ok(weighted)
    }

    fn among(&self, terms: Terms) -> impl Iterator<Item = (usize, &WeightedKeyword)> {
        self.keywords.iter().enumerate().filter(move |(index, _)| terms >> index & 1 == 1)
    }

    /// The share of its worth that lies in words which the archive lacks.
    pub(super) fn lacking_share(&self) -> f64 {
        1.0 - self.worth(Terms::MAX) / self.total.max(f64::MIN_POSITIVE)
    }

    pub(super) fn worth(&self, terms: Terms) -> f64 {
        self.among(terms).map(|(_, weighted)| weighted.rarity).sum()
    }

    /// How much a whole session is about the question, from 0 to below 1, given its events that hold the words.
    pub(super) fn relevance(&self, session: &Candidate, documents: &[Document]) -> f64 {
        let worth = |(index, weighted): (usize, &WeightedKeyword)| {
            weighted.rarity * prominence(documents, 1 << index, session.documents, self.average_length)
        };
        self.among(Terms::MAX).map(worth).sum::<f64>() / self.worth(Terms::MAX)
    }

    /// The best window of `text`, if it holds any of `terms`.
    pub(super) fn densest_window(&self, terms: Terms, text: &str) -> Option<Window> {
        let parts = WordParts::of(text);
        let mut places: Vec<(Range<usize>, Terms)> = Vec::new();
        for (index, weighted) in self.among(terms) {
            let found = weighted.keyword.forms.terms.iter().flat_map(|form| form.find(&parts));
            places.extend(found.map(|place| (place, 1 << index)));
        }
        places.sort_by_key(|(place, _)| place.start);
        let window = |first: usize| {
            let start = places[first].0.start;
            let within = &places[first..];
            let within = &within[..within.partition_point(|(place, _)| place.start < start + WINDOW_BYTES)];
            let paired = within.windows(2).filter_map(|pair| {
                let ((left, left_term), (right, right_term)) = (&pair[0], &pair[1]);
                (*right_term == left_term << 1 && right.start <= left.end + GAP_BYTES).then_some(left_term | right_term)
            });
            Window {
                start,
                words: self.worth(within.iter().fold(0, |terms, (_, term)| terms | term)),
                side_by_side: self.worth(paired.fold(0, |terms, pair| terms | pair)),
            }
        };
        (0..places.len()).rev().map(window).max_by(|a, b| a.worth().total_cmp(&b.worth()))
    }
}
