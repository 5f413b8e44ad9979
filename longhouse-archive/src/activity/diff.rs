//! What a session's recorded edits add up to, file by file.

use std::collections::BTreeMap;

use camino::Utf8Path;
use longhouse_core::{Edit, EditAction, Event};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calls::shell_calls;
use super::overlay::Overlay;
use super::shell::{self, SimpleCommand};
use crate::files::resolve;

/// What a session and its subagents changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SessionDiff {
    /// The files by path, those within the session's folder first.
    pub files: Vec<FileDiff>,
    /// How many shell commands may have changed more than `files` shows.
    pub shell_commands: usize,
    /// How many edits are left out because their turns were rewound. They may still be on disk.
    pub abandoned_edits: usize,
}

/// What was done to one file. Successive edits are joined wherever their hunks fit together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileDiff {
    /// The file, from the session's folder if it lies within that.
    pub path: String,
    /// Whether it is new, gone or changed.
    pub action: EditAction,
    /// The path that it had before, if it was moved.
    pub moved_from: Option<String>,
    /// The number of added lines in `diff`.
    pub added: usize,
    /// The number of removed lines in `diff`.
    pub removed: usize,
    /// Whether an edit's content was not all recorded, so that the counts are too low.
    pub partial: bool,
    /// A unified diff, with a file header for each run of edits that could be joined.
    pub diff: String,
}

impl SessionDiff {
    /// `timelines` are those of a session and its subagents, each with its folder, and the session's first.
    pub(super) fn of(timelines: &[(&str, &[Event])]) -> Self {
        let mut diff = Self::default();
        let mut edits = Vec::new();
        for (folder, events) in timelines {
            let may_change = |line| shell::parse(line).iter().any(SimpleCommand::may_change_files);
            diff.shell_commands += shell_calls(events).iter().filter(|call| may_change(call.command)).count();
            // A session's own order holds whatever its clock says.
            let mut latest = None;
            for event in events.iter().filter(|event| !event.from_parent) {
                latest = latest.max(event.at);
                match event.edit.as_deref() {
                    Some(edit) if event.live => edits.push((latest, *folder, edit)),
                    Some(_) => diff.abandoned_edits += 1,
                    None => {}
                }
            }
        }
        edits.sort_by_key(|(at, ..)| *at);

        let root = resolve("".into(), timelines.first().map_or("", |(folder, _)| folder).into());
        let mut histories = BTreeMap::<String, FileHistory<'_>>::new();
        for (_, folder, edit) in edits {
            let name = |path: &str| {
                let path = resolve(Utf8Path::new(folder), path.into());
                path.strip_prefix(&root).unwrap_or(&path).to_string()
            };
            let former = name(edit.moved_from.as_ref().unwrap_or(&edit.path));
            let mut history =
                histories.remove(&former).unwrap_or(FileHistory { first_path: former, edits: Vec::new() });
            history.edits.push(edit);
            histories.insert(name(&edit.path), history);
        }
        diff.files = histories.into_iter().filter_map(|(path, history)| history.into_diff(path)).collect();
        diff.files.sort_by_key(|file| file.path.starts_with('/'));
        diff
    }
}

struct FileHistory<'a> {
    first_path: String,
    edits: Vec<&'a Edit>,
}

impl FileHistory<'_> {
    /// `None` if the edits undo each other.
    fn into_diff(self, path: String) -> Option<FileDiff> {
        let action = match (self.edits.first()?.action, self.edits.last()?.action) {
            (EditAction::Created, EditAction::Deleted) => return None,
            (EditAction::Created, _) => EditAction::Created,
            (_, EditAction::Deleted) => EditAction::Deleted,
            _ => EditAction::Modified,
        };
        let runs = joined(&self.edits, &path);
        let mut diff = String::new();
        for (index, run) in runs.iter().enumerate().filter(|(_, run)| !run.diff.is_empty()) {
            let before = match index {
                0 if action == EditAction::Created => NO_FILE.to_owned(),
                0 => label('a', &self.first_path),
                _ => label('a', &path),
            };
            let is_gone = action == EditAction::Deleted && index + 1 == runs.len();
            let after = if is_gone { NO_FILE.to_owned() } else { label('b', &path) };
            diff += &format!("--- {before}\n+++ {after}\n{}\n", run.diff);
        }
        let moved_from = Some(self.first_path).filter(|first| *first != path && action != EditAction::Created);
        let partial = runs.iter().any(|run| run.added.is_none() || run.removed.is_none());
        let is_changed = !diff.is_empty() || partial || moved_from.is_some() || action != EditAction::Modified;
        let added = runs.iter().filter_map(|run| run.added).sum();
        let removed = runs.iter().filter_map(|run| run.removed).sum();
        is_changed.then_some(FileDiff { path, action, moved_from, added, removed, partial, diff })
    }
}

const NO_FILE: &str = "/dev/null";

fn label(side: char, path: &str) -> String {
    let path = path.replace('\n', " ");
    if path.starts_with('/') { path } else { format!("{side}/{path}") }
}

/// The same changes in as few edits as can be proved. An edit that joins no other stays as it was recorded.
fn joined(edits: &[&Edit], path: &str) -> Vec<Edit> {
    let mut runs = Vec::new();
    let mut rest = edits;
    while let Some(first) = rest.first() {
        let (mut overlay, mut length) = (Overlay::default(), 0);
        while let Some(next) = rest.get(length).and_then(|edit| overlay.with(edit)) {
            overlay = next;
            length += 1;
        }
        runs.push(if length > 1 { overlay.to_edit(path) } else { (*first).clone() });
        rest = &rest[length.max(1)..];
    }
    runs
}
