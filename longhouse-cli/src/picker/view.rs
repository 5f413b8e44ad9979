//! What the picker shows: the query, the list, and the preview below it.

use unicode_width::UnicodeWidthStr;

use super::fuzzy::Pattern;
use super::list::{Item, List};
use super::preview::{Preview, Turn};
use crate::output::style::{self, paint};
use crate::output::text::fit;
use crate::output::units::{self, UNKNOWN};

const KEYS: &str = "↑↓ move · enter resume · esc leave";
/// Below this, the list has only titles.
const MIN_WIDTH_FOR_COLUMNS: usize = 64;
const MIN_HEIGHT_FOR_PREVIEW: usize = 10;
const LINES_PER_TURN: usize = 3;
const LABEL_WIDTH: usize = 8;

/// The screen's lines, each at most `width` wide, and the column of the caret in the first.
pub(super) fn frame(list: &List, preview: Option<&Preview>, width: usize, height: usize) -> (Vec<String>, usize) {
    let count = list.matches().len();
    let status = paint(style::FAINT, fit(&format!("{count}/{}  {KEYS}", list.total()), width));
    let mut lines = vec![format!("{} {}", paint(style::ACCENT, ">"), list.query()), status];

    let room = height.saturating_sub(lines.len()).max(1);
    let rows = if height < MIN_HEIGHT_FOR_PREVIEW { room } else { (room / 2).min(list.total()) };
    let pattern = Pattern::new(list.query());
    let page = list.matches().enumerate().skip(list.cursor() / rows * rows).take(rows);
    lines.extend(page.map(|(index, item)| row(item, &pattern, index == list.cursor(), width)));
    lines.resize(2 + rows, String::new());

    if let Some(session) = list.chosen().filter(|_| height >= MIN_HEIGHT_FOR_PREVIEW) {
        let summary = &session.summary;
        let facts =
            [Some(session.id.as_str()), summary.cwd.as_deref(), summary.branch.as_deref(), summary.model.as_deref()];
        lines.push(paint(style::FAINT, "─".repeat(width)));
        lines.push(paint(style::FAINT, fit(&facts.into_iter().flatten().collect::<Vec<_>>().join(" · "), width)));
        match preview {
            Some(Ok(turns)) => lines.extend(last_lines(turns, width, height - lines.len())),
            Some(Err(why)) => lines.push(paint(style::ERROR, fit(why, width))),
            None => {}
        }
    }
    lines.resize(height, String::new());
    (lines, (2 + list.query().width()).min(width.saturating_sub(1)))
}

fn row(item: &Item, pattern: &Pattern, is_chosen: bool, width: usize) -> String {
    let session = &item.session;
    let mut line = if is_chosen { paint(style::ACCENT, "▌ ") } else { "  ".into() };
    let mut room = width.saturating_sub(2);
    if width >= MIN_WIDTH_FOR_COLUMNS {
        let columns = [
            (&*units::age(session.summary.last_activity_at), 10, style::FAINT),
            (session.summary.provider.as_str(), 11, style::PLAIN),
            (session.project.as_deref().unwrap_or(UNKNOWN), 14, style::ACCENT),
        ];
        for (text, column_width, style) in columns {
            let text = fit(text, column_width);
            line += &(paint(style, &text) + &" ".repeat(column_width + 1 - text.width().min(column_width)));
            room -= column_width + 1;
        }
    }
    let places = pattern.find(&item.line).unwrap_or_default().places;
    let unmatched = if is_chosen { style::STRONG } else { style::PLAIN };
    let title: Vec<_> =
        fit(&item.title, room).chars().enumerate().map(|(at, letter)| (places.contains(&at), letter)).collect();
    for run in title.chunk_by(|a, b| a.0 == b.0) {
        let text: String = run.iter().map(|(_, letter)| letter).collect();
        line += &paint(if run[0].0 { style::MATCH } else { unmatched }, text);
    }
    line
}

/// As many of the last turns as fit whole.
fn last_lines(turns: &[Turn], width: usize, room: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for turn in turns.iter().rev() {
        let (label, style) = if turn.is_reply { ("reply", style::MODEL) } else { ("prompt", style::PERSON) };
        let body = wrap(&turn.text, width.saturating_sub(LABEL_WIDTH).max(2), LINES_PER_TURN.min(room));
        if lines.len() + body.len() > room {
            break;
        }
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        let labelled = labels.zip(body).map(|(label, text)| paint(style, format!("{label:LABEL_WIDTH$}")) + &text);
        lines.splice(0..0, labelled);
    }
    lines
}

/// Breaks at spaces where it can. The last line allowed is cut short.
fn wrap(mut text: &str, width: usize, limit: usize) -> Vec<String> {
    let mut lines = Vec::new();
    while lines.len() + 1 < limit && text.width() > width {
        let full = fit(text, width).len() - '…'.len_utf8();
        let end = text[..full].rfind(' ').unwrap_or(full);
        lines.push(text[..end].to_owned());
        text = text[end..].trim_start();
    }
    lines.push(fit(text, width));
    lines
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn text_is_wrapped_at_spaces_or_else_at_columns() {
        assert_eq!(wrap("fix the pool leak before noon", 12, 2), ["fix the", "pool leak b…"]);
        assert_eq!(wrap("连接池泄漏了", 7, 3), ["连接池", "泄漏了"]);
    }
}
