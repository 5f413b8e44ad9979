//! A session as Markdown.

use longhouse_core::{EventKind, Step};
use pulldown_cmark::{Event, Tag, TagEnd};

use super::{Export, format_time, label, marks, results};
use crate::markup::{is_diff, parser};
use crate::text::{harmless, one_line, quoted};

/// Escaping one construct can uncover another. After this many passes, every `<` and `[` is escaped.
const MAX_PASSES: usize = 8;

impl Export {
    /// The whole session as Markdown. HTML and images in it are shown as text and links.
    pub fn markdown(&self) -> String {
        let mut text = String::new();
        for (index, export) in self.shortened_sessions().iter().enumerate() {
            let heading = if index == 0 { "#" } else { "\n# Subagent:" };
            text += &format!("{heading} {}\n\n", one_line(export.title(), 400));
            text.extend(
                export.facts().iter().map(|(label, value)| format!("- **{label}:** {}\n", one_line(value, 400))),
            );
            text.extend(export.steps().iter().map(section));
        }
        escape_active_markup(harmless(&format!("{text}\n---\n\n{}\n", self.footer())))
    }
}

fn section(step: &Step<'_>) -> String {
    let label = one_line(label(step.event), 100);
    let text = harmless(&step.event.text);
    let marks: String = marks(step).iter().map(|mark| format!(" · {mark}")).collect();
    match step.event.kind {
        EventKind::Prompt => {
            let time = step.event.at.map(|at| format!(" · {}", format_time(at))).unwrap_or_default();
            let typed = if is_plain(&text) { format!("\n{}", quoted(&text)) } else { fenced(&text) };
            format!("\n## {label}{time}{marks}\n{typed}")
        }
        EventKind::Reply if !leaves_code_open(&text) => format!("\n### {label}{marks}\n\n{}\n", text.trim_end()),
        EventKind::Reply => format!("\n### {label}{marks}\n\n{}", quoted(&text)),
        EventKind::Reasoning | EventKind::Compaction | EventKind::Notice | EventKind::Gap => {
            format!("\n**{label}**{marks}\n\n{}", quoted(&text))
        }
        _ => {
            let result: String = results(step).map(|result| fenced(&harmless(&result.text))).collect();
            format!("\n**{label}**{marks}\n{}{result}", fenced(&text))
        }
    }
}

/// Whether a Markdown viewer would show every character of `text`, and its indentation.
fn is_plain(text: &str) -> bool {
    let mut shown = String::new();
    for event in parser(text) {
        match event {
            Event::Text(words) => shown += &words,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => shown.push('\n'),
            _ => {}
        }
    }
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).eq(shown.lines())
}

/// A code block that nothing in `text` can close.
fn fenced(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let language = if is_diff(text) { "diff" } else { "" };
    format!("\n{fence}{language}\n{}\n{fence}\n", text.trim_end())
}

/// A reply that was interrupted within a code block would swallow the rest of the document.
fn leaves_code_open(text: &str) -> bool {
    !matches!(parser(&format!("{text}\n\n---")).last(), Some(Event::Rule))
}

/// Escapes whatever a viewer would run or fetch, and leaves code as it is.
pub(crate) fn escape_active_markup(mut text: String) -> String {
    for _ in 0..MAX_PASSES {
        let mut active = active_characters(&text);
        if active.is_empty() {
            return text;
        }
        active.sort_unstable();
        text = escaped(&text, |at| active.binary_search(&at).is_ok());
    }
    escaped(&text, |at| text[at..].starts_with(['<', '[']))
}

fn active_characters(text: &str) -> Vec<usize> {
    let is_script = |address: &str| {
        let address = address.split_whitespace().collect::<String>().to_ascii_lowercase();
        ["javascript:", "vbscript:", "data:"].iter().any(|scheme| address.starts_with(scheme))
    };
    let mut active = Vec::new();
    for (event, range) in parser(text).into_offset_iter() {
        match event {
            Event::Html(_) | Event::InlineHtml(_) => {
                active.extend(text[range.clone()].match_indices('<').map(|(at, _)| range.start + at));
            }
            Event::Start(Tag::Image { .. }) => active.push(range.start),
            Event::Start(Tag::Link { dest_url, .. }) if is_script(&dest_url) => active.push(range.start),
            _ => {}
        }
    }
    active
}

fn escaped(text: &str, wanted: impl Fn(usize) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            _ if !wanted(at) => out.push(character),
            '<' => out.push_str("&lt;"),
            _ => out.push_str(&format!("&#{};", u32::from(character))),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_outside_code_only() {
        let text = "<div>\n![a](https://example.test/a.png)\n\n`<b>` [c](javascript:x)\n\n```\n<i>\n```\n";
        let expected =
            "&lt;div>\n&#33;[a](https://example.test/a.png)\n\n`<b>` &#91;c](javascript:x)\n\n```\n<i>\n```\n";
        assert_eq!(escape_active_markup(text.into()), expected);
    }

    #[test]
    fn code_blocks_end_where_they_should() {
        assert_eq!(fenced("a\n```\nb"), "\n````\na\n```\nb\n````\n");
        assert!(leaves_code_open("So:\n```rust\nfn") && !leaves_code_open("So:\n```rust\nfn\n```"));
    }
}
