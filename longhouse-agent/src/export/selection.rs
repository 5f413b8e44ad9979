//! Which part of a session an export holds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use longhouse_archive::{Session, Timeline};
use longhouse_core::{Event, EventKind, EventStub, Locator, Outline, Relation};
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
        const IN_MEMORY: &str = "memory can always be read";
        let timeline = Timeline::from(events);
        let range = self.range(timeline.outline())?;
        Ok(Selected {
            events: timeline.events(self.positions(timeline.outline(), range.clone())).expect(IN_MEMORY),
            subagents: self.subagents_among(children, session, &timeline, range).expect(IN_MEMORY),
        })
    }

    /// The positions of the events that it takes of its [`range`](Self::range).
    pub fn positions(&self, outline: &Outline, range: Range<usize>) -> Vec<usize> {
        let is_prose = |event: &EventStub| {
            matches!(event.kind, EventKind::Prompt | EventKind::Reply) && (self.subagents || !event.nested)
        };
        range.filter(|at| self.is_on_thread(&outline[*at]) && (!self.prose || is_prose(&outline[*at]))).collect()
    }

    /// Those of a session's `children` that it takes: the subagents that were started in its [`range`](Self::range).
    pub fn subagents_among(
        &self,
        mut children: Vec<Session>,
        session: &Session,
        timeline: &Timeline<'_>,
        range: Range<usize>,
    ) -> Result<Vec<Session>, longhouse_archive::Error> {
        children.retain(|child| {
            // The subagents of a hidden session are all hidden with it, and it was asked for by name.
            let is_listed = !child.hidden || session.hidden;
            self.subagents && child.summary.relation == Some(Relation::Subagent) && is_listed
        });
        // A subagent was started at the last event that is not later than its start. Times need not rise, so
        // the search begins at the session's end.
        let outline = timeline.outline();
        let mut unplaced: BTreeSet<_> = children.iter().filter_map(|child| child.summary.started_at).collect();
        let mut places = BTreeMap::new();
        for position in (range.start..outline.len()).rev() {
            if unplaced.is_empty() {
                break;
            }
            if let Some(at) = timeline.event(position)?.at {
                places.extend(unplaced.split_off(&at).into_iter().map(|started| (started, position)));
            }
        }
        children.retain(|child| match child.summary.started_at.and_then(|started| places.get(&started)) {
            Some(place) => range.contains(place) && self.is_on_thread(&outline[*place]),
            None => range.len() == outline.len(),
        });
        Ok(children)
    }

    fn is_on_thread(&self, event: &EventStub) -> bool {
        event.live || self.branches
    }

    /// The positions that its `from` and `to` enclose.
    pub fn range(&self, events: &Outline) -> Result<Range<usize>, RangeError> {
        let start = self.from.as_deref().map(|from| span(from, events)).transpose()?.map_or(0, |span| span.start);
        match self.to.as_deref().map(|to| span(to, events)).transpose()? {
            Some(last) if last.end <= start => Err(RangeError::Backwards),
            Some(last) => Ok(start..last.end),
            None => Ok(start..events.len()),
        }
    }
}

/// The events that one end of a range names. A turn lasts from a live prompt until the next.
fn span(end: &str, events: &Outline) -> Result<Range<usize>, RangeError> {
    if let Ok(number) = end.parse::<usize>() {
        let starts_a_turn = |event: &EventStub| event.kind == EventKind::Prompt && event.live && !event.nested;
        let starts: Vec<_> = (0..events.len()).filter(|place| starts_a_turn(&events[*place])).collect();
        let start = number.checked_sub(1).and_then(|index| starts.get(index));
        let start = start.ok_or(RangeError::NoTurn { number, turns: starts.len() })?;
        return Ok(*start..starts.get(number).copied().unwrap_or(events.len()));
    }
    let locator: Locator = end.parse().map_err(|_| RangeError::Malformed(end.to_owned()))?;
    let place = events.position_of(locator).ok_or(RangeError::NoEvent(locator))?;
    Ok(place..place + 1)
}
