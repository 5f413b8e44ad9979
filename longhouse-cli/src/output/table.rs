//! Aligned columns with no rules. The last one takes whatever width is left.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::style::{self, paint};
use super::text::fit;

const GUTTER: &str = "  ";
const MAX_CELL_WIDTH: usize = 40;
const MIN_LAST_WIDTH: usize = 20;

#[derive(Clone, Copy)]
pub(crate) struct Column {
    heading: &'static str,
    style: Style,
    right_aligned: bool,
}

impl Column {
    pub(crate) const fn text(heading: &'static str, style: Style) -> Self {
        Self { heading, style, right_aligned: false }
    }

    pub(crate) const fn number(heading: &'static str, style: Style) -> Self {
        Self { heading, style, right_aligned: true }
    }
}

/// Cells may hold untrusted text.
pub(crate) fn table<const N: usize>(columns: [Column; N], rows: &[[String; N]]) -> String {
    let width_of = |index: usize| {
        let cells = rows.iter().map(|row| fit(&row[index], MAX_CELL_WIDTH).width());
        cells.fold(columns[index].heading.width(), usize::max)
    };
    let mut widths: [usize; N] = std::array::from_fn(width_of);
    if !columns[N - 1].right_aligned {
        let taken: usize = widths[..N - 1].iter().map(|width| width + GUTTER.len()).sum();
        widths[N - 1] = super::width().saturating_sub(taken).max(MIN_LAST_WIDTH);
    }

    let line = |cells: [(&str, Style); N]| {
        let cells = cells.into_iter().enumerate().map(|(index, (text, style))| {
            let text = fit(text, widths[index]);
            let padding = " ".repeat(widths[index].saturating_sub(text.width()));
            let style = if text.is_empty() { style::PLAIN } else { style };
            if columns[index].right_aligned { padding + &paint(style, text) } else { paint(style, text) + &padding }
        });
        cells.collect::<Vec<_>>().join(GUTTER).trim_end().to_owned() + "\n"
    };
    let heading = line(columns.map(|column| (column.heading, style::FAINT)));
    rows.iter()
        .fold(heading, |text, row| text + &line(std::array::from_fn(|index| (&*row[index], columns[index].style))))
}
