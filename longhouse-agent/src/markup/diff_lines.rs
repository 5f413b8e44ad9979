//! Tells the lines of a diff apart. A line's start does not: removing `-- note` gives `--- note`, as a header begins.

/// What a line of a diff is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffLine {
    /// It names a file.
    FileHeader,
    /// It starts a hunk.
    HunkHeader,
    /// It was added.
    Added,
    /// It was removed.
    Removed,
    /// It is context, or anything else.
    Kept,
}

/// Each line of a diff, with what it is. The diff may be cut short, or lack headers or line numbers.
pub fn diff_lines(text: &str) -> impl Iterator<Item = (DiffLine, &str)> {
    let mut lines = text.lines().peekable();
    // How many old lines the hunk's header still promises.
    let mut old_lines_left = 0_usize;
    let mut follows_old_name = false;
    std::iter::from_fn(move || {
        let line = lines.next()?;
        let is_new_name = std::mem::take(&mut follows_old_name);
        let kind = if line.starts_with("@@") {
            old_lines_left = old_length(line).unwrap_or(0);
            DiffLine::HunkHeader
        } else if is_new_name || line.starts_with("diff ") || line.starts_with("*** ") {
            old_lines_left = 0;
            DiffLine::FileHeader
        } else if old_lines_left == 0
            && line.starts_with("--- ")
            && lines.peek().is_some_and(|next| next.starts_with("+++ "))
        {
            follows_old_name = true;
            DiffLine::FileHeader
        } else {
            old_lines_left = old_lines_left.saturating_sub(usize::from(!line.starts_with(['+', '\\'])));
            match line.chars().next() {
                Some('+') => DiffLine::Added,
                Some('-') => DiffLine::Removed,
                _ => DiffLine::Kept,
            }
        };
        Some((kind, line))
    })
}

/// The 3 of `@@ -7,3 +7,4 @@`. A length of 1 may be left out.
fn old_length(header: &str) -> Option<usize> {
    let range = header.strip_prefix("@@ -")?.split(' ').next()?;
    range.split_once(',').map_or(Some(1), |(_, length)| length.parse().ok())
}
