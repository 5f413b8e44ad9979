//! What git says of some lines. The caller gathers it, since the archive may be on another machine.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Lines that entered a repository together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// Their commit. `None` if they are not committed.
    pub commit: Option<Commit>,
    /// For lines that are not committed: when their file was last changed by a commit, if ever.
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub base_at: Option<Timestamp>,
    /// The lines, by file.
    #[serde(default)]
    pub files: Vec<ChangedFile>,
}

/// A commit, as git has it now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    /// Its whole hash.
    pub hash: String,
    /// The first line of its message.
    pub subject: String,
    /// Its author date, which an amend or a rebase keeps.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub authored_at: Timestamp,
    /// Its committer date.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub committed_at: Timestamp,
}

/// The lines that a change added to one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangedFile {
    /// Its path from the top of the repository.
    pub path: String,
    /// Its path before the change, if that was another.
    pub former_path: Option<String>,
    /// The added lines.
    pub blocks: Vec<AddedLines>,
    /// The texts among them that the file already had. Alone they prove nothing.
    pub repeated: BTreeSet<String>,
}

/// Consecutive lines that a change added.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AddedLines {
    /// The number of the first, counted from 1.
    pub start: usize,
    /// The nearest line above that is not blank.
    pub before: Option<String>,
    /// Their texts.
    pub lines: Vec<String>,
    /// The nearest line below that is not blank.
    pub after: Option<String>,
}

impl ChangedFile {
    /// Describes the lines of `content` whose index `is_added` accepts. The file had the `older` lines before.
    pub fn new<'a>(
        path: impl Into<String>,
        content: &[&str],
        is_added: impl Fn(usize) -> bool,
        older: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let older: foldhash::HashSet<&str> = older.into_iter().map(str::trim).collect();
        let indexes: Vec<usize> = (0..content.len()).filter(|index| is_added(*index)).collect();
        let has_text = |line: &&&str| !line.trim().is_empty();
        let block = |run: &[usize]| {
            let (start, end) = (run[0], run[0] + run.len());
            AddedLines {
                start: start + 1,
                before: content[..start].iter().rfind(has_text).map(|line| (*line).to_owned()),
                lines: content[start..end].iter().map(|line| (*line).to_owned()).collect(),
                after: content[end..].iter().find(has_text).map(|line| (*line).to_owned()),
            }
        };
        let repeated = indexes.iter().map(|index| content[*index]).filter(|line| older.contains(line.trim()));
        Self {
            path: path.into(),
            former_path: None,
            blocks: indexes.chunk_by(|a, b| a + 1 == *b).map(block).collect(),
            repeated: repeated.map(str::to_owned).collect(),
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        [&self.path].into_iter().chain(&self.former_path).map(String::as_str).filter(|path| !path.is_empty())
    }
}
