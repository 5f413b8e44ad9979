//! The command line's palette and painted text, as ratatui's lines.

use anstream::adapter::WinconBytes;
use anstyle::{AnsiColor, Effects};
use ratatui::buffer::CellWidth;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use crate::output::style;
use crate::output::text::{fit, harmless};

pub(super) type Lines = Vec<Line<'static>>;

pub(super) fn of(palette: anstyle::Style) -> Style {
    let colour = match palette.get_fg_color() {
        Some(anstyle::Color::Ansi(AnsiColor::Red)) => Color::Red,
        Some(anstyle::Color::Ansi(AnsiColor::Green)) => Color::Green,
        Some(anstyle::Color::Ansi(AnsiColor::Yellow)) => Color::Yellow,
        Some(anstyle::Color::Ansi(AnsiColor::Magenta)) => Color::Magenta,
        Some(anstyle::Color::Ansi(AnsiColor::Cyan)) => Color::Cyan,
        _ => Color::Reset,
    };
    let effects = [(Effects::BOLD, Modifier::BOLD), (Effects::DIMMED, Modifier::DIM)];
    let set = effects.into_iter().filter(|(effect, _)| palette.get_effects().contains(*effect));
    Style::new().fg(colour).add_modifier(set.map(|(_, modifier)| modifier).collect())
}

/// All text comes to the screen through here, and is harmless afterwards. ratatui would drop a tab.
pub(super) fn span(palette: anstyle::Style, text: impl AsRef<str>) -> Span<'static> {
    Span::styled(harmless(text.as_ref()).replace('\t', "    ").replace('\n', " "), of(palette))
}

/// A text on one line of at most `width` columns.
pub(super) fn line(palette: anstyle::Style, text: &str, width: usize) -> Line<'static> {
    span(palette, fit(text, width)).into()
}

/// The lines of a text that [`crate::output`] has painted.
pub(super) fn lines(painted: &str) -> Lines {
    let mut parser = WinconBytes::new();
    let spans = |line: &str| parser.extract_next(line.as_bytes()).map(|(palette, text)| span(palette, text)).collect();
    painted.lines().map(spans).collect()
}

/// Breaks a line, at spaces where it can, and drops nothing. Each further line starts with `indent` spaces.
pub(super) fn wrap(line: &Line<'_>, width: usize, indent: usize) -> Lines {
    let indent = indent.min(width / 2);
    let graphemes: Vec<_> = line.styled_graphemes(Style::new()).collect();
    let (mut lines, mut rest) = (Lines::new(), &graphemes[..]);
    loop {
        let margin = if lines.is_empty() { 0 } else { indent };
        let mut used = margin;
        let overflow = rest.iter().position(|grapheme| {
            used += usize::from(grapheme.symbol.cell_width());
            used > width
        });
        let end = overflow.map_or(rest.len(), |overflow| {
            let space = rest[..overflow].iter().rposition(|grapheme| grapheme.symbol == " ");
            space.filter(|space| *space >= overflow / 2).map_or(overflow.max(1), |space| space + 1)
        });
        let runs = rest[..end].chunk_by(|a, b| a.style == b.style);
        let runs = runs.map(|run| Span::styled(run.iter().map(|it| it.symbol).collect::<String>(), run[0].style));
        lines.push(std::iter::once(Span::raw(" ".repeat(margin))).chain(runs).collect());
        rest = &rest[end..];
        if rest.is_empty() {
            return lines;
        }
    }
}

/// Untrusted prose, whole.
pub(super) fn paragraph(palette: anstyle::Style, text: &str, width: usize) -> Lines {
    text.lines().flat_map(|line| wrap(&span(palette, line).into(), width, 0)).collect()
}

/// A rule across the width, with a label near its start.
pub(super) fn rule(label: Vec<Span<'static>>, width: usize) -> Line<'static> {
    let mut line = Line::from(span(style::FAINT, if label.is_empty() { "" } else { "─ " }));
    let gap = if label.is_empty() { "" } else { " " };
    line.spans.extend(label);
    let rest = width.saturating_sub(line.width() + gap.len());
    line.push_span(span(style::FAINT, format!("{gap}{}", "─".repeat(rest))));
    line
}

/// `left`, and `right` at the far end of the width.
pub(super) fn spread(mut left: Line<'static>, right: Line<'static>, width: usize) -> Line<'static> {
    left.push_span(" ".repeat(width.saturating_sub(left.width() + right.width())));
    left.spans.extend(right.spans);
    left
}

/// Keys and what they do. Those that do not fit are left out, from the last but one backwards.
pub(super) fn hints(hints: &[(&str, &str)], width: usize) -> Line<'static> {
    let mut hints = hints.to_vec();
    loop {
        let spans = hints.iter().flat_map(|(key, does)| {
            [span(style::FAINT, " · "), span(style::ACCENT.bold(), key), span(style::PLAIN, format!(" {does}"))]
        });
        let line: Line<'_> = spans.skip(1).collect();
        if line.width() <= width || hints.len() < 2 {
            return line;
        }
        hints.remove(hints.len() - 2);
    }
}
