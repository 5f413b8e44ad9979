//! How far a reader has got in a session's events.
//!
//! A position in the list will not do, since a renderer can keep an event last while others arrive before it.
//! So a cursor describes the events that were read, by their [first locators](Event::first_locator):
//!
//! - A file only grows, so one locator, a *mark*, says how much of it was read.
//! - The locators of rows have no order, and a session can have more files than a short text can name.
//!   These events are described by [spans](span).
//! - Further spans say which of them were [abandoned] by then.

mod abandoned;
mod span;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use self::span::{MAX_RANGES, MAX_SPANS, Span};
use crate::{Event, Locator};

const MAX_MARKS: usize = 4;
const MARK_PREFIX: char = 'm';
const ABANDONED_PREFIX: char = 'a';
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
/// A rewrite of a row or file repeats no event that it leaves as it was. One that it changes is
/// [taken back](Self::taken_back), and comes anew.
///
/// The text is short, so it is exact only near the end. If several rows change at once after more than 31 later
/// events were read, some of their neighbours come again with them. Behind the last 15 abandoned stretches, an event
/// can be taken back twice, and one that is live again goes unnoticed.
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
        /// Which of all that was read was abandoned.
        abandoned: Vec<Span>,
    },
}

/// What a reader knows of an event.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Nothing,
    AsLive,
    AsAbandoned,
}

impl Cursor {
    /// The positions, in order, of the events that a reader at this cursor has not had, or that were abandoned
    /// then and are live again.
    ///
    /// `timeline` is all of a session's events, abandoned ones too.
    pub fn unread(&self, timeline: &[Event]) -> Vec<usize> {
        if let Position::After(locator) = self.0 {
            return (position_after(timeline, locator)..timeline.len()).collect();
        }
        let (positions, events) = with_replaced(timeline);
        let is_unread = |(event, known): (&&Event, Known)| match known {
            Known::Nothing => true,
            Known::AsLive => false,
            Known::AsAbandoned => event.live,
        };
        let unread = events.iter().zip(self.known(&events)).map(is_unread);
        positions.into_iter().zip(unread).filter_map(|(position, is_unread)| position.filter(|_| is_unread)).collect()
    }

    /// The events, in order, that were live at this cursor and have since been rewound, undone or rewritten away.
    /// Each has its [first locator](Event::first_locator). A cursor that is a locator has none.
    pub fn taken_back(&self, timeline: &[Event]) -> Vec<Event> {
        let (_, events) = with_replaced(timeline);
        let known = events.iter().zip(self.known(&events));
        let gone = known.filter(|(event, known)| *known == Known::AsLive && !event.live);
        let mut gone: Vec<Event> = gone.map(|(event, _)| (*event).clone()).collect();
        Event::use_first_locators(&mut gone);
        gone
    }

    /// The cursor of a reader who has had all of `timeline` but the positions in `unread`: none of them for a
    /// follower that took everything, and the rest for a pager that took a page.
    pub fn after(timeline: &[Event], unread: &[usize]) -> Self {
        let unread: HashSet<usize> = unread.iter().copied().collect();
        let (positions, events) = with_replaced(timeline);
        let is_read: Vec<bool> = positions.iter().map(|at| at.is_none_or(|at| !unread.contains(&at))).collect();
        let read: Vec<&Event> = (0..events.len()).filter(|&at| is_read[at]).map(|at| events[at]).collect();
        if read.is_empty() {
            return Self::default();
        }
        let marks = choose_marks(&events, &is_read);
        let (unmarked, digests) = unmarked_events(&events, &marks);
        let is_read: Vec<bool> = unmarked.into_iter().map(|at| is_read[at]).collect();
        Self(Position::Read { marks, spans: span::describe(&digests, &is_read), abandoned: abandoned::describe(&read) })
    }

