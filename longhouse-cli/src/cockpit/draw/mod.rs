//! Laying out a frame. Nothing is told by colour alone.

mod footer;
mod header;
mod help;
mod list;
mod session;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::app::{App, Dialog};
use super::styled::{self, Lines, span};
use crate::output::style;

/// In a narrower window, the session lies below the list.
const MIN_WIDTH_FOR_TWO_COLUMNS: u16 = 100;
/// In a lower one, there is only the list, until a session is given the whole window.
const MIN_HEIGHT_FOR_TWO_PANES: u16 = 10;

/// Lines, and the row and column among them at which typing goes on.
#[derive(Default)]
struct Block {
    lines: Lines,
    caret: Option<(usize, usize)>,
}

impl Block {
    fn draw(&self, frame: &mut Frame<'_>, area: Rect) {
        put(frame, area, &self.lines);
        if let Some((row, column)) = self.caret.filter(|(row, _)| *row < area.height.into()) {
            let column = column.min(area.width.saturating_sub(1).into());
            frame.set_cursor_position(Position::new(area.x + column as u16, area.y + row as u16));
        }
    }
}

pub(super) fn everything(frame: &mut Frame<'_>, app: &mut App) {
    let mut body = frame.area();
    let (header, footer) = (header::block(app, body.width.into()), footer::block(app, body.width.into()));
    header.draw(frame, take_top(&mut body, header.lines.len()));
    footer.draw(frame, take_bottom(&mut body, footer.lines.len()));

    if let Some(Dialog::Help(top)) = &mut app.dialog {
        return help::draw(frame, body, top);
    }
    let is_zoomed = app.finder.as_ref().map_or(app.is_zoomed, |finder| finder.is_open);
    if app.session().is_none() || !is_zoomed && body.height < MIN_HEIGHT_FOR_TWO_PANES {
        let lines = list::lines(app, body, list::Shape::Compact);
        return put(frame, body, &lines);
    }
    if is_zoomed {
        app.rows_shown.end = app.rows_shown.start;
    } else if body.width >= MIN_WIDTH_FOR_TWO_COLUMNS {
        let left = Rect { width: (body.width / 8 * 3).min(60), ..body };
        let lines = list::lines(app, left, list::Shape::Roomy);
        put(frame, left, &lines);
        let divider = Rect { x: left.right() + 1, width: 1, ..body };
        put(frame, divider, &vec![span(style::FAINT, "│").into(); body.height.into()]);
        body = Rect { x: divider.right() + 1, width: body.width - left.width - 3, ..body };
    } else {
        let mut lines = list::lines(app, Rect { height: body.height / 5 * 2, ..body }, list::Shape::Compact);
        lines.push(styled::rule(Vec::new(), body.width.into()));
        put(frame, take_top(&mut body, lines.len()), &lines);
    }
    session::draw(frame, body, app);
}

fn put(frame: &mut Frame<'_>, area: Rect, lines: &[Line<'_>]) {
    for (y, line) in (area.top()..area.bottom()).zip(lines) {
        frame.buffer_mut().set_line(area.x, y, line, area.width);
    }
}

/// Cuts rows off an area: as many as it has, if that is fewer.
fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let taken = Rect { height: rows.min(area.height.into()) as u16, ..*area };
    *area = Rect { y: taken.bottom(), height: area.height - taken.height, ..*area };
    taken
}

fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}
