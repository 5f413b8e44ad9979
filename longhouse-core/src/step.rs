//! A session as a reader follows it: each call together with what came of it.

use std::collections::HashMap;

use crate::{Edit, Event, EventKind};

/// An event, and for a tool call its results and file changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The event. It is a result or a file change only if its call is not among the events.
    pub event: &'a Event,
    /// The results and file changes whose [`call`](Event::call) this is, in order.
    pub outcomes: Vec<&'a Event>,
}

impl<'a> Step<'a> {
    /// Groups arranged events. Each step stands where its first event did.
    pub fn group(events: impl IntoIterator<Item = &'a Event>) -> Vec<Self> {
        let mut steps: Vec<Self> = Vec::new();
        let mut calls: HashMap<_, usize> = HashMap::new();
        for event in events {
            if let Some(&call) = event.call.and_then(|call| calls.get(&call)) {
                steps[call].outcomes.push(event);
                continue;
            }
            if event.kind == EventKind::ToolCall {
                calls.insert(event.locator, steps.len());
            }
            steps.push(Self { event, outcomes: Vec::new() });
        }
        steps
    }

    /// The event, and then its outcomes.
    pub fn events(&self) -> impl Iterator<Item = &'a Event> {
        std::iter::once(self.event).chain(self.outcomes.iter().copied())
    }

    /// What the tool returned.
    pub fn results(&self) -> impl Iterator<Item = &'a Event> {
        self.events().filter(|event| event.kind == EventKind::ToolResult)
    }

    /// The changes that it made to files.
    pub fn edits(&self) -> impl Iterator<Item = &'a Edit> {
        self.events().filter_map(|event| event.edit.as_deref())
    }

    /// Whether the event or any of its results is an error.
    pub fn failed(&self) -> bool {
        self.events().any(|event| event.is_error)
    }

    /// Whether it failed because it was refused permission.
    pub fn was_denied(&self) -> bool {
        self.events().any(|event| event.denied)
    }
}
