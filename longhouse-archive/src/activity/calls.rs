//! A session's shell calls, each with its result.

use foldhash::HashMap;
use jiff::Timestamp;
use longhouse_core::{Event, EventKind};

/// A command line that a session ran.
pub(crate) struct ShellCall<'a> {
    /// Where the call is among the session's events.
    pub(crate) position: usize,
    pub(crate) call: &'a Event,
    pub(crate) command: &'a str,
    pub(crate) result: Option<&'a Event>,
    /// It cannot have started before this. Some providers write a call down only once it has ended.
    pub(crate) not_before: Option<Timestamp>,
}

impl ShellCall<'_> {
    pub(crate) fn output(&self) -> &str {
        self.result.map_or("", |result| &result.text)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.result.is_some_and(|result| result.is_error)
    }
}

/// The calls that were not refused, abandoned ones included. A fork's inherited history is left out.
pub(crate) fn shell_calls(events: &[Event]) -> Vec<ShellCall<'_>> {
    let mut calls: Vec<ShellCall<'_>> = Vec::new();
    let mut places = HashMap::default();
    let mut last_input_at = None;
    for (position, event) in events.iter().enumerate().filter(|(_, event)| !event.from_parent) {
        if event.kind == EventKind::ToolCall
            && let Some(command) = &event.command
        {
            places.insert(event.locator, calls.len());
            let not_before = event.at.into_iter().chain(last_input_at).min();
            calls.push(ShellCall { position, call: event, command, result: None, not_before });
        }
        if event.kind == EventKind::ToolResult
            && let Some(&place) = event.call.and_then(|call| places.get(&call))
        {
            calls[place].result = Some(event);
        }
        if matches!(event.kind, EventKind::Prompt | EventKind::Command | EventKind::ToolResult) && !event.nested {
            last_input_at = event.at;
        }
    }
    // A call that was refused or cancelled fails without an exit code.
    calls.retain(|call| !call.has_failed() || call.call.exit_code.is_some());
    calls
}
