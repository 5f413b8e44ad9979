//! The sessions on offer, what has been typed, and which one is chosen.

use longhouse_archive::Session;

use super::fuzzy::{Pattern, SEPARATOR, folded};
use crate::output::sessions::title;
use crate::output::text::fit;

const MAX_TITLE_WIDTH: usize = 200;
const MAX_QUERY_BYTES: usize = 200;

pub(super) struct Item {
    pub(super) session: Session,
    /// Harmless, and on one line.
    pub(super) title: String,
    /// The title, and then whatever else a session is remembered by.
    pub(super) line: Vec<char>,
}

pub(super) struct List {
    items: Vec<Item>,
    query: String,
    /// Indexes of `items`, best first. Equals stay newest first.
    matches: Vec<usize>,
    cursor: usize,
}

impl List {
    pub(super) fn new(sessions: Vec<Session>) -> Self {
        let item = |session: Session| {
            let (title, summary) = (fit(&title(&session), MAX_TITLE_WIDTH), &session.summary);
            let [project, branch] = [&session.project, &summary.branch].map(|name| name.as_deref().unwrap_or_default());
            let line = folded(&[&title, project, summary.provider.as_str(), branch].join(&SEPARATOR.to_string()));
            Item { session, title, line }
        };
        let items: Vec<_> = sessions.into_iter().map(item).collect();
        Self { matches: (0..items.len()).collect(), items, query: String::new(), cursor: 0 }
    }

    pub(super) fn query(&self) -> &str {
        &self.query
    }

    pub(super) fn total(&self) -> usize {
        self.items.len()
    }

    pub(super) fn cursor(&self) -> usize {
        self.cursor
    }

    pub(super) fn matches(&self) -> impl ExactSizeIterator<Item = &Item> {
        self.matches.iter().map(|&index| &self.items[index])
    }

    pub(super) fn chosen(&self) -> Option<&Session> {
        self.matches.get(self.cursor).map(|&index| &self.items[index].session)
    }

    pub(super) fn step(&mut self, by: isize) {
        self.cursor = self.cursor.saturating_add_signed(by).min(self.matches.len().saturating_sub(1));
    }

    pub(super) fn edit(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.query);
        self.query.retain(|character| !character.is_control());
        self.query.truncate(self.query.floor_char_boundary(MAX_QUERY_BYTES));
        let pattern = Pattern::new(&self.query);
        let scored = self.items.iter().enumerate().filter_map(|(index, item)| Some((pattern.find(&item.line)?, index)));
        let mut ranked: Vec<_> = scored.map(|(found, index)| (-found.score, index)).collect();
        ranked.sort_unstable();
        self.matches = ranked.into_iter().map(|(_, index)| index).collect();
        self.cursor = 0;
    }
}
