//! Input that a person types while a turn runs.
//!
//! It is logged as an `enqueue`, and leaves the queue in one of three ways. After a `dequeue` it has a
//! `user` record. After a `popAll` it is back in the input box, unsent. After a `remove` it has joined
//! the running turn: newer versions then write a `queued_command` attachment, and 2.1.92 and older nothing.

use longhouse_core::EventKind;
use serde::{Deserialize, Serialize};

use super::user_text::{self, Segment, Sender};
use super::wire::Line;

const MAX_INPUTS: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Queue {
    /// What a person queued, oldest first. The harness's own entries are left out, since it does not
    /// always log their removal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<QueuedInput>,
    /// A `dequeue` came, and its record has not.
    dequeued: bool,
}

#[derive(Serialize, Deserialize)]
struct QueuedInput {
    text: String,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Stage {
    Waiting,
    /// An attachment has shown it, and its `remove` is still to come.
    Attached,
    /// Its `remove` has shown it, and a record may still repeat it.
    Removed,
    /// As `Removed`, and the model has responded since. The same words in a `user` record were typed again.
    Answered,
}

impl Queue {
    /// Follows a `queue-operation`. Returns the input that it delivers, if this may be its only record.
    pub(super) fn apply_operation(&mut self, line: &mut Line<'_>) -> Option<Segment> {
        let has_content = !line.content.blocks.is_empty();
        let segments = user_text::segments(std::mem::take(&mut line.content.blocks), Sender::Unstated);
        let text = segments.iter().find_map(Segment::typed).map(str::trim);
        let is_named = |input: &QueuedInput| !has_content || Some(input.text.as_str()) == text;
        let queued = self.inputs.iter().position(|input| input.is_queued() && is_named(input));
        match line.operation.text()? {
            "enqueue" => self.add(text?, Stage::Waiting),
            "dequeue" => self.dequeued = true,
            "popAll" => self.inputs.retain(|input| !input.is_queued()),
            // A version that gives a reason also writes the attachment.
            "remove" if line.reason.text().is_none() => {
                let input = self.inputs.remove(queued?);
                if input.stage == Stage::Waiting {
                    self.add(&input.text, Stage::Removed);
                    let kind = if is_slash_command(&input.text) { EventKind::Command } else { EventKind::Prompt };
                    return Some(Segment::Text(kind, input.text));
                }
            }
            _ => {
                self.inputs.remove(queued?);
            }
        }
        None
    }

    /// Removes from a `queued_command` attachment the input that a `remove` operation has already shown.
    pub(super) fn reconcile_attachment(&mut self, segments: &mut Vec<Segment>) {
        segments.retain(|segment| {
            let Some(text) = segment.typed().map(str::trim) else { return true };
            if self.remove_input(text, &[Stage::Removed, Stage::Answered]) {
                return false;
            }
            if let Some(input) =
                self.inputs.iter_mut().find(|input| input.stage == Stage::Waiting && input.text == text)
            {
                input.stage = Stage::Attached;
            }
            true
        });
    }

    /// Removes from a `user` record the input that a `remove` operation has already shown, and takes
    /// the input that the record delivers off the queue.
    pub(super) fn reconcile_user_record(&mut self, segments: &mut Vec<Segment>) {
        if segments.is_empty() {
            return;
        }
        let dequeued = std::mem::take(&mut self.dequeued);
        segments.retain(|segment| {
            let Some(text) = segment.typed().map(str::trim) else { return true };
            // Several inputs can be sent as one, with a line for each.
            let before = self.inputs.len();
            if !self.remove_input(text, &[Stage::Waiting]) && dequeued {
                self.inputs.retain(|input| input.stage != Stage::Waiting || !text.contains(&input.text));
            }
            if self.inputs.len() < before {
                return true;
            }
            if self.remove_input(text, &[Stage::Removed]) || (dequeued && self.remove_input(text, &[Stage::Answered])) {
                return false;
            }
            // The record can differ from what was queued, as when a paste is expanded.
            if dequeued && let Some(oldest) = self.inputs.iter().position(|input| input.stage == Stage::Waiting) {
                self.inputs.remove(oldest);
            }
            self.inputs.retain(|input| matches!(input.stage, Stage::Waiting | Stage::Removed));
            true
        });
    }

    /// Notes that the model has responded.
    pub(super) fn note_response(&mut self) {
        for input in self.inputs.iter_mut().filter(|input| input.stage == Stage::Removed) {
            input.stage = Stage::Answered;
        }
    }

    fn add(&mut self, text: &str, stage: Stage) {
        if self.inputs.len() == MAX_INPUTS {
            let least_needed = self.inputs.iter().position(|input| !input.is_queued());
            self.inputs.remove(least_needed.unwrap_or(0));
        }
        self.inputs.push(QueuedInput { text: text.into(), stage });
    }

    /// Removes the oldest input that has this text and is at one of `stages`. Returns whether there was one.
    fn remove_input(&mut self, text: &str, stages: &[Stage]) -> bool {
        let is_match = |input: &QueuedInput| stages.contains(&input.stage) && input.text == text;
        let Some(position) = self.inputs.iter().position(is_match) else { return false };
        self.inputs.remove(position);
        true
    }
}

impl QueuedInput {
    fn is_queued(&self) -> bool {
        matches!(self.stage, Stage::Waiting | Stage::Attached)
    }
}

/// `/model` is one, and `/etc/hosts is wrong` is not.
fn is_slash_command(text: &str) -> bool {
    let name = text.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    name.is_some_and(|name| !name.is_empty() && !name.contains(['/', '.']))
}
