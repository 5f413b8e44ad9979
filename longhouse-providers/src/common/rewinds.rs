//! The thread of a log that only grows, in which a record takes back the last turns.

use longhouse_core::Event;

/// Collects a session's events in order. Each live turn has a label of the caller's choice.
#[derive(Debug, Default)]
pub struct Rewinds<T> {
    events: Vec<Event>,
    /// The positions of the events that no rewind has taken back.
    kept: Vec<usize>,
    /// Each live turn's label, and how many events were kept before it.
    turns: Vec<(T, usize)>,
}

impl<T> Rewinds<T> {
    /// Says that the next events begin a turn.
    pub fn begin_turn(&mut self, label: T) {
        self.turns.push((label, self.kept.len()));
    }

    /// Adds events to the last turn.
    pub fn extend(&mut self, events: Vec<Event>) {
        self.kept.extend(self.events.len()..self.events.len() + events.len());
        self.events.extend(events);
    }

    /// The label of the last live turn.
    pub fn last_turn(&self) -> Option<&T> {
        self.turns.last().map(|(label, _)| label)
    }

    /// Abandons the last live turn. Returns whether there was one.
    pub fn take_back_turn(&mut self) -> bool {
        let Some((_, start)) = self.turns.pop() else { return false };
        for position in self.kept.drain(start..) {
            self.events[position].live = false;
        }
        true
    }

    /// All the events, live and abandoned.
    pub fn into_events(self) -> Vec<Event> {
        self.events
    }
}
