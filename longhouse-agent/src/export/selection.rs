//! Which part of a session an export holds.

use std::ops::Range;

use longhouse_archive::Session;
use longhouse_core::{Event, EventKind, Locator, Relation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The part of a session to export. The default is all of its live thread, without subagents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    /// Include what was rewound or undone.
    pub branches: bool,
    /// Only prompts and replies.
    pub prose: bool,
    /// Where to start: the number of a turn, from 1, or the locator of an event.
    pub from: Option<String>,
    /// Where to end, that turn or event included.
    pub to: Option<String>,
    /// Include the subagents that were started in this part, at any depth.
    pub subagents: bool,
}

/// What a [`Selection`] takes of one session.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Selected {
    /// Its events.
    pub events: Vec<Event>,
    /// Its own subagents.
    pub subagents: Vec<Session>,
}

/// A range that the session does not have.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RangeError {
    /// An end is neither a number nor a locator.
    #[error("{0:.60?} is neither the number of a turn nor the locator of an event")]
    Malformed(String),
    /// There is no turn with this number.
    #[error("there is no turn {number}; turns count from 1, and the session has {turns}")]
    NoTurn {
        /// The number that was given.
        number: usize,
        /// How many turns there are.
        turns: usize,
    },
    /// There is no event with this locator.
    #[error("the session has no event with the locator {0}; `show --json --branches` lists them")]
    NoEvent(Locator),
    /// The end comes before the start.
    #[error("the range ends before it starts; swap `from` and `to`")]
    Backwards,
}

impl Selection {
    /// Takes its part of a session's `events`, abandoned ones included, and of the session's `children`.
    pub fn apply(&self, session: &Session, events: Vec<Event>, children: Vec<Session>) -> Result<Selected, RangeError> {
        let range = self.range(&events)?;
        let is_on_thread = |event: &Event| event.live || self.branches;
        let was_started_within = |child: &Session| {
            let started = child.summary.started_at;
            match events.iter().rposition(|event| event.at.is_some() && event.at <= started) {
                Some(place) => range.contains(&place) && is_on_thread(&events[place]),
                None => range.len() == events.len(),
            }
        };
        let is_wanted = |child: &Session| {
            // The subagents of a hidden session are all hidden with it, and it was asked for by name.
            let is_listed = !child.hidden || session.hidden;
            self.subagents
                && child.summary.relation == Some(Relation::Subagent)
                && is_listed
                && was_started_within(child)
        };
        let subagents = children.into_iter().filter(is_wanted).collect();

        let is_prose = |event: &Event| {
            matches!(event.kind, EventKind::Prompt | EventKind::Reply) && (self.subagents || !event.nested)
        };
        let within = events.into_iter().take(range.end).skip(range.start);
        let events = within.filter(|event| is_on_thread(event) && (!self.prose || is_prose(event))).collect();
        Ok(Selected { events, subagents })
    }

    fn range(&self, events: &[Event]) -> Result<Range<usize>, RangeError> {
        let start = self.from.as_deref().map(|from| span(from, events)).transpose()?.map_or(0, |span| span.start);
        match self.to.as_deref().map(|to| span(to, events)).transpose()? {
            Some(last) if last.end <= start => Err(RangeError::Backwards),
            Some(last) => Ok(start..last.end),
            None => Ok(start..events.len()),
        }
    }
}

/// The events that one end of a range names. A turn lasts from a live prompt until the next.
fn span(end: &str, events: &[Event]) -> Result<Range<usize>, RangeError> {
    if let Ok(number) = end.parse::<usize>() {
        let starts_a_turn = |event: &Event| event.kind == EventKind::Prompt && event.live && !event.nested;
        let starts: Vec<_> = (0..events.len()).filter(|place| starts_a_turn(&events[*place])).collect();
        let start = number.checked_sub(1).and_then(|index| starts.get(index));
        let start = start.ok_or(RangeError::NoTurn { number, turns: starts.len() })?;
        return Ok(*start..starts.get(number).copied().unwrap_or(events.len()));
    }
    let locator: Locator = end.parse().map_err(|_| RangeError::Malformed(end.to_owned()))?;
    let place = events.iter().position(|event| event.has_locator(locator)).ok_or(RangeError::NoEvent(locator))?;
    Ok(place..place + 1)
}
