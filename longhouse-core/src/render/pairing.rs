//! Pairs results and file changes with their calls. Every view of a session relies on this one pairing.

use std::collections::{HashMap, VecDeque};

use crate::{Event, EventKind};

/// How many waiting calls are searched for a result's tool. It keeps pairing linear on any input.
const MAX_CALLS_SEARCHED: usize = 64;

/// Points each result and file change at its call, and copies between a call and its result what
/// only one of them records: the tool, the command and the exit code.
pub(super) fn pair(events: &mut [Event]) {
    // Abandoned and live calls are kept apart, since a rewound turn can use an id again.
    let mut calls: [Calls; 2] = Default::default();
    for position in 0..events.len() {
        let event = &events[position];
        let own = usize::from(event.live);
        let found = match event.kind {
            EventKind::ToolCall => {
                calls[own].add(event, position);
                continue;
            }
            EventKind::Prompt => {
                calls[own].unanswered.remove(&None);
                calls[own].last = None;
                continue;
            }
            EventKind::ToolResult => calls[own].answer(event, events).or_else(|| calls[1 - own].with_id(event)),
            EventKind::FileChange => calls[own].maker_of(event),
            _ => continue,
        };
        if let Some(call) = found {
            let (earlier, rest) = events.split_at_mut(position);
            join(&mut earlier[call], &mut rest[0]);
        }
    }
}

fn join(call: &mut Event, outcome: &mut Event) {
    outcome.call = Some(call.locator);
    if outcome.kind != EventKind::ToolResult {
        return;
    }
    outcome.tool = outcome.tool.take().or_else(|| call.tool.clone());
    outcome.command = outcome.command.take().or_else(|| call.command.clone());
    call.command = call.command.take().or_else(|| outcome.command.clone());
    outcome.exit_code = outcome.exit_code.or(call.exit_code);
    call.exit_code = outcome.exit_code;
}

/// The calls seen so far, each as its position among the events.
#[derive(Default)]
struct Calls {
    /// The calls with no result yet, oldest first. Some providers give no ids, and some gateways repeat them.
    unanswered: HashMap<Option<String>, VecDeque<usize>>,
    /// The call of each id that was made or answered last.
    by_id: HashMap<String, usize>,
    /// The call of this turn that was made or answered last.
    last: Option<usize>,
    /// Whether a result came after the last call, so that a further call is of another response.
    answering: bool,
}

impl Calls {
    fn add(&mut self, call: &Event, position: usize) {
        let waiting = self.unanswered.entry(call.call_id.clone()).or_default();
        if std::mem::take(&mut self.answering) {
            // An earlier response's call of this id will get no result now.
            waiting.clear();
        }
        waiting.push_back(position);
        self.note(call, position);
    }

    fn answer(&mut self, result: &Event, events: &[Event]) -> Option<usize> {
        let waiting = self.unanswered.get_mut(&result.call_id);
        let oldest = waiting.and_then(|waiting| {
            let of_its_tool =
                waiting.iter().take(MAX_CALLS_SEARCHED).position(|&call| events[call].tool == result.tool);
            waiting.remove(of_its_tool.unwrap_or(0))
        });
        let call = oldest.or_else(|| self.with_id(result))?;
        self.answering = true;
        self.note(result, call);
        Some(call)
    }

    fn maker_of(&self, change: &Event) -> Option<usize> {
        if change.call_id.is_some() { self.with_id(change) } else { self.last }
    }

    fn with_id(&self, event: &Event) -> Option<usize> {
        self.by_id.get(event.call_id.as_ref()?).copied()
    }

    fn note(&mut self, event: &Event, call: usize) {
        self.last = Some(call);
        if let Some(id) = &event.call_id {
            self.by_id.insert(id.clone(), call);
        }
    }
}
