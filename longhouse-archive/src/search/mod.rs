//! Finding sessions by their words.
//!
//! The index says which events hold which tokens, and nothing of their order. Phrases are checked,
//! and snippets cut, on events that are rendered again from the evidence.

mod commit_hash;
mod field;
mod hits;
mod lookup;
mod order;
mod passage;
mod phrase_scan;
mod query;
mod rank;
mod recall;
mod runs;
mod searcher;
mod snippet;
mod spelling;

pub(crate) use self::field::EventClass;
pub use self::field::Field;
pub use self::hits::Hit;
pub use self::query::Query;
pub use self::recall::{Passage, RecallOptions, Recalled};
pub use self::searcher::{Screen, Searcher};
pub use self::spelling::Correction;
use crate::error::Result;
use crate::{Archive, Filter};

impl Query {
    /// One line of `text`, around the words that stand side by side, or else where matches are densest.
    pub fn snippet(&self, text: &str) -> String {
        snippet::snippet(self, text)
    }
}

impl Archive {
    /// The hits of the sessions that match the query, best session first. The filter's limit counts sessions.
    ///
    /// Subagents and abandoned branches are searched too. The transcripts of a provider that is not in
    /// the registry are not.
    pub fn search(&self, query: &Query, filter: &Filter) -> Result<Vec<Hit>> {
        self.searcher().search(query, filter)
    }

    /// For each word of a query that the archive lacks, the nearest in the sessions that pass the filter.
    pub fn suggest(&self, query: &str, filter: &Filter) -> Result<Vec<Correction>> {
        self.searcher().suggest(query, filter)
    }

    /// The passages that hold most of a question's rarer words, best first. The filter's limit counts passages.
    pub fn recall(&self, question: &str, filter: &Filter, options: &RecallOptions) -> Result<Recalled> {
        self.searcher().recall(question, filter, options)
    }

    /// Searches for a reader who may see everything.
    pub fn searcher(&self) -> Searcher<'_> {
        Searcher::new(self, None)
    }

    /// Searches for a reader who may see only what the `screen` lets through.
    pub fn screened<'a>(&'a self, screen: &'a dyn Screen) -> Searcher<'a> {
        Searcher::new(self, Some(screen))
    }
}
