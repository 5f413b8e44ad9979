//! What sessions are doing, for people.

use longhouse::ShortIds;
use longhouse_agent::service::{Disposition, State, Status};
use longhouse_control::{ActionAvailability, HeldMessage, HeldState, TerminalState};
use longhouse_core::control::{Action, Background, Connection, End, LastTurn, Phase, RunState, TurnOutcome, Wait};

use super::style::{self, paint};
use super::table::{Column, table};
use super::text::{fit, fit_place, name_of};
use super::units::{self, UNKNOWN};
use super::{sessions, waits, width};

/// What can be done to a session that exists.
const SHOWN: [Action; 7] = [
    Action::Send,
    Action::Steer,
    Action::Interrupt,
    Action::Answer,
    Action::Reattach,
    Action::Resume,
    Action::Terminate,
];

/// A row for each session, with what it waits for beneath it.
pub(crate) fn wall(ids: &ShortIds, wall: &[Status]) -> String {
    let row = |Status { session, state, .. }: &Status| {
        let place = [&session.project, &session.summary.branch].into_iter().flatten().cloned().collect::<Vec<_>>();
        [
            ids.of(session).to_owned(),
            headline(state),
            session.mode.name().to_owned(),
            session.summary.provider.to_string(),
            if place.is_empty() { UNKNOWN.into() } else { place.join(":") },
            units::age(session.summary.last_activity_at),
            sessions::title(session),
        ]
    };
    let columns = [
        Column::text("ID", style::ID),
        Column::text("STATE", style::STRONG),
        Column::text("MODE", style::FAINT).optional(1),
        Column::text("PROVIDER", style::PLAIN).optional(2),
        Column::text("PROJECT", style::ACCENT).at_most(32).shortened_by(fit_place),
        Column::text("ACTIVE", style::FAINT).optional(3),
        Column::text("TITLE", style::PLAIN),
    ];
    let table = table(columns, &wall.iter().map(row).collect::<Vec<_>>());
    let beneath = |wait: &Wait| {
        let room = width().saturating_sub(4);
        let line = format!("  {}\n", paint(style::WARNING, format_args!("↳ {}", waits::brief(wait, room))));
        if waits::fits(wait, room) {
            return line;
        }
        format!("{line}    {}\n", paint(style::FAINT, "not shown whole; `longhouse status` has all of it"))
    };
    let remark = |remark: String| format!("    {}\n", paint(style::FAINT, fit(&remark, width().saturating_sub(4))));
    let details = wall.iter().map(|Status { state, .. }| {
        state.waits.iter().map(beneath).chain(remarks(state).into_iter().map(remark)).collect::<String>()
    });
    table
        .lines()
        .zip(std::iter::once(String::new()).chain(details))
        .map(|(row, more)| format!("{row}\n{more}"))
        .collect()
}

/// The one fact that matters most.
pub(crate) fn headline(state: &State) -> String {
    match (state.run, state.connection, state.phase) {
        _ if state.is_waiting() => "waiting".into(),
        _ if state.inferred => "running (inferred)".into(),
        (RunState::Running, Some(link @ (Connection::Degraded | Connection::Disconnected)), _) => name_of(&link),
        _ if has_failed(state) => "failed".into(),
        (RunState::Running, _, phase) if phase != Phase::Unknown => name_of(&phase),
        (run, ..) => name_of(&run),
    }
}

/// Whether its last turn failed, and no other has begun.
pub(crate) fn has_failed(state: &State) -> bool {
    let is_between_turns = matches!((state.run, state.phase), (RunState::Running, Phase::Idle) | (RunState::Ended, _));
    is_between_turns && state.last_turn.as_ref().is_some_and(|turn| turn.outcome == TurnOutcome::Failed)
}

