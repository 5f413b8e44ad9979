//! The bottom of the window: what the cockpit has to say, what is being typed, and the keys that apply.

use longhouse::{SessionId, State};
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Level};
use ratatui::text::Line;

use super::Block;
use crate::cockpit::app::{App, Dialog};
use crate::cockpit::composer::{Composer, Purpose};
use crate::cockpit::launcher::{Field, Launcher};
use crate::cockpit::styled::{self, span};
use crate::output::style;

const MAX_NOTICE_LINES: usize = 3;
const MAX_COMPOSER_ROWS: usize = 6;
const LABEL_WIDTH: usize = 11;
const MAX_PROVIDERS_BEFORE: usize = 2;

type Hints = Vec<(&'static str, &'static str)>;

pub(super) fn block(app: &App, width: usize) -> Block {
    let mut block = Block::default();
    for notice in app.notices.shown() {
        block.lines.extend(styled::paragraph(notice.style, &notice.text, width).into_iter().take(MAX_NOTICE_LINES));
    }
    if !app.under_way.is_empty() {
        let leaving = if app.is_leaving { "leaving after this, or at once with q: " } else { "" };
        block.lines.push(styled::line(style::FAINT, &format!("{leaving}{}…", app.under_way.join(", ")), width));
    }
    let hints = match &app.dialog {
        Some(Dialog::Composer(composer)) => compose(&mut block, app, composer, width),
        Some(Dialog::Launcher(form)) => launch(&mut block, form, width),
        Some(Dialog::Successor(choice)) => {
            let label = vec![span(style::PERSON, "go on in another provider: "), span(style::PLAIN, &choice.title)];
            block.lines.push(styled::rule(label, width));
            block.lines.push(provider_line(Line::default(), &choice.providers, choice.chosen));
            vec![("enter", "go on"), ("←→", "provider"), ("esc", "close")]
        }
        Some(Dialog::NoMessages(reason)) => {
            block.lines.extend(styled::paragraph(style::WARNING, &format!("it takes no message: {reason}"), width));
            vec![("esc", "close")]
        }
        Some(Dialog::Terminate(_, title)) => {
            block.lines.push(styled::line(style::WARNING, &format!("End the processes of {title}?"), width));
            vec![("enter", "terminate"), ("esc", "keep it")]
        }
        Some(Dialog::Help(_)) => vec![("space", "scroll"), ("esc", "back")],
        None if app.only_picks() => vec![("↑↓", "move"), ("enter", "resume"), ("esc", "leave")],
        None if app.is_finding() => vec![("↑↓", "move"), ("enter", "open"), ("esc", "back")],
        None => for_session(app),
    };
    block.lines.push(styled::hints(&hints, width));
    block
}

fn for_session(app: &App) -> Hints {
    let state = app.state();
    let may = |action| state.is_some_and(|state| state.require(action).is_ok());
    let is_busy = may(Action::Interrupt) || may(Action::Answer) && state.is_some_and(State::is_live);
    let is_chosen = |id: &SessionId| app.session().is_some_and(|session| session.id == *id);
    let another_waits = app.board.rows().iter().any(|row| row.state.is_waiting() && !is_chosen(&row.session.id));
    let hints = [
        (app.finder.is_some() || app.is_zoomed, ("esc", "back")),
        (another_waits, ("tab", "next waiting")),
        (state.is_some_and(State::has_hit_limit), ("R", "go on in another provider")),
        (may(Action::Send), ("s", "send")),
        (is_busy, ("f", "queue")),
        (may(Action::Steer), ("t", "steer")),
        (may(Action::Interrupt), ("i", "interrupt")),
        (may(Action::Reattach) && !app.is_remote, ("a", "attach")),
        (state.is_some_and(|state| !state.is_live()), ("r", "resume")),
        (state.is_some_and(|state| state.supervisor.is_some()), ("v", app.view.next().name())),
        (true, ("c", "start")),
        (true, ("/", "search")),
        (true, ("q", "leave")),
        (true, ("?", "keys")),
    ];
    hints.into_iter().filter(|(applies, _)| *applies).map(|(_, hint)| hint).collect()
}

fn compose(block: &mut Block, app: &App, composer: &Composer, width: usize) -> Hints {
    let (verb, action, mut hints) = match &composer.purpose {
        Purpose::Message(verb, _) => (verb.name(), verb.action(), vec![("tab", verb.next().name())]),
        Purpose::Answer(wait) if wait.questions.is_empty() => ("deny", None, Vec::new()),
        Purpose::Answer(_) => ("answer", None, Vec::new()),
    };
    let label = vec![span(style::PERSON, format!("{verb}: ")), span(style::PLAIN, &composer.title)];
    block.lines.push(styled::rule(label, width));
    let verdict = app.status_of(&composer.session).zip(action).map(|(status, action)| status.state.require(action));
    if let Some(Err(refusal)) = verdict {
        block.lines.extend(styled::paragraph(style::WARNING, &format!("not now: {refusal}"), width));
    }
    let layout = composer.editor.layout(width.saturating_sub(2));
    let top = (layout.row + 1).saturating_sub(MAX_COMPOSER_ROWS);
    block.caret = Some((block.lines.len() + layout.row - top, 2 + layout.column));
    for (index, row) in layout.rows.iter().enumerate().skip(top).take(MAX_COMPOSER_ROWS) {
        block
            .lines
            .push(vec![span(style::PERSON, if index == 0 { "> " } else { "  " }), span(style::PLAIN, row)].into());
    }
    hints.insert(0, ("enter", verb));
    hints.extend([("ctrl-j", "new line"), ("esc", "close")]);
    hints
}

fn launch(block: &mut Block, form: &Launcher, width: usize) -> Hints {
    block.lines.push(styled::rule(vec![span(style::PERSON, "start a session")], width));
    for (index, (field, editor)) in form.fields.iter().enumerate() {
        let (mark, palette) = if index == form.focus { (">", style::PERSON) } else { (" ", style::FAINT) };
        let mut line = Line::from(span(palette, format!("{:LABEL_WIDTH$}", format!("{mark} {}", field.name()))));
        let layout = editor.layout(width.saturating_sub(LABEL_WIDTH));
        if *field == Field::Provider {
            line = provider_line(line, &form.providers, form.provider);
        } else if editor.text().is_empty() {
            line.push_span(span(style::FAINT, field.placeholder()));
        } else {
            line.push_span(span(style::PLAIN, &layout.rows[layout.row]));
        }
        if index == form.focus && *field != Field::Provider {
            block.caret = Some((block.lines.len(), LABEL_WIDTH + layout.column));
        }
        block.lines.push(line);
    }
    let mut hints = vec![("enter", "start"), ("tab", "next field"), ("esc", "close")];
    if form.fields[form.focus].0 == Field::Provider {
        hints.insert(1, ("←→", "provider"));
    }
    hints
}

/// `line`, and after it the providers with the chosen one in brackets.
fn provider_line(mut line: Line<'static>, providers: &[(ProviderId, Level)], chosen: usize) -> Line<'static> {
    // Of a long list, the start is left off so that the chosen one is in view.
    let shown = providers.iter().enumerate().skip(chosen.saturating_sub(MAX_PROVIDERS_BEFORE));
    line.spans.extend(shown.map(|(at, (provider, level))| match level {
        _ if at != chosen => span(style::FAINT, format!(" {provider} ")),
        Level::Unproven => span(style::STRONG, format!("[{provider}, unproven]")),
        _ => span(style::STRONG, format!("[{provider}]")),
    }));
    line
}
