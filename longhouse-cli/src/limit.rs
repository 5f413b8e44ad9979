//! Telling a person that a listing stopped short.

use longhouse::Filters;

use crate::output::{self, units};

/// The most sessions that a listing shows. `None` is no limit.
#[derive(Clone, Copy)]
pub(crate) struct Limit(Option<usize>);

impl Limit {
    /// The limit that `filters` give, or else `default`. In both, 0 is none.
    pub(crate) fn new(filters: &Filters, default: usize) -> Self {
        Self(Some(filters.limit.unwrap_or(default)).filter(|limit| *limit > 0))
    }

    /// Filters that ask for one session too many, which shows whether there are more.
    pub(crate) fn plus_one(self, filters: Filters) -> Filters {
        Filters { limit: Some(self.0.map_or(0, |limit| limit.saturating_add(1))), ..filters }
    }

    /// Drops what is beyond the limit, and returns whether anything was.
    pub(crate) fn cut<T>(self, rows: &mut Vec<T>) -> bool {
        let found = rows.len();
        rows.truncate(self.0.unwrap_or(found));
        rows.len() < found
    }

    pub(crate) fn note_if(self, has_more: bool) {
        if let Some(limit) = self.0.filter(|_| has_more) {
            output::note(&format!(
                "the list stops at {}; a higher --limit shows more",
                units::several(limit, "session")
            ));
        }
    }
}
