use jiff::Timestamp;

use super::Entry;
use crate::{CarriedFrom, Edit, Event, EventKind, Facts, GapReason, Locator, Response, Speed, Tier, Usage};

/// Collects what one record means.
#[derive(Debug)]
pub struct Output<'a, L> {
    entry: Entry<L>,
    at: Option<Timestamp>,
    is_carried: bool,
    facts: &'a mut Facts,
    responses: &'a mut Vec<Response>,
}

impl<'a, L> Output<'a, L> {
    pub(super) fn new(locator: Locator, facts: &'a mut Facts, responses: &'a mut Vec<Response>) -> Self {
        Self { entry: Entry::new(locator), at: None, is_carried: false, facts, responses }
    }

    pub(super) fn finish(mut self) -> Entry<L> {
        for event in &mut self.entry.events {
            if let Some(origin) = CarriedFrom::mark(event, self.is_carried) {
                self.facts.carried_from.get_or_insert(origin);
            }
            self.facts.note_event(event);
        }
        self.entry
    }

    /// Forgets the events of an attempt that failed.
    pub(super) fn clear(&mut self) {
        self.entry.events.clear();
    }

    /// What the part has said about its session so far.
    pub fn facts(&mut self) -> &mut Facts {
        self.facts
    }

    /// Sets the time of the events and responses that follow, and counts it as activity.
    pub fn happened_at(&mut self, at: Option<Timestamp>) {
        self.at = at;
        if let Some(at) = at {
            self.facts.note_activity(at);
        }
    }

    /// Says that Longhouse wrote this record, to carry another session's conversation over. Its events are
    /// shown, and are neither counted nor found here.
    pub fn carried(&mut self) {
        self.is_carried = true;
    }

    /// Passes a note on this record to [`Renderer::arrange`](super::Renderer::arrange).
    pub fn link(&mut self, link: L) {
        self.entry.link = Some(link);
    }

    /// Adds an event.
    pub fn event(&mut self, kind: EventKind, text: impl Into<String>) -> &mut Event {
        let locator = self.entry.locator.nth(self.entry.events.len() as u32);
        self.entry.events.push_mut(Event::new(kind, text.into(), self.at, locator))
    }

    /// The events that this record has given so far.
    pub fn events(&mut self) -> &mut [Event] {
        &mut self.entry.events
    }

    /// Adds context that is the same in most sessions, and so is left out of search.
    pub fn boilerplate(&mut self, text: impl Into<String>) {
        self.event(EventKind::Context, text).searchable = false;
    }

    /// Adds a tool call. `input` is its arguments as a person would read them.
    pub fn tool_call(&mut self, tool: &str, call_id: Option<&str>, input: impl Into<String>) -> &mut Event {
        let event = self.event(EventKind::ToolCall, input);
        event.tool = Some(tool.to_owned());
        event.call_id = call_id.map(str::to_owned);
        event
    }

    /// Adds a tool result.
    pub fn tool_result(&mut self, call_id: Option<&str>, output: impl Into<String>, is_error: bool) -> &mut Event {
        let event = self.event(EventKind::ToolResult, output);
        event.call_id = call_id.map(str::to_owned);
        event.is_error = is_error;
        event
    }

    /// Adds a change to a file that did take place, with the id of the call that made it.
    pub fn file_change(&mut self, call_id: Option<&str>, edit: Edit) -> &mut Event {
        let text = if edit.diff.is_empty() { edit.path.clone() } else { format!("{}\n{}", edit.path, edit.diff) };
        let event = self.event(EventKind::FileChange, text);
        event.call_id = call_id.map(str::to_owned);
        for path in edit.moved_from.iter().chain([&edit.path]) {
            event.changes(path);
        }
        event.edit = Some(Box::new(edit));
        event
    }

    /// Adds a gap.
    pub fn gap(&mut self, reason: GapReason, detail: impl Into<String>) {
        self.event(EventKind::Gap, detail).reason = Some(reason);
    }

    /// Adds a gap for something whose type is not known, as in `unknown("record", "hologram")`.
    pub fn unknown(&mut self, what: &str, kind: &str) {
        let kind = &kind[..kind.floor_char_boundary(80)];
        self.gap(GapReason::UnknownKind, format!("unknown {what} type {kind:?}"));
    }

    /// Reports what a model response of this session's own spent. See [`Response`] on `id`.
    pub fn response(&mut self, id: impl Into<String>, model: Option<&str>, usage: Usage) -> &mut Response {
        if model.is_some() && self.facts.model.as_deref() != model {
            self.facts.model = model.map(str::to_owned);
        }
        self.responses.push_mut(Response {
            id: id.into(),
            model: model.map(str::to_owned),
            at: self.at,
            usage,
            tier: Tier::Reported,
            speed: Speed::Standard,
            searches: 0,
            billing: None,
            billed_usd: None,
            relayed: false,
        })
    }
}
