//! Puts first the sessions in which the words stand side by side, as they were typed.
//!
//! Only the text can show that, so sessions are read in the index's order until there are hits enough or a budget is
//! spent. The budget does not depend on the limit, so that the pages of one search fit together.

use std::cmp::Reverse;

use super::Searcher;
use super::hits::Hit;
use super::passage::Found;
use super::query::{Query, Terms};
use super::rank::{self, Ranked};
use crate::Filter;
use crate::error::Result;

/// How much evidence may be read for each word after the first, in looking for all of them side by side. Once more
/// as much may be read in looking for some of them.
const BYTES_PER_WORD: u64 = 16 << 20;
const MAX_BYTES: u64 = 256 << 20;

/// A ranked session, and the most terms that are known to stand side by side in it.
pub(super) struct Candidate {
    pub(super) ranked: Ranked,
    run: usize,
    /// The event with the longest run, if that has two terms or more, and the run's length.
    pub(super) side_by_side: Option<(usize, Found)>,
}

impl Candidate {
    pub(super) fn new(ranked: Ranked) -> Self {
        Self { run: ranked.title.run.max(1), ranked, side_by_side: None }
    }
}

impl Searcher<'_> {
    /// See [`Archive::search`](crate::Archive::search).
    pub fn search(&self, query: &Query, filter: &Filter) -> Result<Vec<Hit>> {
        self.archive.catalog.snapshot(|| {
            let mut ranked = rank::rank(*self, query, filter)?;
            let mut exclusion = self.exclusion(query, filter)?;
            ranked.retain(|ranked| !exclusion.is_certain(ranked.session));
            // No score exceeds the first, so each further term of a run outweighs any.
            let step = ranked.first().map_or(0.0, |best| best.score);
            let mut hits_of = |mut candidate: Candidate| -> Result<Vec<Hit>> {
                if exclusion.applies_to(candidate.ranked.session)? {
                    return Ok(Vec::new());
                }
                candidate.ranked.score += step * (candidate.run - 1) as f64;
                self.hits(query, candidate)
            };

            let limit = filter.limit.unwrap_or(usize::MAX);
            let words: usize = query.typed.iter().map(|index| query.terms[*index].needs.words.len()).sum();
            let mut budget = (BYTES_PER_WORD * words.saturating_sub(1) as u64).min(MAX_BYTES);
            let has_all = |terms: Terms| terms.count_ones() as usize == query.terms.len();
            let mut sessions: Vec<Vec<Hit>> = Vec::new();
            let mut others = Vec::new();
            for mut candidate in ranked.into_iter().map(Candidate::new) {
                if sessions.len() == limit {
                    return Ok(sessions.into_iter().flatten().collect());
                }
                self.look_for_run(query, &mut candidate, has_all, &mut budget)?;
                if candidate.run == query.typed.len() {
                    sessions.extend(Some(hits_of(candidate)?).filter(|hits| !hits.is_empty()));
                } else {
                    others.push(candidate);
                }
            }

            let mut budget = BYTES_PER_WORD;
            for candidate in &mut others {
                if query.any {
                    // Among alternatives, two side by side must not outrank three apart.
                    candidate.run = 1;
                } else if sessions.len() < limit {
                    let has_some = |terms: Terms| !has_all(terms) && query.has_neighbours_in(terms);
                    self.look_for_run(query, candidate, has_some, &mut budget)?;
                }
            }
            others.sort_by_key(|candidate| Reverse(candidate.run));
            for candidate in others {
                if sessions.len() == limit {
                    break;
                }
                sessions.extend(Some(hits_of(candidate)?).filter(|hits| !hits.is_empty()));
            }
            Ok(sessions.into_iter().flatten().collect())
        })
    }

    /// Reads the candidate's events whose terms are `wanted`, for a longer run than it has.
    fn look_for_run(
        &self,
        query: &Query,
        candidate: &mut Candidate,
        wanted: impl Fn(Terms) -> bool,
        budget: &mut u64,
    ) -> Result<()> {
        if query.typed.len() < 2 || *budget == 0 {
            return Ok(());
        }
        let documents: Vec<_> =
            candidate.ranked.documents.iter().copied().filter(|document| wanted(document.terms)).collect();
        let to_beat = candidate.side_by_side.as_ref().map_or(1, |(run, _)| *run);
        if !documents.is_empty()
            && let Some(reader) = self.reader(candidate.ranked.session)?
            && let Some((run, found)) = reader.longest_run(query, &documents, to_beat, budget)?
        {
            candidate.run = candidate.run.max(run);
            candidate.side_by_side = Some((run, found));
        }
        Ok(())
    }
}
