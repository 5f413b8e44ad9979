//! Aligned columns with no rules. The last one takes whatever width is left.
//!
//! No row is wider than the terminal. Optional columns are dropped first, then text is shortened,
//! and then other columns are dropped.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::style::{self, paint};
use super::text::fit;

const GUTTER: &str = "  ";
const MAX_CELL_WIDTH: usize = 40;
/// A final column of text is worth this much room before any optional column is.
const WANTED_LAST_WIDTH: usize = 28;
/// Text is not shortened below this, which holds a date or a short id.
const MIN_TEXT_WIDTH: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct Column {
    heading: &'static str,
    style: Style,
    right_aligned: bool,
    /// Of the optional columns, the least important is dropped first.
    importance: Option<u8>,
    max_width: usize,
    /// Makes a cell harmless, and no wider than it is told.
    shorten: fn(&str, usize) -> String,
}

impl Column {
    pub(crate) const fn text(heading: &'static str, style: Style) -> Self {
        Self { heading, style, right_aligned: false, importance: None, max_width: MAX_CELL_WIDTH, shorten: fit }
    }

    pub(crate) const fn number(heading: &'static str, style: Style) -> Self {
        Self { right_aligned: true, ..Self::text(heading, style) }
    }

    pub(crate) const fn at_most(self, max_width: usize) -> Self {
        Self { max_width, ..self }
    }

    pub(crate) const fn shortened_by(self, shorten: fn(&str, usize) -> String) -> Self {
        Self { shorten, ..self }
    }

    /// Lets a narrow terminal drop this column, after those of less `importance`.
    pub(crate) const fn optional(self, importance: u8) -> Self {
        Self { importance: Some(importance), ..self }
    }
}

/// A column that is shown.
struct Shown {
    index: usize,
    column: Column,
    width: usize,
}

/// Cells may hold untrusted text.
pub(crate) fn table<const N: usize>(columns: [Column; N], rows: &[[String; N]]) -> String {
    table_within(super::width(), columns, rows)
}

fn table_within<const N: usize>(room: usize, columns: [Column; N], rows: &[[String; N]]) -> String {
    let shown = lay_out(room, columns, rows);
    let line = |cells: [&str; N], row_style: Option<Style>| {
        let cells = shown.iter().map(|Shown { index, column, width }| {
            let text = (column.shorten)(cells[*index], *width);
            let padding = " ".repeat(width.saturating_sub(text.width()));
            let style = if text.is_empty() { style::PLAIN } else { row_style.unwrap_or(column.style) };
            if column.right_aligned { padding + &paint(style, text) } else { paint(style, text) + &padding }
        });
        cells.collect::<Vec<_>>().join(GUTTER).trim_end().to_owned() + "\n"
    };
    let mut text = line(columns.map(|column| column.heading), Some(style::FAINT));
    text.extend(rows.iter().map(|row| line(row.each_ref().map(String::as_str), None)));
    text
}

fn lay_out<const N: usize>(room: usize, columns: [Column; N], rows: &[[String; N]]) -> Vec<Shown> {
    let is_flexible = |index: usize| index == N - 1 && !columns[index].right_aligned;
    let wanted = |(index, column): (usize, Column)| {
        let most = if is_flexible(index) { WANTED_LAST_WIDTH } else { column.max_width };
        let width = rows.iter().map(|row| fit(&row[index], most).width()).fold(column.heading.width(), usize::max);
        Shown { index, column, width }
    };
    let mut shown: Vec<Shown> = columns.into_iter().enumerate().map(wanted).collect();
    let taken =
        |shown: &[Shown]| shown.iter().map(|shown| shown.width).sum::<usize>() + GUTTER.len() * (shown.len() - 1);

    while taken(&shown) > room {
        let optional = (0..shown.len()).filter_map(|at| Some((shown[at].column.importance?, at))).min();
        let can_shrink = |at: &usize| !shown[*at].column.right_aligned && shown[*at].width > MIN_TEXT_WIDTH;
        let widest = (0..shown.len()).filter(can_shrink).max_by_key(|at| shown[*at].width);
        match (optional, widest) {
            (Some((_, at)), _) => _ = shown.remove(at),
            (None, Some(at)) => shown[at].width -= 1,
            (None, None) if shown.len() > 2 => _ = shown.remove(shown.len() - 2),
            (None, None) => break,
        }
    }
    let spare = room.saturating_sub(taken(&shown));
    if let Some(last) = shown.last_mut().filter(|last| is_flexible(last.index)) {
        last.width += spare;
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::text::harmless;

    fn headings_within(room: usize) -> String {
        let columns = [
            Column::text("ID", style::PLAIN),
            Column::number("TOKENS", style::PLAIN).optional(1),
            Column::text("PROJECT", style::PLAIN).optional(2),
            Column::text("MODEL", style::PLAIN),
            Column::text("TITLE", style::PLAIN),
        ];
        let row = ["7f3a7f3a", "120k", "shop", "a-model-with-a-long-name", &"word ".repeat(40)].map(String::from);
        let text = harmless(&table_within(room, columns, &[row]));
        assert!(text.lines().all(|line| line.width() <= room), "{text}");
        text.lines().next().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_narrow_table_drops_its_least_important_columns_and_never_wraps() {
        assert_eq!(headings_within(120), "ID TOKENS PROJECT MODEL TITLE");
        assert_eq!(headings_within(75), "ID PROJECT MODEL TITLE");
        assert_eq!(headings_within(40), "ID MODEL TITLE");
        assert_eq!(headings_within(24), "ID TITLE");
    }
}
