//! The edits that a patch made. The UI's report has the true diffs; without one, the patch itself serves.

use camino::Utf8Path;
use longhouse_core::{Edit, Unreadable};
use serde::Deserialize;

use crate::common::apply_patch;
use crate::common::wire::{Fields, Raw};

const APPLIED: &str = "Success. Updated the following files:\n";

#[derive(Deserialize)]
struct Change {
    #[serde(rename = "type")]
    kind: Option<String>,
    unified_diff: Option<String>,
    content: Option<String>,
    move_path: Option<String>,
}

/// The edits in a report's `changes`.
pub(super) fn reported(changes: Raw<'_>) -> Result<Vec<Edit>, Unreadable> {
    let Some(changes) = changes else { return Ok(Vec::new()) };
    let mut edits = Vec::new();
    let Fields(changes) = Fields::deserialize(changes)?;
    for (path, change) in changes {
        let Change { kind, unified_diff, content, move_path } = Change::deserialize(change)?;
        let edit = match (kind.as_deref(), unified_diff, content) {
            (Some("delete"), _, content) => Edit::deleted(path, content.as_deref()),
            (_, Some(diff), _) => Edit::from_diff(path, diff.split("\n\nMoved to: ").next().unwrap_or_default()),
            (_, None, Some(content)) => Edit::created(path, &content),
            (_, None, None) => Edit::unrecorded(path),
        };
        edits.push(match move_path {
            Some(path) => edit.moved_to(path),
            None => edit,
        });
    }
    Ok(edits)
}

/// The edits of the patches that a shell command applied, in `folder` if it was given one.
///
/// The exit code is that of the whole command, so only the list that `apply_patch` prints proves an edit.
pub(super) fn applied_in_shell(command: &str, folder: Option<&str>, output: &str) -> Vec<Edit> {
    if !command.contains("apply_patch") && !command.contains("applypatch") {
        return Vec::new();
    }
    let entered = command.strip_prefix("cd ").and_then(|rest| rest.lines().next()?.split_once(" &&"));
    let entered = entered.map_or("", |(folder, _)| folder.trim().trim_matches(['"', '\'']));
    let folder = Utf8Path::new(folder.unwrap_or_default()).join(entered);
    let mut intended = apply_patch::edits(command);
    let edits = listed(output).map(|path| {
        let position =
            intended.iter().position(|edit| Utf8Path::new(path).ends_with(edit.path.trim_start_matches("./")));
        let mut edit = match position {
            Some(position) => intended.remove(position),
            None => Edit::unrecorded(path),
        };
        edit.path = folder.join(&edit.path).into_string();
        edit.moved_from = edit.moved_from.map(|path| folder.join(path).into_string());
        edit
    });
    edits.collect()
}

/// The files that `apply_patch` says that it changed. It lists them in every version.
pub(super) fn listed(output: &str) -> impl Iterator<Item = &str> {
    output.split(APPLIED).skip(1).flat_map(|list| {
        list.lines().map_while(|line| ["A ", "M ", "D "].iter().find_map(|mark| line.strip_prefix(mark)))
    })
}
