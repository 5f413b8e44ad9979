//! The line that is shown of a matching event.

use super::query::Query;

const SNIPPET_BYTES_BEFORE: usize = 60;
const SNIPPET_BYTES: usize = 240;

/// One line of `text`, around the words that stand side by side, or else where matches are densest.
pub(super) fn snippet(query: &Query, text: &str) -> String {
    let side_by_side = (query.typed.len() > 1).then(|| query.match_text(text)).filter(|held| held.run > 1);
    let focus = side_by_side.map_or_else(|| densest_place(query, text), |held| held.run_start);

    let start = text.floor_char_boundary(focus.saturating_sub(SNIPPET_BYTES_BEFORE));
    let start = if start == 0 { 0 } else { start + text[start..focus].find(char::is_whitespace).unwrap_or(0) };
    let end = text.ceil_char_boundary((start + SNIPPET_BYTES).min(text.len()));
    let line = text[start..end].split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}{line}{}", if start > 0 { "…" } else { "" }, if text[end..].trim_start().is_empty() { "" } else { "…" })
}

fn densest_place(query: &Query, text: &str) -> usize {
    let matches = query.highlights(text);
    let within_reach = |first: usize| {
        let end = matches[first].start + SNIPPET_BYTES - SNIPPET_BYTES_BEFORE;
        matches[first..].iter().take(query.terms.len()).take_while(|other| other.end <= end).count()
    };
    (0..matches.len()).rev().max_by_key(|first| within_reach(*first)).map_or(0, |first| matches[first].start)
}
