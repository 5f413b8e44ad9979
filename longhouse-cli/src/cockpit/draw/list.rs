//! The list of sessions: the wall, or what a finder has found.

use anstyle::Style;
use longhouse::{HeldState, Session, Status};
use longhouse_core::control::{Mode, RunState};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::cockpit::app::App;
use crate::cockpit::board::{Board, Group};
use crate::cockpit::finder::{Finder, Item, Source};
use crate::cockpit::request::Request;
use crate::cockpit::styled::{self, Lines, span};
use crate::output::text::{fit, fit_path};
use crate::output::{sessions, status, style, units, waits};

const MARK_WIDTH: usize = 2;
/// With less room than this, a row is its first line, and that is its title.
const MIN_HEIGHT_FOR_DETAILS: usize = 4;
const MIN_WIDTH_FOR_AGES: usize = 32;
/// How many characters of a snippet stand before its first match.
const SNIPPET_LEAD: usize = 14;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// Three lines a row, in groups with headings.
    Roomy,
    /// Two lines a row.
    Compact,
}

/// As many rows as fit, with the chosen one among them. It scrolls no further than it must.
pub(super) fn lines(app: &mut App, area: Rect, shape: Shape) -> Lines {
    let (width, height) = (usize::from(area.width).saturating_sub(MARK_WIDTH), usize::from(area.height));
    let (count, chosen) = match &app.finder {
        Some(finder) => (finder.matches().len(), finder.position()),
        None => (app.board.rows().len(), app.board.position()),
    };
    if count == 0 {
        return styled::paragraph(style::FAINT, why_empty(app), area.width.into());
    }
    // Each row takes a line at least, so none outside these can be shown.
    let first = app.rows_shown.start.min(chosen).max((chosen + 1).saturating_sub(height.max(1)));
    let first = first.min(count.saturating_sub(height / 4).min(chosen));
    let last = count.min(chosen + height + 1);
    let mut rows: Vec<_> = match &app.finder {
        Some(finder) => found_rows(finder, first..last, width, shape),
        None => app.board.rows()[first..last].iter().map(|row| wall_row(&app.board, row, width, shape)).collect(),
    };
    for (index, row) in (first..).zip(&mut rows) {
        row.truncate(if height < MIN_HEIGHT_FOR_DETAILS { 1 } else { usize::MAX });
        for line in row.iter_mut() {
            line.spans.insert(0, span(style::ACCENT, if index == chosen { "▌ " } else { "  " }));
        }
        if shape == Shape::Roomy {
            row.splice(..0, heading(app, index));
            row.push(Line::default());
        }
    }
    let mut top = 0;
    while first + top < chosen && rows[top..=chosen - first].iter().map(Vec::len).sum::<usize>() > height {
        top += 1;
    }
    let mut lines = Lines::new();
    app.rows_shown = first + top..first + top;
    for row in rows.into_iter().skip(top) {
        if lines.len() >= height {
            break;
        }
        lines.extend(row);
        app.rows_shown.end += 1;
    }
    lines.truncate(height);
    lines
}

fn why_empty(app: &App) -> &str {
    match &app.finder {
        Some(Finder { error: Some(error), .. }) => error,
        Some(Finder { is_reading: true, .. }) => "",
        Some(finder) if finder.source == Source::Archive && finder.query.text().trim().is_empty() => {
            "Type words that a session holds. Quotes make a phrase, and a final * matches any ending."
        }
        Some(_) => "Nothing matches.",
        None if !app.board.is_loaded || app.import_percent().is_some() => "",
        None => "Nothing waits, runs or ran lately. Press c to start a session, or o to find an older one.",
    }
}

/// The name of the group that begins at this row.
fn heading(app: &App, index: usize) -> Option<Line<'static>> {
    let group_at = |index: usize| app.board.rows().get(index).map(|row| Group::of(&row.state));
    let group = group_at(index).filter(|_| app.finder.is_none())?;
    let name = match group {
        Group::Waiting => "WAITING",
        Group::Failed => "FAILED",
        Group::Running => "RUNNING",
        Group::Recent => "RECENT",
    };
    (index.checked_sub(1).and_then(group_at) != Some(group)).then(|| span(palette(group), name).into())
}

fn palette(group: Group) -> Style {
    match group {
        Group::Waiting => style::WARNING,
        Group::Failed => style::ERROR,
        Group::Running => style::ADDED,
        Group::Recent => style::FAINT,
    }
}

