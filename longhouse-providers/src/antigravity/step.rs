//! What the logs and the database have in common: numbered steps, and calls paired with results by number.

use jiff::Timestamp;
use longhouse_core::{Edit, EventKind};
use serde::{Deserialize, Serialize};

use super::tokens::Meter;
use super::tools;
use crate::common::arguments::Arguments;
use crate::common::readable;

pub(super) type Out<'a> = longhouse_core::Output<'a, Step>;

/// What `decode` tells `arrange` about a step.
pub(super) struct Step {
    pub(super) index: u64,
    pub(super) at: Option<Timestamp>,
    pub(super) kind: StepKind,
}

pub(super) enum StepKind {
    Input,
    Response,
    Result,
    /// An error. It is a tool's if it has the number that a call's result would have.
    Error,
    /// A step of unknown type. It becomes a result with this text if it has the number that a call's result would have.
    Unknown {
        text: String,
        failed: bool,
    },
    /// The message that the background command of the step `index` has ended.
    TaskEnd {
        index: u64,
        exit_code: i64,
    },
    /// A step of the database whose content is not decoded, by its type's number.
    Undecoded(i64),
    Other,
}

/// What decoding remembers within one log or database.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    pub(super) pairing: Pairing,
    pub(super) meter: Meter,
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
    edit: Option<Edit>,
}

impl Pairing {
    /// Adds the calls of the response at `index`, each a tool and its JSON arguments.
    pub(super) fn add_calls<'a>(
        &mut self,
        index: u64,
        calls: impl Iterator<Item = (&'a str, impl AsRef<str>)>,
        out: &mut Out<'_>,
    ) {
        self.awaited.clear();
        let mut made = Vec::new();
        for (position, (tool, json)) in (1..).zip(calls) {
            let json = json.as_ref();
            let result_index = index.saturating_add(position);
            let id = call_id(result_index);
            let arguments = Arguments::parse(json);
            let event = out.tool_call(tool, Some(&id), readable::arguments(json, &[])).with_input(json);
            match tool {
                "view_file" | "read_file" if let Some(path) = tools::path(&arguments) => {
                    event.reads(path);
                }
                "run_command" if let Some(command) = arguments.get("CommandLine") => {
                    event.runs(command);
                }
                _ => {}
            }
            let edit = tools::intended_edit(tool, &arguments);
            if !self.succeeded_early.contains(&result_index) {
                self.awaited.push(Call { result_index, starts_subagents: tool == "invoke_subagent", edit });
            } else if let Some(edit) = edit {
                made.push((id, edit));
            }
        }
        for (id, edit) in made {
            out.file_change(Some(&id), edit);
        }
        self.succeeded_early.clear();
    }

    /// Adds the result at `index`. Older steps have the exit code apart, and newer ones only in their text.
    pub(super) fn add_result(
        &mut self,
        index: u64,
        text: &str,
        failed: bool,
        exit_code: Option<i64>,
        out: &mut Out<'_>,
    ) {
        let id = call_id(index);
        let end = tools::command_end(text);
        let result = out.tool_result(Some(&id), end.map_or(text, |(_, output)| output), failed);
        if let Some(code) = exit_code.or(end.map(|(code, _)| code)) {
            result.exited(code);
        }
        if failed {
            return;
        }
        if let Some(call) = self.awaiting(index) {
            if let Some(edit) = call.edit.clone() {
                out.file_change(Some(&id), tools::confirmed_edit(edit, text));
            }
        } else if self.succeeded_early.len() < MAX_EARLY_RESULTS {
            self.succeeded_early.push(index);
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

/// Adds an event, unless its text is blank.
pub(super) fn add_text(kind: EventKind, text: &str, out: &mut Out<'_>) {
    if !text.trim().is_empty() {
        out.event(kind, text.trim());
    }
}
