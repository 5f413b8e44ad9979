//! Reasoning that some models write within a reply, between `<think>` tags.

use longhouse_core::EventKind;

use super::{Out, State};

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];

/// Adds a reply, with each thought in it as reasoning.
pub(super) fn reply(text: &str, state: &mut State, out: &mut Out<'_>) {
    state.meter.count_output(text);
    let mut add = |kind, text: &str| {
        if !text.trim().is_empty() {
            out.event(kind, text);
        }
    };
    let mut rest = text;
    while let Some((before, thought, after)) = split(rest) {
        add(EventKind::Reply, before.trim());
        add(EventKind::Reasoning, thought.trim());
        rest = after.trim();
    }
    add(EventKind::Reply, rest);
}

/// The first thought and the text on each side. A tag within a line or a code fence is only being talked about.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let mut start = 0;
    let mut fenced = false;
    for line in text.split_inclusive('\n') {
        fenced ^= line.starts_with("```");
        if !fenced && let Some((open, close)) = TAGS.iter().find(|(open, _)| line.starts_with(open)) {
            let inner = &text[start + open.len()..];
            // An interrupted thought has no end.
            let (thought, after) = inner.split_once(close).unwrap_or((inner, ""));
            return Some((&text[..start], thought, after));
        }
        start += line.len();
    }
    None
}