    fn known(&self, events: &[&Event]) -> Vec<Known> {
        let mut known = vec![Known::Nothing; events.len()];
        let Position::Read { marks, spans, abandoned } = &self.0 else { return known };
        let is_marked = |locator: Locator| mark_for(marks, locator).is_some_and(|mark| locator <= mark);
        let mut is_read: Vec<bool> = events.iter().map(|event| is_marked(event.first_locator())).collect();
        let (unmarked, digests) = unmarked_events(events, marks);
        for (at, is_in_span) in unmarked.into_iter().zip(span::find(spans, &digests)) {
            is_read[at] = is_in_span;
        }
        let (places, read): (Vec<usize>, Vec<&Event>) =
            events.iter().copied().enumerate().filter(|(at, _)| is_read[*at]).unzip();
        for (at, was_abandoned) in places.into_iter().zip(abandoned::find(abandoned, &read)) {
            known[at] = if was_abandoned { Known::AsAbandoned } else { Known::AsLive };
        }
        known
    }
}

/// Each event with its position, after the events that it replaced, which have none.
fn with_replaced(timeline: &[Event]) -> (Vec<Option<usize>>, Vec<&Event>) {
    let mut all = Vec::with_capacity(timeline.len());
    for (position, event) in timeline.iter().enumerate() {
        all.extend(event.replaced().iter().map(|replaced| (None, replaced)));
        all.push((Some(position), event));
    }
    all.into_iter().unzip()
}

/// If the event is gone, reading goes on after what preceded it in its file, or else from the start.
fn position_after(timeline: &[Event], locator: Locator) -> usize {
    let precedes = |event: &Event| event.locator.file() == locator.file() && event.locator < locator;
    let mut last_read = timeline.iter().position(|event| event.has_locator(locator));
    if last_read.is_none() && locator.has_byte_offset() {
        last_read = timeline.iter().rposition(precedes);
    }
    last_read.map_or(0, |position| position + 1)
}

fn mark_for(marks: &[Locator], locator: Locator) -> Option<Locator> {
    marks.iter().copied().find(|mark| mark.file() == locator.file())
}

/// The places and the digests of the events that are in no marked file.
fn unmarked_events(events: &[&Event], marks: &[Locator]) -> (Vec<usize>, Vec<u32>) {
    let locators = events.iter().map(|event| event.first_locator()).enumerate();
    let unmarked = locators.filter(|(_, locator)| mark_for(marks, *locator).is_none());
    unmarked.map(|(at, locator)| (at, locator.digest())).unzip()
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

fn choose_marks(events: &[&Event], is_read: &[bool]) -> Vec<Locator> {
    let mut files = BTreeMap::<_, FileEvents>::new();
    for (event, &is_read) in events.iter().zip(is_read) {
        let locator = event.first_locator();
        let file = files.entry(locator.file()).or_default();
        if is_read {
            file.read.push(locator);
        } else {
            file.unread.push(locator);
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
            Position::Read { marks, spans, abandoned } => {
                let marks = marks.iter().map(|mark| format!("{MARK_PREFIX}{mark}"));
                let abandoned = span::to_items(abandoned).map(|item| format!("{ABANDONED_PREFIX}{item}"));
                let items: Vec<String> = marks.chain(span::to_items(spans)).chain(abandoned).collect();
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
        let mut abandoned = Vec::new();
        for item in text.split(SEPARATOR) {
            if let Some(mark) = item.strip_prefix(MARK_PREFIX) {
                marks.push(mark.parse().map_err(|_| InvalidCursor)?);
            } else if let Some(item) = item.strip_prefix(ABANDONED_PREFIX) {
                abandoned.extend(span::parse_item(item).ok_or(InvalidCursor)?);
            } else {
                spans.extend(span::parse_item(item).ok_or(InvalidCursor)?);
            }
            if marks.len() > MAX_MARKS || spans.len() > MAX_SPANS || abandoned.len() > MAX_RANGES {
                return Err(InvalidCursor);
            }
        }
        Ok(Self(Position::Read { marks, spans, abandoned }))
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
