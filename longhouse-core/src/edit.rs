//! A change to one file, in one form for every provider.

use std::fmt::Write;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use serde::{Deserialize, Serialize};

const CONTEXT_LINES: usize = 3;

/// What a [`FileChange`](crate::EventKind::FileChange) event did to its file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Edit {
    /// The file, as the provider wrote it. After a move, its new path.
    pub path: String,
    /// Whether the file is new, gone or changed.
    pub action: EditAction,
    /// The path that the file had before, if it was moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// The number of lines added. `None` if the provider did not record the content.
    pub added: Option<usize>,
    /// The number of lines removed. `None` if the provider did not record the old content.
    pub removed: Option<usize>,
    /// The hunks of a unified diff, with no file header and no final newline. It is empty if the
    /// provider recorded no content.
    pub diff: String,
    /// Whether the hunks' line numbers are the file's. If not, they count from the start of the
    /// passage that the provider recorded.
    pub located: bool,
}

/// What an [`Edit`] did to its file as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditAction {
    /// The file did not exist before.
    Created,
    /// The file was changed, or written without a record of whether it existed.
    Modified,
    /// The file does not exist afterwards.
    Deleted,
}

impl Edit {
    /// A change of which the provider recorded only the path.
    pub fn unrecorded(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            action: EditAction::Modified,
            moved_from: None,
            added: None,
            removed: None,
            diff: String::new(),
            located: false,
        }
    }

    /// A change that the provider recorded as a diff of this one file.
    ///
    /// File headers are dropped. A hunk without line numbers, as in a patch that a model wrote, gets
    /// a header that counts its lines.
    pub fn from_diff(path: impl Into<String>, diff: &str) -> Self {
        let has_headers = diff.starts_with("@@") || diff.contains("\n@@");
        let is_file_header = |line: &&str| has_headers && !line.starts_with("@@");
        let mut lines = diff.split_terminator('\n').skip_while(is_file_header).peekable();
        let mut hunks = Hunks::default();
        let mut located = true;
        while lines.peek().is_some() {
            let header = lines.next_if(|line| line.starts_with("@@"));
            let body: Vec<&str> = std::iter::from_fn(|| lines.next_if(|line| !line.starts_with("@@"))).collect();
            match header.filter(|header| header.starts_with("@@ -")) {
                Some(header) => hunks.push_recorded(header, &body),
                None if body.is_empty() => {}
                None => {
                    located = false;
                    hunks.push(0, 0, &body);
                }
            }
        }
        hunks.into_edit(path, located)
    }

    /// A change of a file's whole content from `before` to `after`.
    pub fn between(path: impl Into<String>, before: &str, after: &str) -> Self {
        let mut hunks = Hunks::default();
        hunks.compare(before, after);
        hunks.into_edit(path, true)
    }

    /// Passages, each as its old and its new text, that were replaced at unknown places in a file.
    pub fn replacing<'a>(path: impl Into<String>, passages: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut hunks = Hunks::default();
        for (before, after) in passages {
            hunks.compare(before, after);
        }
        hunks.into_edit(path, false)
    }

    /// A new file.
    pub fn created(path: impl Into<String>, content: &str) -> Self {
        Self { action: EditAction::Created, ..Self::between(path, "", content) }
    }

    /// A file that was written whole, with no record of what it held before or whether it existed.
    pub fn overwritten(path: impl Into<String>, content: &str) -> Self {
        Self { removed: None, ..Self::between(path, "", content) }
    }

    /// A deleted file, with its content if the provider recorded that.
    pub fn deleted(path: impl Into<String>, content: Option<&str>) -> Self {
        let edit = match content {
            Some(content) => Self::between(path, content, ""),
            None => Self { added: Some(0), ..Self::unrecorded(path) },
        };
        Self { action: EditAction::Deleted, ..edit }
    }

    /// Says that the file was also moved, to `path`.
    #[must_use]
    pub fn moved_to(self, path: impl Into<String>) -> Self {
        Self { moved_from: Some(self.path), path: path.into(), ..self }
    }

    /// Says that the file was created or deleted, where the provider records that beside a diff.
    #[must_use]
    pub fn with_action(self, action: EditAction) -> Self {
        Self { action, ..self }
    }
}

/// A unified diff under construction, and its counts.
#[derive(Default)]
struct Hunks {
    text: String,
    added: usize,
    removed: usize,
}

