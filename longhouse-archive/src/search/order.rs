//! Puts first the sessions in which the words stand side by side, as they were typed.
//!
//! Only the text can show that, so sessions are read in the index's order until there are hits enough or a budget is
//! spent. The budget does not depend on the limit, so that the pages of one search fit together.

use std::cmp::Reverse;

use super::Searcher;
use super::hits::{Exclusion, Hit};
use super::passage::{FetchedEvents, Found};
use super::phrase_scan::PhraseScan;
use super::query::{Query, Terms};
use super::rank::{Ranked, Ranking};
use crate::error::Result;
use crate::{Filter, parallel};

/// How much evidence may be read for each word after the first, in looking for all of them side by side. Once more
/// as much may be read in looking for some of them.
const BYTES_PER_WORD: u64 = 16 << 20;
const MAX_BYTES: u64 = 96 << 20;
/// A prefix matches much of a text, and so is slow to check. The budgets are halved for each so many.
const PREFIXES_PER_HALVING: u32 = 4;
/// The most sessions whose best events are decoded at once.
const MAX_READ_AHEAD: usize = 32;

/// A ranked session, and the most terms that are known to stand side by side in it.
pub(super) struct Candidate {
    pub(super) ranked: Ranked,
    pub(super) run: usize,
    /// The event with the longest run, and the run's length. One term is a run only if it is the whole query.
    pub(super) side_by_side: Option<(usize, Found)>,
}

impl Candidate {
    pub(super) fn new(ranked: Ranked) -> Self {
        Self { run: ranked.title.run.max(1), ranked, side_by_side: None }
    }

    /// The longest run that has been found in its events.
    pub(super) fn longest_run(&self) -> usize {
        self.side_by_side.as_ref().map_or(1, |(run, _)| *run)
    }
}

/// The hits that a search has found so far.
struct Hits<'a> {
    searcher: Searcher<'a>,
    query: &'a Query,
    scan: &'a PhraseScan,
    sessions: Vec<Vec<Hit>>,
    /// That of the first session in the index's order.
    best_score: Option<f64>,
}

impl Hits<'_> {
    /// Adds a session's hits, if its text bears the index out and it is not excluded.
    fn add(&mut self, mut candidate: Candidate, exclusion: &mut Exclusion<'_>) -> Result<()> {
        if !exclusion.applies_to(candidate.ranked.session)? {
            // No score exceeds the best, so each further term of a run outweighs any.
            candidate.ranked.score += self.best_score.unwrap_or(0.0) * (candidate.run - 1) as f64;
            let hits = self.searcher.hits(self.query, candidate, self.scan)?;
            self.sessions.extend((!hits.is_empty()).then_some(hits));
        }
        Ok(())
    }
}

impl Searcher<'_> {
    /// See [`Archive::search`](crate::Archive::search).
    pub fn search(&self, query: &Query, filter: &Filter) -> Result<Vec<Hit>> {
        self.archive.catalog.snapshot(|| {
            let mut ranking = Ranking::new(*self, query, filter)?;
            let mut exclusion = self.exclusion(query, filter)?;
            let is_one_word = query.typed.len() == 1 && self.proven_by_index(query) != 0;
            if !is_one_word {
                ranking.score_all()?;
            }
            let scan = PhraseScan::new(query, ranking.documents());

            let limit = filter.limit.unwrap_or(usize::MAX);
            let words: usize = query.typed.iter().map(|index| query.terms[*index].needs.words.len()).sum();
            let halvings = query.terms_where(|term| term.open_ended).count_ones() / PREFIXES_PER_HALVING;
            let mut budget = (BYTES_PER_WORD * words.saturating_sub(1) as u64).min(MAX_BYTES) >> halvings;
            let mut hits = Hits { searcher: *self, query, scan: &scan, sessions: Vec::new(), best_score: None };
            let mut others = Vec::new();
            while hits.sessions.len() < limit {
                let count = (limit - hits.sessions.len()).min(MAX_READ_AHEAD);
                let mut candidates = Vec::new();
                while candidates.len() < count
                    && let Some(ranked) = ranking.next()?
                {
                    candidates.extend((!exclusion.is_certain(ranked.session)).then(|| Candidate::new(ranked)));
                }
                let Some(first) = candidates.first() else { break };
                hits.best_score.get_or_insert(first.ranked.score);
                if is_one_word {
                    self.read_best_events(&mut candidates)?;
                }
                self.look_for_runs(query, &mut candidates, |terms| query.is_whole(terms), &mut budget)?;
                for candidate in candidates {
                    if candidate.run == query.typed.len() {
                        hits.add(candidate, &mut exclusion)?;
                    } else {
                        others.push(candidate);
                    }
                }
            }
            if hits.sessions.len() == limit {
                return Ok(hits.sessions.concat());
            }

            if query.any {
                // Among alternatives, two side by side must not outrank three apart.
                others.iter_mut().for_each(|candidate| candidate.run = 1);
            } else {
                let has_some = |terms: Terms| !query.is_whole(terms) && query.has_neighbours_in(terms);
                self.look_for_runs(query, &mut others, has_some, &mut (BYTES_PER_WORD >> halvings))?;
            }
            others.sort_by_key(|candidate| Reverse(candidate.run));
            for candidate in others {
                if hits.sessions.len() == limit {
                    break;
                }
                hits.add(candidate, &mut exclusion)?;
            }
            Ok(hits.sessions.concat())
        })
    }

    /// Gives each candidate its best event, for a query of one word that the index proves.
    fn read_best_events(&self, candidates: &mut [Candidate]) -> Result<()> {
        let mut fetched = Vec::new();
        for candidate in candidates.iter() {
            let reader = self.reader(candidate.ranked.session)?;
            fetched.push(reader.map(|reader| reader.fetch_best(&candidate.ranked)).transpose()?.flatten());
        }
        let decoded = parallel::map(&fetched, |events| events.as_ref().map(FetchedEvents::decode).transpose());
        for (candidate, events) in candidates.iter_mut().zip(decoded) {
            let best = events?.and_then(|mut events| events.pop());
            candidate.side_by_side = best.map(|(document, event)| (1, Found { stream: document.stream, event }));
        }
        Ok(())
    }
}
