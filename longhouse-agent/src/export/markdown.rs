//! A session as Markdown.

use camino::Utf8Path;
use longhouse_archive::Error;
use longhouse_core::{EventKind, Step};
use pulldown_cmark::{Event, TagEnd};

use super::active_markup::Escaper;
use super::home::Homes;
use super::{ExportParts, facts, footer, format_time, label, marks, results, steps, title};
use crate::markup::{is_diff, parser};
use crate::text::{harmless, one_line, quoted};

pub(super) fn write<E: From<Error>>(
    parts: &dyn ExportParts<E>,
    home: Option<&Utf8Path>,
    out: &mut dyn FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    let mut escaper = Escaper::default();
    let mut homes = None;
    let mut last_line = String::new();
    parts.visit(&mut |part| {
        let homes = homes.get_or_insert_with(|| Homes::new(home, &part.session));
        if part.depth == 0 {
            last_line = footer(part);
        }
        let session = homes.session(part);
        let level = if part.depth == 0 { "#" } else { "\n# Subagent:" };
        let mut heading = format!("{level} {}\n\n", one_line(title(&session), 400));
        heading
            .extend(facts(&session).iter().map(|(label, value)| format!("- **{label}:** {}\n", one_line(value, 400))));
        out(&escaper.add(harmless(&heading)))?;
        for positions in part.steps() {
            for step in steps(&homes.events(part, &positions)?) {
                let section = harmless(&section(&step, &escaper));
                out(&escaper.add(section))?;
            }
        }
        Ok(())
    })?;
    out(&escaper.add(harmless(&format!("\n---\n\n{last_line}\n"))))
}

/// It leaves no block open, even once it is escaped.
fn section(step: &Step<'_>, escaper: &Escaper) -> String {
    let label = one_line(label(step.event), 100);
    let text = harmless(&step.event.text);
    let marks: String = marks(step).iter().map(|mark| format!(" · {mark}")).collect();
    match step.event.kind {
        EventKind::Prompt => {
            let time = step.event.at.map(|at| format!(" · {}", format_time(at))).unwrap_or_default();
            let typed = if is_plain(&text) { format!("\n{}", quoted(&text)) } else { fenced(&text) };
            format!("\n## {label}{time}{marks}\n{typed}")
        }
        EventKind::Reply => {
            let heading = format!("\n### {label}{marks}\n\n");
            let bare = format!("{heading}{}\n", text.trim_end());
            // A block of HTML can hide the start of a code block, until it is escaped.
            let is_left_open = leaves_code_open(&text) || leaves_code_open(&escaper.escape(bare.clone()));
            if is_left_open { heading + &quoted(&text) } else { bare }
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_blocks_end_where_they_should() {
        assert_eq!(fenced("a\n```\nb"), "\n````\na\n```\nb\n````\n");
        assert!(leaves_code_open("So:\n```rust\nfn") && !leaves_code_open("So:\n```rust\nfn\n```"));
    }
}
