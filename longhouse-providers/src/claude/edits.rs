//! What a `Write`, `Edit`, `MultiEdit` or `NotebookEdit` did to its file.
//!
//! The result usually records a patch. Where it does not, `decode` gives only the path, and the diff is
//! worked out from the call when the session is arranged. That keeps whole files out of `decode`'s state.

use std::collections::HashMap;
use std::fmt::Write;

use longhouse_core::{Edit, EditAction, Event, EventKind};
use serde::Deserialize;

use super::wire::ToolUseResult;
use crate::common::wire::{Str, try_parse};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hunk<'a> {
    old_start: u64,
    old_lines: u64,
    new_start: u64,
    new_lines: u64,
    #[serde(borrow)]
    lines: Vec<Str<'a>>,
}

/// Text that a call replaces.
#[derive(Deserialize)]
pub(super) struct Replacement {
    pub(super) old_string: String,
    pub(super) new_string: String,
}

/// The arguments of any of the four tools.
#[derive(Deserialize)]
struct EditArguments {
    content: Option<String>,
    old_string: Option<String>,
    new_string: Option<String>,
    edits: Option<Vec<Replacement>>,
    new_source: Option<String>,
    edit_mode: Option<String>,
}

/// The edit as far as its result records it.
pub(super) fn recorded(path: &str, result: &str, outcome: Option<&ToolUseResult<'_>>) -> Edit {
    let edit = outcome.and_then(|outcome| from_outcome(path, outcome)).unwrap_or_else(|| Edit::unrecorded(path));
    let is_new = result.starts_with("File created successfully")
        || outcome.is_some_and(|outcome| outcome.kind.text() == Some("create"));
    if is_new { edit.with_action(EditAction::Created) } else { edit }
}

fn from_outcome(path: &str, outcome: &ToolUseResult<'_>) -> Option<Edit> {
    let hunks: Vec<Hunk> = try_parse(outcome.structured_patch).unwrap_or_default();
    if hunks.is_empty() {
        let before: Str = try_parse(outcome.original_file.or(outcome.original_notebook))?;
        let after: Str = try_parse(outcome.content.or(outcome.updated_notebook))?;
        return Some(Edit::between(path, &before, &after));
    }
    let mut diff = String::new();
    for Hunk { old_start, old_lines, new_start, new_lines, lines } in &hunks {
        let _ = writeln!(diff, "@@ -{old_start},{old_lines} +{new_start},{new_lines} @@");
        diff.extend(lines.iter().flat_map(|line| [&**line, "\n"]));
    }
    Some(Edit::from_diff(path, &diff))
}

/// Gives each file change that has no diff the one that its call asked for.
pub(super) fn add_missing_diffs(events: &mut [Event]) {
    let mut inputs = HashMap::new();
    for Event { kind, call_id, input, edit, text, .. } in events {
        match (kind, call_id.as_deref(), edit) {
            (EventKind::ToolCall, Some(call), _) => {
                inputs.insert(call, input.as_ref());
            }
            (EventKind::FileChange, Some(call), Some(edit)) if edit.added.is_none() => {
                let Some(Some(input)) = inputs.get(call) else { continue };
                let Ok(arguments) = serde_json::from_value(input.value()) else { continue };
                let Some(requested) = from_input(edit, arguments) else { continue };
                if !requested.diff.is_empty() {
                    text.extend(["\n", &requested.diff]);
                }
                **edit = requested;
            }
            _ => {}
        }
    }
}

fn from_input(known: &Edit, input: EditArguments) -> Option<Edit> {
    let path = &known.path;
    let is_new = known.action == EditAction::Created;
    if let Some(content) = &input.content {
        return Some(if is_new { Edit::created(path, content) } else { Edit::overwritten(path, content) });
    }
    if let Some(cell) = &input.new_source {
        let mut edit = Edit::replacing(path, [("", cell.as_str())]);
        // The call does not hold the cell that it replaces or deletes.
        match input.edit_mode.as_deref() {
            Some("insert") => {}
            Some("delete") => {
                edit.added = Some(0);
                edit.removed = None;
                edit.diff.clear();
            }
            _ => edit.removed = None,
        }
        return Some(edit);
    }
    let replacements = match input.edits {
        Some(replacements) => replacements,
        None => vec![Replacement { old_string: input.old_string?, new_string: input.new_string? }],
    };
    let texts =
        replacements.iter().map(|replacement| (replacement.old_string.as_str(), replacement.new_string.as_str()));
    Some(Edit::replacing(path, texts).with_action(known.action))
}
