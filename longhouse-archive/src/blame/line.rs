//! A line with its neighbours, in the form in which git's lines and an edit's are compared.

use super::AddedLines;
use crate::activity::without_white_space;

/// A line and the nearest lines around it that are not blank, all without white space. Where there is no such
/// neighbour, or none is known, it is empty.
#[derive(Clone, Debug)]
pub(super) struct Line {
    pub(super) before: String,
    pub(super) text: String,
    pub(super) after: String,
}

impl Line {
    pub(super) fn all_in(block: &AddedLines) -> Vec<Self> {
        let before = block.before.iter().map(|line| (line.as_str(), false));
        let after = block.after.iter().map(|line| (line.as_str(), false));
        Self::chosen(before.chain(block.lines.iter().map(|line| (line.as_str(), true))).chain(after))
    }

    /// The lines that the hunks of a unified diff add.
    pub(super) fn added_by(diff: &str) -> Vec<Self> {
        let lines: Vec<&str> = diff.lines().filter(|line| !line.starts_with(['-', '\\'])).collect();
        let added = |hunk: &[&str]| {
            Self::chosen(hunk.iter().map(|line| (line.get(1..).unwrap_or_default(), line.starts_with('+'))))
        };
        lines.split(|line| line.starts_with("@@")).flat_map(added).collect()
    }

    /// Those of some consecutive lines that are marked as wanted.
    fn chosen<'a>(lines: impl Iterator<Item = (&'a str, bool)>) -> Vec<Self> {
        let mut chosen: Vec<Self> = Vec::new();
        let mut before = String::new();
        // The first of the chosen that has no line after it yet.
        let mut incomplete = 0;
        for (text, is_wanted) in lines {
            let text = without_white_space(text);
            if !text.is_empty() {
                chosen[incomplete..].iter_mut().for_each(|line| line.after.clone_from(&text));
                incomplete = chosen.len();
            }
            if is_wanted {
                chosen.push(Self { before: before.clone(), text: text.clone(), after: String::new() });
            }
            if !text.is_empty() {
                before = text;
            }
        }
        chosen
    }
}
