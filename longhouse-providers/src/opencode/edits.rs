//! The changes that a call of `edit`, `write` or a patch tool made to files.

use longhouse_core::{Edit, EditAction};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::common::arguments::Arguments;
use crate::common::wire::{Str, or_default, try_parse};

/// What these tools store beside their result.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EditMetadata<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    files: Vec<FileDiff<'a>>,
    #[serde(deserialize_with = "or_default")]
    filediff: Option<FileDiff<'a>>,
    #[serde(deserialize_with = "or_default")]
    diff: Option<Str<'a>>,
    /// Whether a written file was there before.
    #[serde(alias = "existed", deserialize_with = "or_default")]
    exists: Option<bool>,
}

/// One file's change. Early releases stored both contents, and later ones store a diff.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FileDiff<'a> {
    #[serde(borrow, alias = "filePath")]
    file: Str<'a>,
    #[serde(rename = "movePath")]
    moved_to: Option<Str<'a>>,
    #[serde(alias = "type")]
    status: Str<'a>,
    patch: Option<Str<'a>>,
    diff: Option<Str<'a>>,
    before: Option<Str<'a>>,
    after: Option<Str<'a>>,
}

impl FileDiff<'_> {
    /// `requested` is the same change as the call's arguments give it.
    fn edit(&self, requested: Option<&Edit>) -> Edit {
        let path = &*self.file;
        let edit = match (&self.before, &self.after, self.patch.as_ref().or(self.diff.as_ref())) {
            (Some(before), Some(after), _) => Edit::between(path, before, after),
            (_, _, Some(diff)) => from_stored_diff(path, diff, requested),
            _ => return requested.cloned().unwrap_or_else(|| Edit::unrecorded(path)),
        };
        let mut edit = match (&*self.status, &self.moved_to) {
            ("add" | "added", _) => edit.with_action(EditAction::Created),
            ("delete" | "deleted", _) => edit.with_action(EditAction::Deleted),
            (_, Some(new_path)) => edit.moved_to(&**new_path),
            _ => edit,
        };
        // OpenCode 2 stores only the new path of a moved file.
        edit.moved_from = edit.moved_from.or_else(|| requested?.moved_from.clone());
        edit
    }
}

/// The edits of a call that succeeded. What the tool stored comes first, since a formatter or a
/// loose match can make the change differ from the arguments.
pub(super) fn made_by(tool: &str, arguments: &Arguments<'_>, metadata: Option<&RawValue>, result: &str) -> Vec<Edit> {
    if !matches!(tool, "edit" | "multiedit" | "write" | "patch" | "apply_patch") {
        return Vec::new();
    }
    let metadata: EditMetadata = try_parse(metadata).unwrap_or_default();
    let is_new = metadata.exists == Some(false) || result.starts_with("Created file");
    let requested = requested_edits(tool, arguments, is_new);
    let stored: Vec<&FileDiff> =
        metadata.files.iter().chain(&metadata.filediff).filter(|diff| !diff.file.is_empty()).collect();
    if !stored.is_empty() {
        // Both lists are in the order of the patch.
        let counterpart = |index| requested.get(index).filter(|_| requested.len() == stored.len());
        let edits = stored.iter().enumerate().map(|(index, file)| match counterpart(index) {
            Some(requested) if requested.action == EditAction::Created => {
                file.edit(Some(requested)).with_action(requested.action)
            }
            requested => file.edit(requested),
        });
        return edits.collect();
    }
    match (&requested[..], &metadata.diff) {
        ([only], Some(diff)) if only.action == EditAction::Modified => {
            vec![from_stored_diff(&only.path, diff, Some(only))]
        }
        _ => requested,
    }
}

pub(super) fn path_in<'a>(arguments: &'a Arguments<'_>) -> Option<&'a str> {
    arguments.get("filePath").or(arguments.get("path"))
}

fn requested_edits(tool: &str, arguments: &Arguments<'_>, is_new: bool) -> Vec<Edit> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Replacement {
        old_string: String,
        new_string: String,
    }
    let Some(path) = path_in(arguments) else {
        return from_patch(arguments.get("patchText").unwrap_or_default());
    };
    let edit = match (tool, arguments.get("content"), arguments.get("oldString").zip(arguments.get("newString"))) {
        ("write", Some(content), _) if is_new => Edit::created(path, content),
        ("write", Some(content), _) => Edit::overwritten(path, content),
        // An empty passage asks for a new file.
        (_, _, Some(("", content))) => Edit::created(path, content),
        (_, _, Some(passage)) => Edit::replacing(path, [passage]),
        _ => match serde_json::from_str::<Vec<Replacement>>(arguments.get("edits").unwrap_or_default()) {
            Ok(edits) => Edit::replacing(path, edits.iter().map(|edit| (&*edit.old_string, &*edit.new_string))),
            Err(_) => Edit::unrecorded(path),
        },
    };
    vec![edit]
}

/// Reads the text between `*** Begin Patch` and `*** End Patch`, which has a section for each file.
/// Unlike [`apply_patch::edits`](crate::common::apply_patch::edits), it needs no space before a path.
fn from_patch(patch: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut lines = patch.lines().filter(|line| *line != "*** End of File").peekable();
    while let Some(header) = lines.next() {
        let Some((verb, path)) = header.strip_prefix("*** ").and_then(|header| header.split_once(" File:")) else {
            continue;
        };
        let moved_to = lines.next_if(|line| line.starts_with("*** Move to:")).and_then(|line| line.split_once(':'));
        let body: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("*** "))).collect();
        let changed = Edit::from_diff(path.trim(), &format!("@@\n{}", body.join("\n")));
        edits.push(match (verb, moved_to) {
            ("Add", _) => changed.with_action(EditAction::Created),
            ("Delete", _) => Edit::deleted(path.trim(), None),
            (_, Some((_, new_path))) => changed.moved_to(new_path.trim()),
            _ => changed,
        });
    }
    edits
}

/// OpenCode removes the indentation that all lines of a diff share. The arguments still have it.
fn from_stored_diff(path: &str, diff: &str, requested: Option<&Edit>) -> Edit {
    // The diff of a file that was only moved, or is empty, has headers and no hunk.
    let stored = Edit::from_diff(path, if diff.contains("@@") { diff } else { "" });
    let indentation = requested.map_or("", |requested| lost_indentation(&stored.diff, &requested.diff));
    if indentation.is_empty() {
        return stored;
    }
    let indent = |line: &str| match line.split_at_checked(1) {
        Some((sign @ ("+" | "-" | " "), text)) if !text.is_empty() => format!("{sign}{indentation}{text}\n"),
        _ => format!("{line}\n"),
    };
    Edit::from_diff(path, &stored.diff.lines().map(indent).collect::<String>())
}

/// The indentation that `requested` has and `stored` lacks. The first line of a replaced text may start
/// after its indentation, so the longest difference is taken.
fn lost_indentation<'a>(stored: &str, requested: &'a str) -> &'a str {
    const LINES_COMPARED: usize = 20;
    let is_change = |line: &&str| line.starts_with(['+', '-']) && !line[1..].trim().is_empty();
    let lost_by = |line: &str| {
        let (sign, text) = line.split_at(1);
        let prefixes = requested.lines().filter_map(|whole| whole.strip_prefix(sign)?.strip_suffix(text));
        prefixes.filter(|prefix| prefix.trim().is_empty()).min_by_key(|prefix| prefix.len())
    };
    let lost = stored.lines().filter(is_change).take(LINES_COMPARED).filter_map(lost_by);
    lost.max_by_key(|prefix| prefix.len()).unwrap_or_default()
}
