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
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use self::span::{MAX_RANGES, MAX_SPANS, Span};
use crate::outline::FollowedEvent;
use crate::{Event, EventStub, Locator, Outline};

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
        Outline::of(timeline).unread(self)
    }

    /// The events, in order, that were live at this cursor and have since been rewound, undone or rewritten away.
    /// Each has its [first locator](Event::first_locator). A cursor that is a locator has none.
    pub fn taken_back(&self, timeline: &[Event]) -> Vec<Event> {
        let read = |position: usize| Ok::<_, Infallible>(timeline[position].clone());
        let Ok(events) = Outline::of(timeline).taken_back(self, read);
        events
    }

    /// The cursor of a reader who has had all of `timeline` but the positions in `unread`: none of them for a
    /// follower that took everything, and the rest for a pager that took a page.
    pub fn after(timeline: &[Event], unread: &[usize]) -> Self {
        Outline::of(timeline).cursor_after(unread)
    }

    /// Passes on each of the outline's [followed](Outline::followed) events, with what its reader knows of it.
    fn for_each_known(&self, outline: &Outline, mut each: impl FnMut(FollowedEvent, Known)) {
        let events = outline.followed();
        let Position::Read { marks, spans, abandoned } = &self.0 else {
            return events.for_each(|event| each(event, Known::Nothing));
        };
        let mut is_read = Vec::with_capacity(outline.len());
        let (mut unmarked, mut digests) = (Vec::new(), Vec::new());
        events.clone().for_each(|FollowedEvent { first_locator, .. }| {
            let mark = mark_for(marks, first_locator);
            if mark.is_none() {
                unmarked.push(is_read.len());
                digests.push(first_locator.digest());
            }
            is_read.push(mark.is_some_and(|mark| first_locator <= mark));
        });
        for (at, is_in_span) in unmarked.into_iter().zip(span::find(spans, &digests)) {
            is_read[at] = is_in_span;
        }
        let read = events.clone().enumerate().filter_map(|(at, event)| is_read[at].then_some(event));
        let mut was_abandoned = abandoned::find(abandoned, read).into_iter();
        events.enumerate().for_each(|(at, event)| match is_read[at].then(|| was_abandoned.next() == Some(true)) {
            None => each(event, Known::Nothing),
            Some(false) => each(event, Known::AsLive),
            Some(true) => each(event, Known::AsAbandoned),
        });
    }
}

impl Outline {
    /// See [`Cursor::unread`].
    pub fn unread(&self, cursor: &Cursor) -> Vec<usize> {
        if let Position::After(locator) = cursor.0 {
            return (position_after(self, locator)..self.len()).collect();
        }
        let mut unread = Vec::new();
        cursor.for_each_known(self, |event, known| {
            if event.replaced.is_none() && (known == Known::Nothing || known == Known::AsAbandoned && event.live) {
                unread.push(event.position);
            }
        });
        unread
    }

    /// See [`Cursor::taken_back`]. `read` gives the event at a position.
    pub fn taken_back<E>(
        &self,
        cursor: &Cursor,
        mut read: impl FnMut(usize) -> Result<Event, E>,
    ) -> Result<Vec<Event>, E> {
        let mut places = Vec::new();
        if self.has_abandoned() {
            cursor.for_each_known(self, |event, known| {
                if known == Known::AsLive && !event.live {
                    places.push(event);
                }
            });
        }
        let mut gone = Vec::new();
        for FollowedEvent { position, replaced, .. } in places {
            let shown = read(position)?;
            gone.extend(match replaced {
                Some(index) => shown.replaced().get(index).cloned(),
                None => Some(shown),
            });
        }
        self.use_first_locators(&mut gone);
        Ok(gone)
    }

    /// See [`Cursor::after`].
    pub fn cursor_after(&self, unread: &[usize]) -> Cursor {
        let mut is_unread = vec![false; self.len()];
        for &position in unread.iter().filter(|position| **position < self.len()) {
            is_unread[position] = true;
        }
        let was_read = |event: &FollowedEvent| event.replaced.is_some() || !is_unread[event.position];
        let files = files_of(self, was_read);
        if files.iter().all(|file| file.read == 0) {
            return Cursor::default();
        }
        let marks: Vec<Locator> = files.iter().filter_map(FileEvents::mark).take(MAX_MARKS).collect();
        let (mut digests, mut is_read) = (Vec::new(), Vec::new());
        if marks.len() < files.len() {
            self.followed().filter(|event| mark_for(&marks, event.first_locator).is_none()).for_each(|event| {
                digests.push(event.first_locator.digest());
                is_read.push(was_read(&event));
            });
        }
        let abandoned = self.has_abandoned().then(|| abandoned::describe(self.followed().filter(was_read)));
        let spans = span::describe(&digests, &is_read);
        Cursor(Position::Read { marks, spans, abandoned: abandoned.unwrap_or_default() })
    }
}

/// If the event is gone, reading goes on after what preceded it in its file, or else from the start.
fn position_after(outline: &Outline, locator: Locator) -> usize {
    let precedes = |event: &EventStub| event.locator.file() == locator.file() && event.locator < locator;
    let mut last_read = outline.position_of(locator);
    if last_read.is_none() && locator.has_byte_offset() {
        last_read = outline.iter().rposition(precedes);
    }
    last_read.map_or(0, |position| position + 1)
}

fn mark_for(marks: &[Locator], locator: Locator) -> Option<Locator> {
    marks.iter().copied().find(|mark| mark.file() == locator.file())
}

/// The events of one generation of one part.
#[derive(Default)]
struct FileEvents {
    read: usize,
    last_read: Option<Locator>,
    first_unread: Option<Locator>,
    is_unordered: bool,
}

impl FileEvents {
    fn add(&mut self, locator: Locator, is_read: bool) {
        self.is_unordered |= !locator.has_byte_offset();
        if is_read {
            self.read += 1;
            self.last_read = self.last_read.max(Some(locator));
        } else if self.first_unread.is_none_or(|first| locator < first) {
            self.first_unread = Some(locator);
        }
    }

    /// The locator that divides the read from the unread, if there is one.
    fn mark(&self) -> Option<Locator> {
        self.last_read.filter(|last| !self.is_unordered && self.first_unread.is_none_or(|unread| unread > *last))
    }
}

/// Those of which most was read come first.
fn files_of(outline: &Outline, was_read: impl Fn(&FollowedEvent) -> bool) -> Vec<FileEvents> {
    let mut files = BTreeMap::<_, FileEvents>::new();
    // Nearly every event is in the file of the one before it.
    let mut current = None::<(_, FileEvents)>;
    outline.followed().for_each(|event| {
        let file = event.first_locator.file();
        if let Some((previous, events)) = current.take_if(|(previous, _)| *previous != file) {
            files.insert(previous, events);
        }
        let (_, events) = current.get_or_insert_with(|| (file, files.remove(&file).unwrap_or_default()));
        events.add(event.first_locator, was_read(&event));
    });
    files.extend(current);
    let mut files: Vec<FileEvents> = files.into_values().collect();
    files.sort_by_key(|file| Reverse(file.read));
    files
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
