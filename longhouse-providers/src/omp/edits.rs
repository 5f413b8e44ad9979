//! The edits of an `edit` or `write` call that succeeded, from the best record that its result has.

use longhouse_core::{Edit, EditAction};
use serde::Deserialize;

use super::wire::Raw;
use crate::common::wire::{Str, shaped};

/// The `details` of an edit's result. omp lists each file when one call changed several.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Details<'a> {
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
    per_file_results: Vec<Details<'a>>,
}

/// The call's arguments. Each of `edits` has the same form.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Request<'a> {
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
    let request: Request = serde_json::from_str(arguments).unwrap_or_default();
    let details: Details = shaped(details).unwrap_or_default();
    match &details.per_file_results[..] {
        [] => edit(&request, &details).into_iter().collect(),
        files => files.iter().filter_map(|file| edit(&Request::default(), file)).collect(),
    }
}

fn edit(request: &Request<'_>, details: &Details<'_>) -> Option<Edit> {
    let path = details.source_path.as_deref().or(request.path.as_deref()).or(details.path.as_deref());
    // omp's tools also take addresses, such as `local://plan.md`.
    let path = path.filter(|path| !path.contains("://") && !details.is_error)?;
    let edit = match details {
        Details { patch: Some(patch), .. } => Edit::from_diff(path, patch),
        Details { old_text: Some(old), new_text: Some(new), .. } => Edit::between(path, old, new),
        Details { diff: Some(diff), .. } if !diff.is_empty() => {
            Edit::from_diff(path, unified(diff).as_deref().unwrap_or(diff))
        }
        Details { old_text: Some(old), .. } => Edit::deleted(path, Some(old)),
        Details { new_text: Some(new), .. } => Edit::created(path, new),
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

fn requested(path: &str, request: &Request<'_>) -> Edit {
    if let Some(content) = &request.content {
        return Edit::overwritten(path, content);
    }
    let listed: Vec<Request> = shaped(request.edits).unwrap_or_default();
    let passages =
        listed.iter().chain([request]).filter_map(|one| one.old_text.as_deref().zip(one.new_text.as_deref()));
    let passages: Vec<_> = passages.collect();
    if passages.is_empty() { Edit::unrecorded(path) } else { Edit::replacing(path, passages) }
}

/// A line of the UI's diff, such as `+ 12 text` in pi and `+12|text` in omp.
#[derive(Clone, Copy)]
struct Numbered<'a> {
    sign: char,
    /// In the new file for an added line, and otherwise in the old.
    number: i64,
    text: &'a str,
}

impl<'a> Numbered<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let sign = line.chars().next().filter(|sign| matches!(sign, '+' | '-' | ' '))?;
        let rest = line[1..].trim_start_matches(' ');
        let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        let text = if rest.is_empty() { rest } else { rest.strip_prefix([' ', '|'])? };
        Some(Self { sign, number: digits.parse::<u32>().ok()?.into(), text })
    }
}

/// The UI's diff as a unified one. `None` if it has no numbered change.
fn unified(diff: &str) -> Option<String> {
    let mut hunks: Vec<(i64, i64, Vec<Numbered>)> = Vec::new();
    // The next line's number in each file. What is left out between hunks advances both alike.
    let (mut old, mut new) = (1, 1);
    for line in diff.lines().filter_map(Numbered::parse) {
        let skipped = match line.sign {
            '+' => line.number - new,
            ' ' if line.number == new && !hunks.is_empty() && line.number < old => 0,
            _ => line.number - old,
        };
        (old, new) = (old + skipped, new + skipped);
        match hunks.last_mut() {
            Some((.., lines)) if skipped == 0 => lines.push(line),
            _ => hunks.push((old, new, vec![line])),
        }
        old += i64::from(line.sign != '+');
        new += i64::from(line.sign != '-');
    }
    let mut text = String::new();
    for (old, new, lines) in hunks.iter().filter(|(.., lines)| lines.iter().any(|line| line.sign != ' ')) {
        let range = |start: i64, other_side| {
            let length = lines.iter().filter(|line| line.sign != other_side).count();
            format!("{},{length}", (start - i64::from(length == 0)).max(0))
        };
        text += &format!("@@ -{} +{} @@\n", range(*old, '+'), range(*new, '-'));
        text.extend(lines.iter().map(|line| format!("{}{}\n", line.sign, line.text)));
    }
    (!text.is_empty()).then_some(text)
}
