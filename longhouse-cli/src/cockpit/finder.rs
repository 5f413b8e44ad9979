//! A list that typing narrows: every session by its title, or the whole archive by its words.

use std::cmp::Reverse;

use crossterm::event::Event;
use longhouse::{Filters, ListSessions, Longhouse, Result, Search, SearchHit, Session};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32String};

use super::detail::Hit;
use super::editor::Editor;
use crate::output::sessions::title;
use crate::output::text::fit;

const MAX_TITLE_WIDTH: usize = 200;
const MAX_PATTERN_BYTES: usize = 200;
const MAX_HITS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// All sessions are read once, and matched here.
    Sessions,
    /// The back end is asked at each change of the query.
    Archive,
}

impl Source {
    pub(super) fn read(self, longhouse: &Longhouse, query: &str) -> Result<Vec<Item>> {
        let limited = |limit| Filters { limit: Some(limit), ..Filters::default() };
        Ok(match self {
            Self::Sessions => {
                let sessions = longhouse.sessions(ListSessions { filters: limited(0), ..ListSessions::default() })?;
                sessions.into_iter().map(Item::new).collect()
            }
            Self::Archive if query.trim().is_empty() => Vec::new(),
            Self::Archive => {
                let hits = longhouse.search(Search { filters: limited(MAX_HITS), ..Search::new(query) })?;
                hits.into_iter().map(Item::of_hit).collect()
            }
        })
    }
}

pub(super) struct Item {
    pub(super) session: Session,
    /// Harmless, and on one line.
    pub(super) title: String,
    /// The title, and then whatever else a session is remembered by. A typed word must match within one.
    fields: [Utf32String; 4],
    /// The pieces of a hit's snippet. Every second one is a match.
    pub(super) snippet: Vec<String>,
    pub(super) hit: Option<Hit>,
}

impl Item {
    pub(super) fn new(session: Session) -> Self {
        let (title, summary) = (fit(&title(&session), MAX_TITLE_WIDTH), &session.summary);
        let [project, branch] = [&session.project, &summary.branch].map(|name| name.as_deref().unwrap_or_default());
        let fields = [title.as_str(), project, summary.provider.as_str(), branch].map(Utf32String::from);
        Self { session, title, fields, snippet: Vec::new(), hit: None }
    }

    fn of_hit(SearchHit { hit, highlights, .. }: SearchHit) -> Self {
        let units: Vec<_> = hit.snippet.unwrap_or_default().encode_utf16().collect();
        let edges: Vec<_> = [0].into_iter().chain(highlights.into_iter().flatten()).chain([units.len()]).collect();
        let piece = |edges: &[usize]| String::from_utf16_lossy(units.get(edges[0]..edges[1]).unwrap_or_default());
        let snippet: Vec<_> = edges.windows(2).map(piece).collect();
        let words = snippet.iter().skip(1).step_by(2).map(|word| word.to_lowercase()).collect();
        Self { snippet, hit: hit.locator.map(|locator| Hit { locator, words }), ..Self::new(hit.session) }
    }
}

pub(super) struct Finder {
    pub(super) source: Source,
    pub(super) query: Editor,
    items: Vec<Item>,
    /// Indexes of `items`, best first. Equals stay in their order.
    matches: Vec<usize>,
    chosen: usize,
    /// Whether the back end's answer is still to come.
    pub(super) is_reading: bool,
    pub(super) error: Option<String>,
    /// Whether the chosen session has the whole screen, and takes the keys of the wall.
    pub(super) is_open: bool,
    /// Enter was pressed before the answer came.
    opens_when_read: bool,
}

impl Finder {
    pub(super) fn new(source: Source) -> Self {
        Self {
            source,
            query: Editor::default(),
            items: Vec::new(),
            matches: Vec::new(),
            chosen: 0,
            is_reading: source == Source::Sessions,
            error: None,
            is_open: false,
            opens_when_read: false,
        }
    }

    pub(super) fn total(&self) -> usize {
        self.items.len()
    }

    pub(super) fn position(&self) -> usize {
        self.chosen
    }

    pub(super) fn matches(&self) -> impl ExactSizeIterator<Item = &Item> {
        self.matches.iter().map(|&index| &self.items[index])
    }

    pub(super) fn chosen(&self) -> Option<&Item> {
        self.matches.get(self.chosen).map(|&index| &self.items[index])
    }

    pub(super) fn step(&mut self, by: isize) {
        self.chosen = self.chosen.saturating_add_signed(by).min(self.matches.len().saturating_sub(1));
    }

    pub(super) fn open(&mut self) {
        self.opens_when_read = self.is_reading;
        self.is_open = !self.is_reading && self.chosen().is_some();
    }

    /// Returns whether the back end has to be asked again.
    pub(super) fn edit(&mut self, event: &Event) -> bool {
        let before = self.query.text().to_owned();
        self.query.edit(event);
        if self.query.text() == before {
            return false;
        }
        self.opens_when_read = false;
        match self.source {
            Source::Sessions => self.rank(),
            Source::Archive => self.is_reading = true,
        }
        self.source == Source::Archive
    }

    /// An answer to an earlier query is dropped.
    pub(super) fn accept(&mut self, source: Source, query: &str, found: Result<Vec<Item>>) {
        if source != self.source || !self.is_reading || source == Source::Archive && query != self.query.text() {
            return;
        }
        self.is_reading = false;
        self.error = found.as_ref().err().map(ToString::to_string);
        self.items = found.unwrap_or_default();
        self.rank();
        if self.opens_when_read {
            self.open();
        }
    }

    fn pattern(&self) -> Pattern {
        let typed = if self.source == Source::Sessions { self.query.text() } else { "" };
        let typed = &typed[..typed.floor_char_boundary(MAX_PATTERN_BYTES)];
        Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy)
    }

    fn rank(&mut self) {
        let (pattern, mut matcher) = (self.pattern(), Matcher::default());
        let mut score = |item: &Item| -> Option<u32> {
            let words = pattern.atoms.iter().map(|word| {
                item.fields.iter().filter_map(|field| word.score(field.slice(..), &mut matcher)).max().map(u32::from)
            });
            words.sum()
        };
        let scored = self.items.iter().enumerate().filter_map(|(index, item)| Some((Reverse(score(item)?), index)));
        let mut ranked: Vec<_> = scored.collect();
        ranked.sort_unstable();
        self.matches = ranked.into_iter().map(|(_, index)| index).collect();
        self.chosen = 0;
    }

    /// Gives the places of the graphemes in an item's title that the query matches.
    pub(super) fn title_matcher(&self) -> impl FnMut(&Item) -> Vec<u32> {
        let (pattern, mut matcher) = (self.pattern(), Matcher::default());
        move |item| {
            let mut places = Vec::new();
            for word in &pattern.atoms {
                word.indices(item.fields[0].slice(..), &mut matcher, &mut places);
            }
            places
        }
    }
}