impl Hunks {
    /// Adds the hunks that turn `before` into `after`. Changes whose context would overlap share one.
    fn compare(&mut self, before: &str, after: &str) {
        let old: Vec<&str> = before.split_terminator('\n').collect();
        let new: Vec<&str> = after.split_terminator('\n').collect();
        let mut input = InternedInput::default();
        input.update_before(old.iter().copied());
        input.update_after(new.iter().copied());
        let changes: Vec<Hunk> = Diff::compute(Algorithm::Histogram, &input).hunks().collect();

        let are_close = |a: &Hunk, b: &Hunk| (b.before.start - a.before.end) as usize <= 2 * CONTEXT_LINES;
        for group in changes.chunk_by(are_close) {
            let leading = (group[0].before.start as usize).min(CONTEXT_LINES);
            let old_start = group[0].before.start as usize - leading;
            let new_start = group[0].after.start as usize - leading;
            let mut body = Vec::new();
            let mut add = |sign: char, lines: &[&str]| body.extend(lines.iter().map(|line| format!("{sign}{line}")));
            let mut position = old_start;
            for Hunk { before, after } in group {
                add(' ', &old[position..before.start as usize]);
                add('-', &old[before.start as usize..before.end as usize]);
                add('+', &new[after.start as usize..after.end as usize]);
                position = before.end as usize;
            }
            add(' ', &old[position..old.len().min(position + CONTEXT_LINES)]);
            self.push(old_start, new_start, &body);
        }
    }

    /// Adds a hunk that follows `old_start` lines of the old text and `new_start` lines of the new.
    fn push(&mut self, old_start: usize, new_start: usize, body: &[impl AsRef<str>]) {
        let range = |start: usize, other_side: char| {
            let length = body.iter().filter(|line| !line.as_ref().starts_with([other_side, '\\'])).count();
            // An empty range names the line before it.
            format!("{},{length}", start + usize::from(length > 0))
        };
        self.push_recorded(&format!("@@ -{} +{} @@", range(old_start, '+'), range(new_start, '-')), body);
    }

    fn push_recorded(&mut self, header: &str, body: &[impl AsRef<str>]) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(header);
        for line in body.iter().map(AsRef::as_ref) {
            self.added += usize::from(line.starts_with('+'));
            self.removed += usize::from(line.starts_with('-'));
            let _ = write!(self.text, "\n{line}");
        }
    }

    fn into_edit(self, path: impl Into<String>, located: bool) -> Edit {
        Edit {
            added: Some(self.added),
            removed: Some(self.removed),
            diff: self.text,
            located,
            ..Edit::unrecorded(path)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(edit: &Edit) -> (Option<usize>, Option<usize>) {
        (edit.added, edit.removed)
    }

    #[test]
    fn file_headers_are_dropped_and_lines_that_resemble_them_are_counted() {
        let edit =
            Edit::from_diff("q.sql", "Index: q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -4,2 +4,1 @@\n--- a\n--- b\n+++i\n");
        assert_eq!(edit.diff, "@@ -4,2 +4,1 @@\n--- a\n--- b\n+++i");
        assert_eq!((counts(&edit), edit.located), ((Some(1), Some(2)), true));
    }

    #[test]
    fn hunks_without_line_numbers_get_a_header() {
        let edit = Edit::from_diff("a", "@@ fn main\n x\n-y\n+z\n+w\n@@\n-v");
        assert_eq!(edit.diff, "@@ -1,2 +1,3 @@\n x\n-y\n+z\n+w\n@@ -1,1 +0,0 @@\n-v");
        assert!(!edit.located);
        assert_eq!(Edit::from_diff("a", "+x").diff, "@@ -0,0 +1,1 @@\n+x");
    }

    #[test]
    fn two_contents_give_hunks_with_context() {
        let before: String = (1..=20).map(|number| format!("{number}\n")).collect();
        let edit = Edit::between("a", &before, &before.replace("\n6\n", "\nsix\n").replace("20\n", ""));
        let hunks = "@@ -3,7 +3,7 @@\n 3\n 4\n 5\n-6\n+six\n 7\n 8\n 9\n@@ -17,4 +17,3 @@\n 17\n 18\n 19\n-20";
        assert_eq!((edit.diff.as_str(), counts(&edit)), (hunks, (Some(1), Some(2))));
    }

    #[test]
    fn content_that_was_not_recorded_is_not_counted_as_none() {
        assert_eq!(counts(&Edit::created("a", "x\ny\n")), (Some(2), Some(0)));
        assert_eq!(counts(&Edit::overwritten("a", "x\ny")), (Some(2), None));
        assert_eq!(counts(&Edit::deleted("a", None)), (Some(0), None));
        assert_eq!(counts(&Edit::unrecorded("a")), (None, None));
    }
}
