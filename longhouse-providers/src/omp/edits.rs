//! The edits of an `edit` or `write` call that succeeded, from the best record that its result has.

use longhouse_core::{Edit, EditAction};
use serde::Deserialize;

use super::numbered_diff;
use crate::common::wire::{Raw, Str, try_parse};

/// The `details` of an edit's result. omp lists each file when one call changed several.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct EditDetails<'a> {
    path: Option<Str<'a>>,
    /// The UI's diff, with a number on each line.
    diff: Option<Str<'a>>,
    /// A unified diff, in later versions of pi.
    patch: Option<Str<'a>>,
    old_text: Option<Str<'a>>,
    new_text: Option<Str<'a>>,
    op: Option<Str<'a>>,
    #[serde(rename = "move")]
    moved_to: Option<Str<'a>>,
    source_path: Option<Str<'a>>,
    is_error: bool,
    per_file_results: Vec<EditDetails<'a>>,
}

/// The call's arguments. Each of `edits` has the same form.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct EditArguments<'a> {
    #[serde(alias = "file_path")]
    path: Option<Str<'a>>,
    content: Option<Str<'a>>,
    #[serde(alias = "oldText", alias = "old_string")]
    old_text: Option<Str<'a>>,
    #[serde(alias = "newText", alias = "new_string")]
    new_text: Option<Str<'a>>,
    edits: Raw<'a>,
}

pub(super) fn is_edit(tool: &str) -> bool {
    matches!(tool, "edit" | "write" | "apply_patch")
}

pub(super) fn of(arguments: &str, details: Raw<'_>) -> Vec<Edit> {
    let request: EditArguments = serde_json::from_str(arguments).unwrap_or_default();
    let details: EditDetails = try_parse(details).unwrap_or_default();
    match &details.per_file_results[..] {
        [] => edit(&request, &details).into_iter().collect(),
        files => files.iter().filter_map(|file| edit(&EditArguments::default(), file)).collect(),
    }
}

fn edit(request: &EditArguments<'_>, details: &EditDetails<'_>) -> Option<Edit> {
    let path = details.source_path.as_deref().or(request.path.as_deref()).or(details.path.as_deref());
    // omp's tools also take addresses, such as `local://plan.md`.
    let path = path.filter(|path| !path.contains("://") && !details.is_error)?;
    let edit = match details {
        EditDetails { patch: Some(patch), .. } => Edit::from_diff(path, patch),
        EditDetails { old_text: Some(old), new_text: Some(new), .. } => Edit::between(path, old, new),
        EditDetails { diff: Some(diff), .. } if !diff.is_empty() => {
            Edit::from_diff(path, numbered_diff::to_unified(diff).as_deref().unwrap_or(diff))
        }
        EditDetails { old_text: Some(old), .. } => Edit::deleted(path, Some(old)),
        EditDetails { new_text: Some(new), .. } => Edit::created(path, new),
        _ => requested(path, request),
    };
    let edit = match details.op.as_deref() {
        Some("create") => edit.with_action(EditAction::Created),
        Some("delete") => edit.with_action(EditAction::Deleted),
        _ => edit,
    };
    Some(match details.moved_to.as_deref() {
        Some(path) => edit.moved_to(path),
        None => edit,
    })
}

fn requested(path: &str, request: &EditArguments<'_>) -> Edit {
    if let Some(content) = &request.content {
        return Edit::overwritten(path, content);
    }
    let listed: Vec<EditArguments> = try_parse(request.edits).unwrap_or_default();
    let replacements =
        listed.iter().chain([request]).filter_map(|one| one.old_text.as_deref().zip(one.new_text.as_deref()));
    let replacements: Vec<_> = replacements.collect();
    if replacements.is_empty() { Edit::unrecorded(path) } else { Edit::replacing(path, replacements) }
}
