//! A session's events without their text, which is all that paging and following need.

mod packing;

use std::ops::Deref;

use foldhash::HashMap;

use crate::{Event, EventKind, Locator};

/// An [`Event`]'s kind and place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventStub {
    /// What happened.
    pub kind: EventKind,
    /// False on a branch that was abandoned.
    pub live: bool,
    /// See [`Event::nested`].
    pub nested: bool,
    /// See [`Event::from_parent`].
    pub from_parent: bool,
    /// Where it is in the evidence.
    pub locator: Locator,
    /// How many events before it its [call](Event::call) is, or 0 if the outline has none.
    call_distance: u32,
}

impl From<&Event> for EventStub {
    fn from(event: &Event) -> Self {
        let Event { kind, live, nested, from_parent, locator, .. } = *event;
        Self { kind, live, nested, from_parent, locator, call_distance: 0 }
    }
}

/// A stub for each of a session's events, in order, abandoned ones too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    stubs: Vec<EventStub>,
    /// In order, the events whose first locator is another, and those that others are shown in place of.
    rewritten: Vec<FollowedEvent>,
}

/// An event that a follower may have had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FollowedEvent {
    /// Its position, or that of the event which replaced it.
    pub(crate) position: usize,
    /// Which of the events that were replaced there it is, if it is one.
    pub(crate) replaced: Option<usize>,
    pub(crate) first_locator: Locator,
    pub(crate) live: bool,
}

impl Outline {
    /// The outline of all of a session's events.
    pub fn of(timeline: &[Event]) -> Self {
        let mut outline = Self::default();
        outline.replace_from(0, timeline);
        outline
    }

    /// Keeps the first `kept` events, and goes on with `events`.
    pub fn replace_from(&mut self, kept: usize, events: &[Event]) {
        self.stubs.truncate(kept);
        self.rewritten.retain(|event| event.position < kept);
        self.stubs.reserve_exact(events.len());
        let mut new_calls = HashMap::default();
        for event in events {
            let position = self.stubs.len();
            let call = event.call.and_then(|call| {
                let is_call = |stub: &EventStub| stub.kind == EventKind::ToolCall && stub.locator == call;
                new_calls.get(&call).copied().or_else(|| self.stubs.iter().take(kept).rposition(is_call))
            });
            let call_distance = call.and_then(|call| u32::try_from(position - call).ok()).unwrap_or(0);
            if event.kind == EventKind::ToolCall {
                new_calls.insert(event.locator, position);
            }
            self.stubs.push(EventStub { call_distance, ..event.into() });
            self.rewritten.extend(event.replaced().iter().enumerate().map(|(index, replaced)| FollowedEvent {
                position,
                replaced: Some(index),
                first_locator: replaced.first_locator(),
                live: replaced.live,
            }));
            let first_locator = event.first_locator();
            if first_locator != event.locator {
                self.rewritten.push(FollowedEvent { position, replaced: None, first_locator, live: event.live });
            }
        }
    }

    /// Where the event is that has this locator, or first had it.
    pub fn position_of(&self, locator: Locator) -> Option<usize> {
        let moved = self.moved().find(|event| event.first_locator == locator).map(|event| event.position);
        self.stubs.iter().position(|stub| stub.locator == locator).into_iter().chain(moved).min()
    }

    /// Divides ascending positions as [`Step::group`](crate::Step::group) would divide their events, so that a session
    /// can be read one step at a time. Each step is the position of its event, and then those of its outcomes.
    pub fn steps(&self, positions: &[usize]) -> impl Iterator<Item = Vec<usize>> + use<> {
        let with_its_step = |&position: &usize| {
            let call = position - self.stubs[position].call_distance as usize;
            (if positions.binary_search(&call).is_ok() { call } else { position }, position)
        };
        let mut members: Vec<(usize, usize)> = positions.iter().map(with_its_step).collect();
        members.sort_unstable();
        let mut members = members.into_iter().peekable();
        std::iter::from_fn(move || {
            let (first, _) = members.next()?;
            let mut step = vec![first];
            while let Some((_, outcome)) = members.next_if(|(call, _)| *call == first) {
                step.push(outcome);
            }
            Some(step)
        })
    }

    /// Does for some of the session's events what [`Event::use_first_locators`] does for all.
    pub fn use_first_locators(&self, events: &mut [Event]) {
        let moved = self.moved().map(|event| (self.stubs[event.position].locator, event.first_locator));
        let own = events.iter().map(|event| (event.locator, event.first_locator()));
        let first: HashMap<Locator, Locator> = moved.chain(own).collect();
        for event in events {
            event.locator = event.first_locator();
            event.call = event.call.map(|call| first.get(&call).copied().unwrap_or(call));
        }
    }

    /// Each event, after those that it replaced.
    pub(crate) fn followed(&self) -> impl Iterator<Item = FollowedEvent> + Clone {
        let as_it_is = |position: usize| {
            let EventStub { locator, live, .. } = self.stubs[position];
            FollowedEvent { position, replaced: None, first_locator: locator, live }
        };
        let mut next = 0;
        self.rewritten.iter().map(Some).chain([None]).flat_map(move |rewritten| {
            let before = next..rewritten.map_or(self.stubs.len(), |event| event.position);
            next = before.end + usize::from(rewritten.is_some_and(|event| event.replaced.is_none()));
            before.map(as_it_is).chain(rewritten.copied())
        })
    }

    /// Whether any of the [followed](Self::followed) events is not live.
    pub(crate) fn has_abandoned(&self) -> bool {
        self.stubs.iter().any(|stub| !stub.live) || self.rewritten.iter().any(|event| !event.live)
    }

    fn moved(&self) -> impl Iterator<Item = &FollowedEvent> {
        self.rewritten.iter().filter(|event| event.replaced.is_none())
    }
}

impl Deref for Outline {
    type Target = [EventStub];

    fn deref(&self) -> &[EventStub] {
        &self.stubs
    }
}
