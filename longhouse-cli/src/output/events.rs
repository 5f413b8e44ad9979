//! A transcript, for people.

use anstyle::Style;
use longhouse_core::{Event, EventKind};

use super::style::{self, paint};
use super::text::{fit, harmless};
use super::units;

/// How much of an event is shown unless all of it is asked for.
#[derive(Clone, Copy)]
enum Extent {
    Whole,
    Lines(usize),
}

/// With `full`, tool output and injected context are not cut.
pub(crate) fn transcript<'a>(events: impl IntoIterator<Item = &'a Event>, full: bool) -> String {
    let width = super::width();
    events.into_iter().map(|event| entry(event, full, width)).collect()
}

fn entry(event: &Event, full: bool, width: usize) -> String {
    let tool = fit(event.tool.as_deref().unwrap_or("tool"), 60);
    let (label, label_style, body_style, extent): (&str, Style, Style, _) = match event.kind {
        EventKind::Prompt => ("prompt", style::PERSON, style::STRONG, Extent::Whole),
        EventKind::Command => ("command", style::PERSON, style::PLAIN, Extent::Whole),
        EventKind::Reply => ("reply", style::MODEL, style::PLAIN, Extent::Whole),
        EventKind::Reasoning => ("reasoning", style::FAINT, style::FAINT, Extent::Lines(4)),
        EventKind::ToolCall => (&tool, style::ACCENT, style::PLAIN, Extent::Lines(6)),
        EventKind::ToolResult if event.is_error => ("failed", style::ERROR, style::FAINT, Extent::Lines(8)),
        EventKind::ToolResult => ("", style::FAINT, style::FAINT, Extent::Lines(6)),
        EventKind::FileChange => ("file change", style::ACCENT, style::FAINT, Extent::Lines(12)),
        EventKind::Compaction => ("compaction", style::WARNING, style::FAINT, Extent::Lines(2)),
        EventKind::Notice => ("notice", style::WARNING, style::PLAIN, Extent::Lines(6)),
        EventKind::Gap => ("gap", style::ERROR, style::PLAIN, Extent::Whole),
        _ => ("context", style::FAINT, style::FAINT, Extent::Lines(1)),
    };
    let is_turn = matches!(event.kind, EventKind::Prompt | EventKind::Command | EventKind::Reply);
    let time = event.at.filter(|_| is_turn).map(|at| units::local(at, "%H:%M"));
    let marks = [(!event.live, "abandoned"), (event.from_parent, "from the parent"), (event.nested, "nested")];
    let notes: Vec<_> =
        time.into_iter().chain(marks.iter().filter(|(set, _)| *set).map(|(_, mark)| (*mark).into())).collect();

    let mut text = if event.kind == EventKind::ToolResult { String::new() } else { "\n".into() };
    if !label.is_empty() {
        let indent = if event.kind == EventKind::ToolResult { "  " } else { "" };
        let notes =
            if notes.is_empty() { String::new() } else { paint(style::FAINT, format!("  {}", notes.join(", "))) };
        text += &format!("{indent}{}{notes}\n", paint(label_style, label));
    }
    let margin = if event.kind == EventKind::ToolResult { "  │ " } else { "  " };
    for line in body(&event.text, if full { Extent::Whole } else { extent }, width.saturating_sub(4).max(20)) {
        text += &paint(body_style, format!("{margin}{line}").trim_end());
        text.push('\n');
    }
    text
}

fn body(text: &str, extent: Extent, width: usize) -> Vec<String> {
    let mut lines = text.trim_end().lines();
    let Extent::Lines(limit) = extent else { return lines.map(harmless).collect() };
    let cut = |line: &str| {
        let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
        let indent = indent.min(width / 2);
        " ".repeat(indent) + &fit(line, width - indent)
    };
    let mut shown: Vec<_> = lines.by_ref().take(limit).map(cut).collect();
    match lines.count() {
        0 => {}
        more => shown.push(format!("… {}", units::several(more, "more line"))),
    }
    shown
}
