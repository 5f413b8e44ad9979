//! Tool calls and their results.

use longhouse_core::{EventKind, Record};
use serde::{Deserialize, Serialize};

use super::content::Block;
use super::wire::ToolUseResult;
use super::{Out, edits, feedback, tool_text};
use crate::common::arguments::Arguments;

const MAX_OPEN_CALLS: usize = 128;
const SHELLS: &[&str] = &["Bash", "PowerShell"];
const EDITORS: &[&str] = &["Write", "Edit", "MultiEdit", "NotebookEdit"];

/// The shell calls and edits that have no result yet, by call id. A result does not name its tool.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct OpenCalls(Vec<(String, OpenCall)>);

#[derive(Serialize, Deserialize)]
enum OpenCall {
    Shell,
    BackgroundShell,
    Edit { path: String },
}

impl OpenCalls {
    /// Whether this block is the result of an open call.
    pub(super) fn awaits(&self, result: &Block<'_>) -> bool {
        self.0.iter().any(|(id, _)| Some(id.as_str()) == result.tool_use_id.text())
    }

    fn open(&mut self, id: &str, call: OpenCall) {
        if self.0.len() == MAX_OPEN_CALLS {
            self.0.remove(0);
        }
        self.0.push((id.into(), call));
    }

    fn close(&mut self, id: &str) -> Option<OpenCall> {
        let position = self.0.iter().position(|(open, _)| open == id)?;
        Some(self.0.remove(position).1)
    }
}

/// Whether this block calls a tool that can change files.
pub(super) fn can_change_files(call: &Block<'_>) -> bool {
    call.name.text().is_some_and(|tool| SHELLS.contains(&tool) || EDITORS.contains(&tool))
}

pub(super) fn call(block: &Block<'_>, calls: &mut OpenCalls, out: &mut Out<'_>) {
    let tool = block.name.text().unwrap_or_default();
    let id = block.id.text();
    let json = without_lone_surrogates(block.input.map_or("{}", |input| input.get()));
    let arguments = Arguments::parse(&json);
    let event = out.tool_call(tool, id, tool_text::of(tool, &arguments));
    let path = arguments.get("file_path").or_else(|| arguments.get("notebook_path"));
    let open = match (path, arguments.get("command")) {
        (_, Some(command)) if SHELLS.contains(&tool) => {
            event.runs(command);
            Some(if arguments.get("run_in_background") == Some("true") {
                OpenCall::BackgroundShell
            } else {
                OpenCall::Shell
            })
        }
        (Some(path), _) if EDITORS.contains(&tool) => Some(OpenCall::Edit { path: path.into() }),
        (Some(path), _) if matches!(tool, "Read" | "NotebookRead") => {
            event.reads(path);
            None
        }
        _ => None,
    };
    event.with_input(json);
    if let (Some(id), Some(open)) = (id, open) {
        calls.open(id, open);
    }
}

/// Replaces lone surrogate escapes, which raw JSON is not checked for when its record is parsed.
fn without_lone_surrogates(json: &str) -> String {
    if json.contains("\\ud")
        && let Some(bytes) = Record::repair_json(json.as_bytes())
        && let Ok(repaired) = String::from_utf8(bytes)
    {
        return repaired;
    }
    json.to_owned()
}

pub(super) fn result(block: Block<'_>, outcome: Option<&ToolUseResult<'_>>, calls: &mut OpenCalls, out: &mut Out<'_>) {
    let id = block.tool_use_id.text();
    let failed = block.is_error.is_set() || block.content.blocks.iter().any(Block::is_server_error);
    let (text, unknown) = block.content.into_text();
    let call = id.and_then(|id| calls.close(id)).or_else(|| outcome.and_then(infer_call));

    let exit_code = match call {
        _ if failed => failure_code(&text),
        Some(OpenCall::Shell) => success_code(&text, outcome),
        _ => None,
    };
    let edit = match &call {
        Some(OpenCall::Edit { path }) if !failed => {
            Some(edits::recorded(outcome.and_then(|outcome| outcome.file_path.text()).unwrap_or(path), &text, outcome))
        }
        _ => None,
    };
    let typed = if failed {
        feedback::typed_with_refusal(&text).map(str::to_owned)
    } else {
        outcome.and_then(feedback::typed_in_answers)
    };

    out.tool_result(id, text, failed).exit_code = exit_code;
    unknown.iter().for_each(|kind| out.unknown("block", kind));
    if let Some(edit) = edit {
        out.file_change(id, edit);
    }
    if let Some(words) = typed {
        out.event(EventKind::Prompt, words);
    }
}

/// A quick result can be written before its call, and then only its outcome tells the tool.
fn infer_call(outcome: &ToolUseResult<'_>) -> Option<OpenCall> {
    match outcome.file_path.text() {
        Some(path) if outcome.structured_patch.is_some() => Some(OpenCall::Edit { path: path.into() }),
        _ => outcome.stdout.map(|_| OpenCall::Shell),
    }
}

/// A call that was refused or cancelled fails without a code.
fn failure_code(text: &str) -> Option<i64> {
    let line = text.strip_prefix("Error: ").unwrap_or(text).strip_prefix("Exit code ")?.lines().next()?;
    line.trim().parse().ok()
}

/// `None` for a command that goes on in the background, or that was interrupted.
fn success_code(text: &str, outcome: Option<&ToolUseResult<'_>>) -> Option<i64> {
    let first_line = text.lines().next().unwrap_or_default();
    let is_in_background =
        first_line.starts_with("Command ") && first_line.contains("background") && first_line.contains("ID: ");
    match outcome {
        _ if is_in_background => None,
        Some(outcome) if outcome.background_task_id.text().is_some() || outcome.interrupted.is_set() => None,
        // Code 1 from `grep`, `diff` or `test` is an answer, so Claude Code explains it and reports no error.
        Some(outcome) if outcome.return_code_interpretation.text().is_some() => Some(1),
        _ => Some(0),
    }
}