pub(crate) fn details(Status { session, state, .. }: &Status) -> String {
    let run = match &state.end {
        Some(End::Exited { code }) => format!("ended, with exit status {code}"),
        Some(End::Failed { message }) => format!("ended: {message}"),
        Some(End::Moved { to }) => format!("ended; its process went on to {to}"),
        Some(End::Terminated) => "ended, when asked".into(),
        _ if state.inferred => "running (inferred)".into(),
        _ => name_of(&state.run),
    };
    let available = SHOWN.iter().filter(|action| state.actions.get(action) == Some(&ActionAvailability::Available));
    let facts = [
        ("id", Some(session.id.to_string())),
        ("native_id", Some(format!("{} ({})", session.summary.native_id, session.summary.provider))),
        ("folder", session.summary.cwd.clone()),
        ("mode", Some(session.mode.name().to_owned())),
        ("disposition", (state.disposition == Disposition::Closed).then(|| "closed".into())),
        ("run", Some(run)),
        ("phase", state.is_live().then(|| name_of(&state.phase))),
        ("last turn", state.last_turn.as_ref().map(last_turn)),
        ("connection", state.connection.as_ref().map(name_of)),
        ("terminal", (state.is_live() && state.terminal != TerminalState::Unknown).then(|| name_of(&state.terminal))),
        ("terminal", state.terminal_location.clone()),
        ("queued", (!state.queued.is_empty()).then(|| units::several(state.queued.len(), "input"))),
        ("note", state.note.clone()),
        ("available", Some(available.map(name_of).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())),
    ];
    let facts = facts.into_iter().chain(state.held.iter().map(|message| ("held", Some(held(message)))));
    let facts = facts.chain(background(state).into_iter().map(|line| ("background", Some(line))));
    let facts = facts.chain(refusals(state).into_iter().map(|line| ("unavailable", Some(line))));
    let lines = facts.filter_map(|(name, value)| {
        Some(format!("{} {}\n", paint(style::FAINT, format_args!("{name:<12}")), fit(&value?, width().max(200))))
    });
    let title = paint(style::STRONG, fit(&sessions::title(session), width()));
    format!("{title}\n{}", lines.chain(state.waits.iter().map(waits::in_full)).collect::<String>())
}

pub(crate) fn last_turn(turn: &LastTurn) -> String {
    let cause = turn.cause.map(|cause| format!(" ({})", name_of(&cause)));
    let message = turn.message.as_ref().map(|message| format!(": {message}"));
    [Some(name_of(&turn.outcome)), cause, message].into_iter().flatten().collect()
}

fn held(message: &HeldMessage) -> String {
    let state = match (message.state, &message.obstacle) {
        (HeldState::Unsent, _) => "not sent, since its run ended".into(),
        (HeldState::Unconfirmed, _) => "sent, and not confirmed".into(),
        (_, Some(obstacle)) => format!("held back: {obstacle}"),
        _ => "goes when idle".into(),
    };
    format!("{} ({state}): {}", message.request_id, message.text)
}

/// What the wall says beneath a session, besides its waits.
fn remarks(state: &State) -> Vec<String> {
    let waiting = state.held.iter().filter(|message| message.state == HeldState::Waiting).count();
    let counted = |count, what: &str| (count > 0).then(|| format!("{} {what}", units::several(count, "message")));
    let place = state.terminal_location.as_ref().filter(|_| state.is_waiting());
    let remarks = [
        place.map(|place| format!("answer at its terminal: {place}")),
        counted(waiting, "queued"),
        counted(state.held.len() - waiting, "queued and not delivered; see `longhouse status`"),
    ];
    remarks.into_iter().flatten().collect()
}

/// A line for each running job, or else whether none is known to run.
fn background(state: &State) -> Vec<String> {
    match &state.background {
        Background::Active { items } => {
            items.iter().map(|job| format!("{} {}: {}", name_of(&job.kind), job.id, job.description)).collect()
        }
        Background::None => vec!["none".into()],
        _ => Vec::from_iter(state.is_live().then(|| "unknown".into())),
    }
}

/// Each reason once, after the actions that it refuses.
fn refusals(state: &State) -> Vec<String> {
    let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
    for action in SHOWN {
        let Some(ActionAvailability::Unavailable { reason, .. } | ActionAvailability::Unknown { reason, .. }) =
            state.actions.get(&action)
        else {
            continue;
        };
        match reasons.iter_mut().find(|(held, _)| held == reason) {
            Some((_, actions)) => actions.push(name_of(&action)),
            None => reasons.push((reason, vec![name_of(&action)])),
        }
    }
    reasons.into_iter().map(|(reason, actions)| format!("{}: {reason}", actions.join(", "))).collect()
}
