//! Snippets of text that a transcript holds as a string literal, such as JSON in a command's output.

/// `snippet` with its escaped line breaks shown as a snippet shows real ones, as a space. A single one, or one that
/// ends a literal, is more likely code that is meant to be read, and stays.
pub(super) fn with_escaped_lines_joined(snippet: &str) -> String {
    let is_break = |(at, _): &(usize, &str)| {
        !snippet[..*at].ends_with('\\') && !snippet[at + 2..].starts_with(['"', '\'', '`', ']'])
    };
    if snippet.match_indices(r"\n").filter(is_break).count() < 2 || has_windows_path(snippet) {
        return snippet.to_owned();
    }
    let unescape = |piece: &str| piece.replace(r"\n", " ").replace(r"\r", " ").replace(r"\t", " ");
    let joined = snippet.split(r"\\").map(unescape).collect::<Vec<_>>().join(r"\\");
    joined.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn has_windows_path(text: &str) -> bool {
    text.match_indices(r":\").any(|(at, _)| {
        let before_drive = text[..at].strip_suffix(|drive: char| drive.is_ascii_uppercase());
        before_drive.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
    })
}
