//! The files that differ between the snapshots before and after a step.
//!
//! They are the only record of what a shell command changed, and they repeat every other change.

use camino::Utf8Path;
use longhouse_core::{Edit, Event, EventKind};

use super::decode::Out;
use super::tool::is_shell;

/// [`drop_repeats`] may take the event away, so search must not lead to it.
pub(super) fn changed_file(path: impl Into<String>, out: &mut Out<'_>) {
    out.file_change(None, Edit::unrecorded(path)).searchable = false;
}

/// Takes the events of one step. A snapshot's change stays only if no edit or subagent accounts for
/// it, and then belongs to the step's last shell call.
pub(super) fn drop_repeats(step: &mut Vec<Event>) {
    let is_from_snapshot = |event: &Event| event.kind == EventKind::FileChange && !event.searchable;
    if !step.iter().any(is_from_snapshot) {
        return;
    }
    let calls = || step.iter().filter(|event| event.kind == EventKind::ToolCall);
    let shell_call = calls().rfind(|call| call.tool.as_deref().is_some_and(is_shell)).map(|call| call.call_id.clone());
    let only_delegates =
        shell_call.is_none() && calls().any(|call| matches!(call.tool.as_deref(), Some("task" | "subagent")));
    let edits = step.iter().filter(|event| event.kind == EventKind::FileChange && event.searchable);
    let edited: Vec<String> = edits.flat_map(|edit| &edit.files).map(|file| file.path.clone()).collect();

    let is_repeat = |change: &Event| only_delegates || edited.iter().any(|path| is_same_file(path, &change.text));
    step.retain(|event| !is_from_snapshot(event) || !is_repeat(event));
    for change in step.iter_mut().filter(|event| is_from_snapshot(event)) {
        change.call_id = shell_call.clone().flatten();
    }
}

/// Either path may be relative.
fn is_same_file(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|path| Utf8Path::new(path.trim_start_matches("./").trim_start_matches("../")));
    one.ends_with(other) || other.ends_with(one)
}
