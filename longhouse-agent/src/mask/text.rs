//! Lines and quotes, also in text that is itself escaped, as JSON within JSON is.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern;

/// How far back the start of a line is looked for.
const MAX_MARGIN_BYTES: usize = 200;

/// What a tool puts before a line of a file: the file's name, a line number, or the mark of a diff.
pub(super) const LINE_PREFIX: &str = r"(?:[\w./-]+\.\w+[:-](?:[0-9]+[:-])?|[ \t]*[0-9]+(?:\t|→|[:|] ?|-))?[-+>]?";

static PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^{LINE_PREFIX}")));
static MARGIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[ \t]*(?:[-*#;] *|// *)?(?:export |ENV |ARG )?(?:\*\*|\\?["'])?$"#));

/// Where the line that holds `at` starts, unless that is far back.
pub(super) fn line_start(text: &str, at: usize) -> Option<usize> {
    let from = text.ceil_char_boundary(at.saturating_sub(MAX_MARGIN_BYTES));
    let near = &text[from..at];
    let after_break = near.rfind('\n').map(|end| end + 1).max(near.rfind("\\n").map(|end| end + 2));
    after_break.map(|start| from + start).or((from == 0).then_some(0))
}

pub(super) fn line_end(text: &str, at: usize) -> usize {
    let bytes = &text.as_bytes()[at..];
    let is_end = |place: &usize| bytes[*place] == b'\n' || bytes[*place..].starts_with(b"\\n");
    at + (0..bytes.len()).find(is_end).unwrap_or(bytes.len())
}

/// A line without what a tool put before it.
pub(super) fn without_prefix(line: &str) -> &str {
    &line[PREFIX.find(line.as_bytes()).map_or(0, |prefix| prefix.end())..]
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The indent of a line that begins with `start`, if a setting's name can come next.
pub(super) fn margin(start: &str) -> Option<usize> {
    let start = without_prefix(start);
    MARGIN.is_match(start.as_bytes()).then(|| indent(start))
}

/// The lines from the next one on, each with its place and without its prefix.
pub(super) fn lines_after(text: &str, at: usize) -> impl Iterator<Item = (usize, &str)> {
    let mut end = line_end(text, at);
    std::iter::from_fn(move || {
        let start = end + if text[end..].chars().next()? == '\n' { 1 } else { 2 };
        end = line_end(text, start);
        let line = without_prefix(&text[start..end]);
        Some((end - line.len(), line))
    })
}

/// The lines below the one that holds `at` which are indented further than it is.
pub(super) fn indented_block(text: &str, at: usize) -> Option<Range<usize>> {
    let own = indent(without_prefix(&text[line_start(text, at)?..at]));
    let mut lines = lines_after(text, at).take_while(|(_, line)| indent(line) > own);
    let (start, first) = lines.next()?;
    let (last_start, last) = lines.last().unwrap_or((start, first));
    Some(start + indent(first)..last_start + last.len())
}

/// What is inside the quotes that open at `at`. They can be escaped, or have a prefix as in `b"…"`.
pub(super) fn quoted(text: &str, at: usize) -> Option<Range<usize>> {
    let at = at + usize::from(text[at..].starts_with(['b', 'r', 'u', 'f', 'N', '@']));
    let quote = ["\"\"\"", "'''", "\\\"", "\"", "'", "`"].into_iter().find(|quote| text[at..].starts_with(quote))?;
    let (bytes, start) = (text.as_bytes(), at + quote.len());
    let mut end = start;
    while !bytes.get(end..)?.starts_with(quote.as_bytes()) {
        end += match bytes.get(end)? {
            b'\n' if quote.len() < 3 => return None,
            b'\\' if quote != "'" => 2,
            _ => 1,
        };
    }
    Some(start..end)
}
