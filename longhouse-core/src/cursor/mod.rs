//! How far a reader has got in a session's events.
//!
//! A position in the list will not do. A renderer can keep an event last while others arrive before it,
//! and a row's locator changes when the row is rewritten. So a cursor describes the events that were read:
//!
//! - A file only grows, so one locator, a *mark*, says how much of it was read.
//! - The locators of rows have no order, and a session can have more files than a short text can name.
//!   These events are described by [spans](span).

mod span;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use self::span::{MAX_SPANS, Span};
use crate::{Event, Locator};

const MAX_MARKS: usize = 4;
const MARK_PREFIX: char = 'm';
/// Not the empty text, which a query or a tool call takes for no cursor at all.
const START: &str = "start";
const SEPARATOR: &str = "_";

/// Which of a session's events a reader has had. The default is none of them.
///
/// It holds all of a reader's state, so it serves to page and to follow, across requests and processes. Its text
/// is opaque, needs no escaping in a URL, and does not grow with the session. The text `start` is the start, and
/// the text of a [`Locator`] means "just after that event".
///
/// ```
/// # use longhouse_core::{Cursor, Event};
/// fn next_page<'a>(timeline: &'a [Event], cursor: &Cursor) -> (Vec<&'a Event>, Cursor) {
///     let unread = cursor.unread(timeline);
///     let (page, rest) = unread.split_at(unread.len().min(50));
///     (page.iter().map(|&position| &timeline[position]).collect(), Cursor::after(timeline, rest))
/// }
/// ```
///
/// An event is known by its locator, so those of a rewritten row or file come again as new events. If a row
/// is rewritten or moved after more than 31 later events were read, some of its neighbours come again with it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor(Position);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Position {
    #[default]
    Start,
    /// Just after this event, in the order of the timeline.
    After(Locator),
    Read {
        /// For each of the largest files, the last event that was read.
        marks: Vec<Locator>,
        /// What was read of the events that are in no marked file.
        spans: Vec<Span>,
    },
}

impl Cursor {
    /// The positions, in order, of the events that a reader at this cursor has not had.
    ///
    /// `timeline` is all of a session's events, abandoned ones too.
    pub fn unread(&self, timeline: &[Event]) -> Vec<usize> {
        match &self.0 {
            Position::Start => (0..timeline.len()).collect(),
            Position::After(locator) => (position_after(timeline, *locator)..timeline.len()).collect(),
            Position::Read { marks, spans } => {
                let (unmarked, locators) = unmarked_events(timeline, marks);
                let mut is_read: Vec<bool> = timeline
                    .iter()
                    .map(|event| mark_for(marks, event.locator).is_some_and(|mark| event.locator <= mark))
                    .collect();
                for (position, is_in_span) in unmarked.into_iter().zip(span::find(spans, &locators)) {
                    is_read[position] = is_in_span;
                }
                (0..timeline.len()).filter(|&position| !is_read[position]).collect()
            }
        }
    }

    /// The cursor of a reader who has had all of `timeline` but the positions in `unread`: none of them for a
    /// follower that took everything, and the rest for a pager that took a page.
    pub fn after(timeline: &[Event], unread: &[usize]) -> Self {
        let mut is_read = vec![true; timeline.len()];
        for &position in unread.iter().filter(|&&position| position < timeline.len()) {
            is_read[position] = false;
        }
        let marks = choose_marks(timeline, &is_read);
        let (unmarked, locators) = unmarked_events(timeline, &marks);
        let is_read: Vec<bool> = unmarked.into_iter().map(|position| is_read[position]).collect();
        let spans = span::describe(&locators, &is_read);
        if marks.is_empty() && spans.is_empty() { Self::default() } else { Self(Position::Read { marks, spans }) }
    }
}

/// If the event is gone, reading goes on after what preceded it in its file, or else from the start.
fn position_after(timeline: &[Event], locator: Locator) -> usize {
    let precedes = |event: &Event| event.locator.file() == locator.file() && event.locator < locator;
    let mut last_read = timeline.iter().position(|event| event.locator == locator);
    if last_read.is_none() && locator.has_byte_offset() {
        last_read = timeline.iter().rposition(precedes);
    }
    last_read.map_or(0, |position| position + 1)
}

fn mark_for(marks: &[Locator], locator: Locator) -> Option<Locator> {
    marks.iter().copied().find(|mark| mark.file() == locator.file())
}

/// The positions and the locators of the events that are in no marked file.
fn unmarked_events(timeline: &[Event], marks: &[Locator]) -> (Vec<usize>, Vec<Locator>) {
    let locators = timeline.iter().map(|event| event.locator).enumerate();
    locators.filter(|(_, locator)| mark_for(marks, *locator).is_none()).unzip()
}

/// The events of one generation of one part.
#[derive(Default)]
struct FileEvents {
    read: Vec<Locator>,
    unread: Vec<Locator>,
}

impl FileEvents {
    /// The locator that divides the read from the unread, if there is one.
    fn mark(&self) -> Option<Locator> {
        let last = *self.read.iter().max()?;
        let is_ordered = self.read.iter().chain(&self.unread).all(Locator::has_byte_offset);
        (is_ordered && self.unread.iter().all(|unread| *unread > last)).then_some(last)
    }
}

fn choose_marks(timeline: &[Event], is_read: &[bool]) -> Vec<Locator> {
    let mut files = BTreeMap::<_, FileEvents>::new();
    for (event, &is_read) in timeline.iter().zip(is_read) {
        let file = files.entry(event.locator.file()).or_default();
        if is_read {
            file.read.push(event.locator);
        } else {
            file.unread.push(event.locator);
        }
    }
    let mut files: Vec<FileEvents> = files.into_values().collect();
    files.sort_by_key(|file| Reverse(file.read.len()));
    files.iter().filter_map(FileEvents::mark).take(MAX_MARKS).collect()
}

impl From<Locator> for Cursor {
    /// Just after that event.
    fn from(locator: Locator) -> Self {
        Self(Position::After(locator))
    }
}

/// Text that is neither a [`Cursor`] nor a [`Locator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is not a cursor; give one from an earlier answer, or an event's locator")]
#[non_exhaustive]
pub struct InvalidCursor;

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Position::Start => f.write_str(START),
            Position::After(locator) => locator.fmt(f),
            Position::Read { marks, spans } => {
                let marks = marks.iter().map(|mark| format!("{MARK_PREFIX}{mark}"));
                let items: Vec<String> = marks.chain(span::to_items(spans)).collect();
                f.write_str(&items.join(SEPARATOR))
            }
        }
    }
}

impl FromStr for Cursor {
    type Err = InvalidCursor;

    fn from_str(text: &str) -> Result<Self, InvalidCursor> {
        if text.is_empty() || text == START {
            return Ok(Self::default());
        }
        if let Ok(locator) = text.parse::<Locator>() {
            return Ok(locator.into());
        }
        let mut marks = Vec::new();
        let mut spans = Vec::new();
        for item in text.split(SEPARATOR) {
            match item.strip_prefix(MARK_PREFIX) {
                Some(mark) => marks.push(mark.parse().map_err(|_| InvalidCursor)?),
                None => spans.extend(span::parse_item(item).ok_or(InvalidCursor)?),
            }
            if marks.len() > MAX_MARKS || spans.len() > MAX_SPANS {
                return Err(InvalidCursor);
            }
        }
        Ok(Self(Position::Read { marks, spans }))
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Cursor {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Cursor".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = "How far a reader has got in a session's events. `start` is the start, \
                           and an event's locator means just after that event. Any other is opaque.";
        schemars::json_schema!({ "type": "string", "description": description })
    }
}
