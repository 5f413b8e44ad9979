//! The list of keys.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{MIN_WIDTH_FOR_TWO_COLUMNS, put};
use crate::cockpit::keys::HELP;
use crate::cockpit::styled::{Lines, span};
use crate::output::style;

pub(super) fn draw(frame: &mut Frame<'_>, area: Rect, top: &mut usize) {
    let count = if area.width >= MIN_WIDTH_FOR_TWO_COLUMNS { 2 } else { 1 };
    let columns: Vec<Lines> =
        HELP.chunks(HELP.len() / count).map(|sections| sections.iter().flat_map(section).collect()).collect();
    let longest = columns.iter().map(Vec::len).max().unwrap_or_default();
    *top = (*top).min(longest.saturating_sub(area.height.into()));
    let width = area.width.min(110) / count as u16;
    for (index, lines) in (0..).zip(&columns) {
        put(frame, Rect { x: area.x + index * width, width, ..area }, lines.get(*top..).unwrap_or_default());
    }
}

fn section((heading, keys): &(&str, &[(&str, &str)])) -> Lines {
    let key = |(key, does): &(&str, &str)| {
        Line::from(vec![span(style::ACCENT.bold(), format!("  {key:9}")), span(style::PLAIN, does)])
    };
    [span(style::STRONG, heading).into()].into_iter().chain(keys.iter().map(key)).chain([Line::default()]).collect()
}
