//! What the logs and the database have in common: numbered steps, and calls paired with results by number.

use jiff::Timestamp;
use longhouse_core::EventKind;
use serde::{Deserialize, Serialize};

use crate::common::arguments::Arguments;

pub(super) type Output<'a> = longhouse_core::Output<'a, Step>;

/// What `decode` tells `arrange` about a step.
pub(super) struct Step {
    pub(super) index: u64,
    pub(super) at: Option<Timestamp>,
    pub(super) role: Role,
}

pub(super) enum Role {
    Input,
    Response,
    Result,
    /// An error, which is a tool's if it stands in a result's place.
    Error,
    /// A step of unknown type, with the result that it is if it stands in a result's place.
    Unknown {
        text: String,
        failed: bool,
    },
    Other,
}

/// Calls have no ids. Call `k` of response `n` is answered by step `n + 1 + k`, so that number serves.
pub(super) fn call_id(result_index: u64) -> String {
    format!("step-{result_index}")
}

/// The calls of the last response, and the results that were logged before theirs.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pairing {
    awaited: Vec<Call>,
    succeeded_early: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct Call {
    result_index: u64,
    starts_subagents: bool,
    edits: Option<String>,
}

impl Pairing {
    /// Adds the calls of the response at `index`.
    pub(super) fn call<'a>(
        &mut self,
        index: u64,
        calls: impl Iterator<Item = (&'a str, Arguments<'a>)>,
        out: &mut Output<'_>,
    ) {
        self.awaited.clear();
        for (position, (tool, arguments)) in (1..).zip(calls) {
            let result_index = index.saturating_add(position);
            let event = out.tool_call(tool, Some(&call_id(result_index)), arguments.text());
            let path = ["AbsolutePath", "TargetFile", "Path"].into_iter().find_map(|name| arguments.get(name));
            if let ("view_file" | "read_file", Some(path)) = (tool, path) {
                event.reads(path);
            }
            let edits = path.filter(|_| is_edit(tool)).map(str::to_owned);
            if self.succeeded_early.contains(&result_index) {
                if let Some(path) = edits {
                    event.changes(path);
                }
            } else {
                self.awaited.push(Call { result_index, starts_subagents: tool == "invoke_subagent", edits });
            }
        }
        self.succeeded_early.clear();
    }

    /// Adds the result at `index`.
    pub(super) fn answer(&mut self, index: u64, text: String, failed: bool, out: &mut Output<'_>) {
        out.tool_result(Some(&call_id(index)), text, failed);
        match self.awaiting(index) {
            _ if failed => {}
            Some(Call { edits: Some(path), .. }) => drop(out.event(EventKind::FileChange, path).changes(path)),
            None if self.succeeded_early.len() < MAX_EARLY_RESULTS => self.succeeded_early.push(index),
            _ => {}
        }
    }

    pub(super) fn awaits(&self, index: u64) -> bool {
        self.awaiting(index).is_some()
    }

    pub(super) fn awaits_subagents(&self, index: u64) -> bool {
        self.awaiting(index).is_some_and(|call| call.starts_subagents)
    }

    /// A prompt at `index` may be a rewind, after which the numbers from there are used again.
    pub(super) fn restart_at(&mut self, index: u64) {
        self.awaited.retain(|call| call.result_index < index);
        self.succeeded_early.clear();
    }

    fn awaiting(&self, index: u64) -> Option<&Call> {
        let position = self.awaited.binary_search_by_key(&index, |call| call.result_index).ok()?;
        self.awaited.get(position)
    }
}

/// Keeps the state small on a log that holds nothing but results.
const MAX_EARLY_RESULTS: usize = 64;

fn is_edit(tool: &str) -> bool {
    matches!(tool, "write_to_file" | "replace_file_content" | "multi_replace_file_content" | "write_file" | "edit_file")
}

/// Adds an event, unless its text is blank.
pub(super) fn say(kind: EventKind, text: &str, out: &mut Output<'_>) {
    if !text.trim().is_empty() {
        out.event(kind, text.trim());
    }
}
