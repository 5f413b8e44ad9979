//! Reads sessions for the event in which most of a query's terms stand side by side.

use std::cmp::Reverse;
use std::collections::VecDeque;

use longhouse_core::Event;

use super::Searcher;
use super::order::Candidate;
use super::passage::{FetchedEvents, Found};
use super::query::{Query, Terms};
use super::rank::Document;
use crate::error::Result;
use crate::parallel;

/// How many chunks are decoded at once. Once a session has the whole run, those of its own that were read ahead are
/// wasted, so the number grows only while none is found.
const MIN_BATCH: usize = 2;
const MAX_BATCH: usize = 32;

impl Searcher<'_> {
    /// Reads each candidate in turn for a longer run than it has, in the events whose terms are `wanted`. The bytes of
    /// evidence come off the `budget`, and it stops when that is spent.
    pub(super) fn look_for_runs(
        &self,
        query: &Query,
        candidates: &mut [Candidate],
        wanted: impl Fn(Terms) -> bool,
        budget: &mut u64,
    ) -> Result<()> {
        let mut unread = 0..candidates.len();
        // Chunks, each as the place of its candidate and the documents that are wanted of it.
        let mut waiting = VecDeque::<(usize, Vec<Document>)>::new();
        let mut batch_size = MIN_BATCH;
        while query.typed.len() > 1 && *budget > 0 {
            while waiting.len() < batch_size
                && let Some(place) = unread.next()
            {
                let chunks = self.chunks_of(&candidates[place], &wanted)?;
                waiting.extend(chunks.into_iter().map(|documents| (place, documents)));
            }
            if waiting.is_empty() {
                break;
            }
            let mut batch = Vec::new();
            for (place, documents) in waiting.drain(..batch_size.min(waiting.len())) {
                if let Some(mut reader) = self.reader(candidates[place].ranked.session)? {
                    batch.push((place, reader.fetch(&documents)?));
                }
            }
            batch_size = MAX_BATCH.min(2 * batch_size);

            let is_whole = |candidate: &Candidate| candidate.longest_run() == query.typed.len();
            for ((place, chunk), runs) in batch.iter().zip(parallel::map(&batch, |(_, chunk)| runs_in(query, chunk))) {
                let candidate = &mut candidates[*place];
                if *budget == 0 || is_whole(candidate) {
                    continue;
                }
                *budget = budget.saturating_sub(chunk.bytes());
                self.take_longest(query, candidate, runs?);
                if is_whole(candidate) {
                    waiting.retain(|(other, _)| other != place);
                    batch_size = MIN_BATCH;
                }
            }
        }
        Ok(())
    }

    fn chunks_of(&self, candidate: &Candidate, wanted: impl Fn(Terms) -> bool) -> Result<Vec<Vec<Document>>> {
        let documents = candidate.ranked.documents.iter().copied();
        let documents: Vec<_> = documents.filter(|document| wanted(document.terms)).collect();
        let reader = if documents.is_empty() { None } else { self.reader(candidate.ranked.session)? };
        reader.map_or(Ok(Vec::new()), |mut reader| reader.chunks_best_first(&documents))
    }

    /// A screen can only shorten a run.
    fn take_longest(&self, query: &Query, candidate: &mut Candidate, runs: Vec<Run>) {
        for Run { length, document, event } in runs {
            let to_beat = candidate.longest_run();
            if length > to_beat
                && let Some((event, held)) = self.matching(query, event, |held| held.run > to_beat)
            {
                candidate.run = candidate.run.max(held.run);
                candidate.side_by_side = Some((held.run, Found { stream: document.stream, event }));
            }
        }
    }
}

/// An event as it was written, with the most terms that stand side by side in it.
struct Run {
    length: usize,
    document: Document,
    event: Event,
}

/// Those of two terms or more, the weightiest event first.
fn runs_in(query: &Query, chunk: &FetchedEvents<'_>) -> Result<Vec<Run>> {
    let run = |(document, event): (Document, Event)| Run { length: query.match_text(&event.text).run, document, event };
    let mut runs: Vec<Run> = chunk.decode()?.into_iter().map(run).filter(|run| run.length > 1).collect();
    runs.sort_by_key(|run| Reverse(run.document.weight));
    Ok(runs)
}