fn wall_row(board: &Board, row: &Status, width: usize, shape: Shape) -> Lines {
    let Status { session, state, .. } = row;
    let group = Group::of(state);
    let is_in_doubt = session.mode != Mode::Shadow && state.run == RunState::Unknown;
    let mut standing = match group {
        Group::Recent if !is_in_doubt => units::age(session.summary.last_activity_at),
        _ => status::headline(state),
    };
    if !state.held.is_empty() {
        let is_waiting = state.held.iter().all(|held| held.state == HeldState::Waiting);
        standing += &format!(", {} {}", state.held.len(), if is_waiting { "queued" } else { "held" });
    }
    let standing = span(palette(group), standing);
    let title_style = if group == Group::Recent { style::PLAIN } else { style::STRONG };
    let title = styled::line(title_style, &sessions::title(session), width.saturating_sub(standing.width() + 2));

    let failure = state.last_turn.as_ref().filter(|_| group == Group::Failed);
    let (palette, news) = match (Request::due(state), failure) {
        (Some(wait), _) => (style::WARNING, waits::brief(wait, width)),
        (None, Some(turn)) => (style::REMOVED, status::last_turn(turn)),
        (None, None) => (style::FAINT, board.last_reply(row).unwrap_or_default().to_owned()),
    };
    let mut lines = vec![styled::spread(title, standing.into(), width)];
    lines.extend(place_and_news(session, width, shape, |room| vec![span(palette, fit(&news, room))]));
    lines
}

/// Where a session runs, and then its `news`, which is told how much room it has.
fn place_and_news(session: &Session, width: usize, shape: Shape, news: impl Fn(usize) -> Vec<Span<'static>>) -> Lines {
    let provider = span(style::FAINT, format!("{} ", session.summary.provider));
    let room = if shape == Shape::Roomy { width } else { width / 2 }.saturating_sub(provider.width());
    let (project, branch) = (session.project.as_deref(), session.summary.branch.as_deref());
    // Among worktrees of one project, the branch says more.
    let place = match project.zip(branch).map(|(project, branch)| format!("{project}:{branch}")) {
        Some(both) if fit(&both, room) == both => both,
        _ => fit_path(branch.or(project).unwrap_or(units::UNKNOWN), room),
    };
    let mut place = Line::from(vec![provider, span(style::ACCENT, place)]);
    if shape == Shape::Roomy {
        return [place, news(width).into()].into_iter().filter(|line| line.width() > 0).collect();
    }
    place.push_span("  ");
    place.spans.extend(news(width.saturating_sub(place.width())));
    vec![place]
}

fn found_rows(finder: &Finder, range: std::ops::Range<usize>, width: usize, shape: Shape) -> Vec<Lines> {
    let mut matched_places = finder.title_matcher();
    let row = |item: &Item| {
        let age = Line::from(span(style::FAINT, units::age(item.session.summary.last_activity_at)));
        let has_age_by_title = shape == Shape::Compact && width >= MIN_WIDTH_FOR_AGES;
        let title = Span::raw(fit(&item.title, if has_age_by_title { width - age.width() - 1 } else { width }));
        let places = matched_places(item);
        let palette = |at| if places.contains(&at) { style::MATCH } else { style::PLAIN };
        let graphemes = (0..).zip(title.styled_graphemes(ratatui::style::Style::new()));
        let mut lines = vec![graphemes.map(|(at, grapheme)| span(palette(at), grapheme.symbol)).collect::<Line<'_>>()];
        lines.extend(place_and_news(&item.session, width, shape, |_| snippet(&item.snippet)));
        let dated = &mut lines[usize::from(shape == Shape::Roomy)];
        if has_age_by_title || shape == Shape::Roomy && dated.width() + age.width() < width {
            *dated = styled::spread(std::mem::take(dated), age, width);
        }
        lines
    };
    finder.matches().skip(range.start).take(range.len()).map(row).collect()
}

fn snippet(pieces: &[String]) -> Vec<Span<'static>> {
    let piece = |(index, text): (usize, &String)| match text.char_indices().nth_back(SNIPPET_LEAD) {
        Some((at, _)) if index == 0 && at > 0 && pieces.len() > 1 => span(style::FAINT, format!("…{}", &text[at..])),
        _ => span(if index % 2 == 1 { style::MATCH } else { style::FAINT }, text),
    };
    pieces.iter().enumerate().map(piece).collect()
}
