//! The chosen session: what it is, one of its views, what is queued for it, and what it asks.

use longhouse::{HeldMessage, HeldState, Session, State};
use longhouse_archive::SHORT_ID_CHARS;
use longhouse_core::control::Action;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{put, take_bottom, take_top};
use crate::cockpit::app::App;
use crate::cockpit::detail::{Detail, View};
use crate::cockpit::request::Request;
use crate::cockpit::styled::{self, Lines, span};
use crate::output::text::{fit, name_of};
use crate::output::{cost, sessions, status, style, units};

/// A request has a rule above it, and its keys below.
const REQUEST_FRAME: usize = 2;
/// In a narrower pane, a wide character or a wrapped line might be cut.
const MIN_REQUEST_WIDTH: usize = 16;
const MAX_QUEUED_LINES: usize = 3;
const MAX_REMARK_LINES: usize = 2;

pub(super) fn draw(frame: &mut Frame<'_>, mut area: Rect, app: &mut App) {
    let Some(session) = app.session() else { return };
    let (width, folder) = (usize::from(area.width), session.summary.cwd.clone());
    let title = styled::line(style::STRONG, &sessions::title(session), width);
    let (facts, remarks) = (facts(app, session, width), remarks(app, session, width));
    put(frame, take_top(&mut area, 1), &[title]);

    let (state, has_keys) = (app.state().cloned(), app.dialog.is_none());
    if let Some((request, state)) = app.request.as_mut().zip(state).filter(|_| width >= MIN_REQUEST_WIDTH) {
        // A long request leaves a quarter of a high pane to the rest.
        let room = usize::from(if area.height > 24 { area.height / 4 * 3 } else { area.height });
        let height = request.height(width).min(room.saturating_sub(REQUEST_FRAME));
        let mut lines = request.visible(width, height);
        lines.insert(0, request_rule(request, &state, width));
        lines.push(if has_keys { request_keys(request, &state, width) } else { Line::default() });
        put(frame, take_bottom(&mut area, lines.len()), &lines);
    }
    put(frame, take_bottom(&mut area, remarks.len()), &remarks);
    put(frame, take_top(&mut area, 1), &[facts]);
    let rule = take_top(&mut area, 1);
    if let Some(detail) = &mut app.detail {
        put(frame, area, &detail.visible(folder.as_deref(), width, area.height.into()));
    }
    put(frame, rule, &[views(app, width)]);
}

fn facts(app: &App, session: &Session, width: usize) -> Line<'static> {
    let summary = &session.summary;
    let home = app.machine.environment().home();
    let folder = summary.cwd.as_deref().map(|folder| match camino::Utf8Path::new(folder).strip_prefix(home) {
        Ok(rest) if !app.is_remote => format!("~/{rest}"),
        _ => folder.to_owned(),
    });
    let facts = [
        Some(session.id.as_str().chars().take(SHORT_ID_CHARS).collect()),
        Some(format!("{} {}", summary.provider, session.mode.name())),
        app.is_remote.then(|| session.machine.clone()),
        folder,
        summary.branch.clone(),
        summary.model.clone(),
        Some(cost::tracked(&session.cost)).filter(|cost| summary.usage.is_some() && cost != units::UNKNOWN),
    ];
    styled::line(style::FAINT, &facts.into_iter().flatten().collect::<Vec<_>>().join(" · "), width)
}

fn views(app: &App, width: usize) -> Line<'static> {
    if app.is_finding() {
        return styled::rule(Vec::new(), width);
    }
    let name = |view: View| match view == app.view {
        true => span(style::ACCENT, format!("[{}]", view.name())),
        false => span(style::FAINT, format!(" {} ", view.name())),
    };
    let paused = app.detail.as_ref().is_some_and(Detail::is_paused).then(|| span(style::WARNING, " G goes to the end"));
    styled::rule(View::ALL.into_iter().map(name).chain(paused).collect(), width)
}

/// What a person should know before they act.
fn remarks(app: &App, session: &Session, width: usize) -> Lines {
    let mut lines = Lines::new();
    if let Some(state) = app.state() {
        let failure = state.last_turn.as_ref().filter(|_| status::has_failed(state));
        let terminal = state.terminal_location.as_ref().filter(|_| state.is_waiting());
        let is_at_dialog = state.is_waiting() && state.waits.is_empty();
        let remarks = [
            (style::ERROR, failure.map(|turn| format!("last turn {}", status::last_turn(turn)))),
            (style::WARNING, state.note.clone()),
            (style::WARNING, is_at_dialog.then(|| "It waits at a dialog in its own terminal.".to_owned())),
            (style::PLAIN, terminal.map(|location| format!("Its terminal: {location}"))),
        ];
        for (palette, text) in remarks {
            lines.extend(
                styled::paragraph(palette, &text.unwrap_or_default(), width).into_iter().take(MAX_REMARK_LINES),
            );
        }
        let earlier = state.held.len().saturating_sub(MAX_QUEUED_LINES);
        lines.extend((earlier > 0).then(|| labelled("queued", &format!("{earlier} more, and then"), width)));
        lines.extend(state.held[earlier..].iter().map(|held| held_line(held, width)));
    }
    lines.extend(app.drafts.get(&session.id).map(|draft| labelled("draft", &draft.text, width)));
    lines
}

fn held_line(held: &HeldMessage, width: usize) -> Line<'static> {
    let label = match (held.state, &held.obstacle) {
        (HeldState::Waiting, None) => "queued".to_owned(),
        (HeldState::Waiting, Some(obstacle)) => format!("queued ({})", fit(obstacle, width / 2)),
        (state, _) => name_of(&state),
    };
    labelled(&label, &held.text, width)
}

fn labelled(label: &str, text: &str, width: usize) -> Line<'static> {
    let mut line = styled::line(style::PLAIN, text, width.saturating_sub(label.len() + 2));
    line.spans.insert(0, span(style::ACCENT, format!("{label}: ")));
    line
}

fn request_rule(request: &Request, state: &State, width: usize) -> Line<'static> {
    let others = (state.waits.len() > 1).then(|| format!(", with {} more", state.waits.len() - 1));
    let extent = request.extent().map(|(first, last, total)| format!(" · lines {first}-{last} of {total}"));
    let label = [Some("waits for you".to_owned()), others, extent];
    styled::rule(vec![span(style::WARNING, label.into_iter().flatten().collect::<String>())], width)
}

/// The keys appear when they begin to work.
fn request_keys(request: &Request, state: &State, width: usize) -> Line<'static> {
    let unseen = request.lines_unseen();
    match state.require(Action::Answer) {
        _ if unseen > 0 => {
            styled::hints(&[("space", &format!("shows {}", units::several(unseen, "more line")))], width)
        }
        _ if !request.wait.answerable => styled::line(style::FAINT, "It can be answered only at its terminal.", width),
        Err(refusal) => styled::line(style::WARNING, &refusal.to_string(), width),
        Ok(()) if request.is_seen() => styled::hints(request.keys(), width),
        Ok(()) => Line::default(),
    }
}
