//! Questions to the whole archive.

use longhouse_agent::Machine;
use longhouse_agent::embeddings::Priority;
use longhouse_archive::{Correction, FileHit, Filter, Query, RecallOptions, Recalled, Searcher};

use super::Local;
use super::snippet::with_escaped_lines_joined;
use crate::{Error, FindFile, Passages, Perform, Recall, Result, Search, SearchHit, Suggest};

const DEFAULT_HITS: usize = 20;
const DEFAULT_PASSAGES: usize = 5;

impl Perform<Search> for Local {
    fn perform(&self, request: Search) -> Result<Vec<SearchHit>> {
        let query = Query::new(&request.query)
            .within(&request.within)
            .matching_any(request.any)
            .excluding(&request.not)
            .hits_per_session(request.hits.unwrap_or(1));
        let filter = self.filter(&request.filters, DEFAULT_HITS)?;
        let sessions = self.page(filter, request.offset, |archive, filter| {
            let hits = archive.search(&query, filter)?;
            Ok(hits.chunk_by(|a, b| a.session.id == b.session.id).map(<[_]>::to_vec).collect())
        })?;
        let mut hits: Vec<_> = sessions.into_iter().flatten().collect();
        for hit in &mut hits {
            hit.snippet = hit.snippet.as_deref().map(with_escaped_lines_joined);
        }
        let highlighted = hits.into_iter().map(|hit| SearchHit {
            highlights: highlights(&query, hit.snippet.as_deref().unwrap_or_default()),
            title_highlights: highlights(&query, hit.session.summary.title.as_deref().unwrap_or_default()),
            hit,
        });
        Ok(highlighted.collect())
    }
}

fn highlights(query: &Query, text: &str) -> Vec<[usize; 2]> {
    let utf16_units = |bytes: usize| text[..bytes].encode_utf16().count();
    query.highlights(text).into_iter().map(|found| [utf16_units(found.start), utf16_units(found.end)]).collect()
}

impl Perform<Suggest> for Local {
    fn perform(&self, request: Suggest) -> Result<Vec<Correction>> {
        let filter = self.filter(&request.filters, 0)?;
        self.read(|archive| Ok(archive.suggest(&request.query, &filter)?))
    }
}

impl Perform<Recall> for Local {
    fn perform(&self, request: Recall) -> Result<Passages> {
        let mut filter = self.filter(&request.filters, DEFAULT_PASSAGES)?;
        filter.limit.get_or_insert(usize::MAX);
        let mut options = RecallOptions::default();
        options.budget = request.budget.unwrap_or(6_000);
        options.context_turns = request.context.unwrap_or(1);
        if !(200..=1_000_000).contains(&options.budget) {
            return Err(Error::invalid("`budget` must be from 200 to 1000000"));
        }
        self.read(|archive| recall(self.machine(), archive.searcher(), &request.question, &filter, &options))
    }
}

/// Recalls by meaning too if that is on. A model that cannot be used costs only a warning.
pub(crate) fn recall(
    machine: &Machine,
    searcher: Searcher<'_>,
    question: &str,
    filter: &Filter,
    options: &RecallOptions,
) -> Result<Passages> {
    let loaded = machine.model().is_on().then(|| machine.model().load(Priority::Foreground)).transpose();
    let (embedder, mut warning) = match loaded {
        Ok(embedder) => (embedder, None),
        Err(error) => (None, Some(format!("{error}; only words were matched. `longhouse embed` fetches it again"))),
    };
    let searcher = embedder.as_deref().map_or(searcher, |embedder| searcher.with_embedder(embedder));
    let Recalled { passages, corrections, unembedded, .. } = searcher.recall(question, filter, options)?;
    if unembedded > 0 {
        let sessions = if unembedded == 1 { "1 session was".into() } else { format!("{unembedded} sessions were") };
        warning = Some(format!("{sessions} matched by words alone; `longhouse embed` adds what is new"));
    }
    Ok(Passages { passages, corrections, by_meaning: embedder.is_some(), warning })
}

impl Perform<FindFile> for Local {
    fn perform(&self, request: FindFile) -> Result<Vec<FileHit>> {
        let filter = self.filter(&request.filters, 0)?;
        let spellings: Vec<_> = [request.path].into_iter().chain(request.also).collect();
        self.page(filter, request.offset, |archive, filter| archive.files(&spellings, filter))
    }
}
