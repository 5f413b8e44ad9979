//! What is true of a session now, from its supervisor, its provider's evidence and the owner's notes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_archive::{Note, Presence, Session};
use longhouse_control::{ActionAvailability, HeldMessage, LiveSession, ProcessIdentity, TerminalState};
use longhouse_core::control::{
    Action, Background, Connection, End, FailureCause, Job, LastTurn, Mode, Phase, Refusal, RunState, Wait,
};
use longhouse_core::{ErrorCode, RequestId, RunId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::notes::{self, CLOSED, NoteState};
use super::{Result, Service};

/// A session, and what is true of it now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Status {
    /// The session.
    pub session: Session,
    /// What is true of it.
    #[serde(flatten)]
    pub state: State,
}

/// The independent facts in a [`Status`]. A run that is unknown must not be taken for ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct State {
    /// Whether its owner has closed it.
    pub disposition: Disposition,
    /// Whether a process runs it.
    pub run: RunState,
    /// True if `run` is a guess, such as one from a recent write.
    pub inferred: bool,
    /// Longhouse's latest run of it.
    pub run_id: Option<RunId>,
    /// Why that run is over.
    pub end: Option<End>,
    /// What the provider is doing.
    pub phase: Phase,
    /// The health of the control path. `None` where there is none to have, as in a Shadow session.
    pub connection: Option<Connection>,
    /// Whether a person's terminal shows it.
    pub terminal: TerminalState,
    /// Where the terminal of a running Shadow session is: its device, and its tmux pane if it has one.
    #[serde(default)]
    pub terminal_location: Option<String>,
    /// The verdict on each action. Show it; never work it out again.
    pub actions: BTreeMap<Action, ActionAvailability>,
    /// What waits for a person: the provider's permissions and questions, then durable questions.
    pub waits: Vec<Wait>,
    /// The work that goes on beside its turns, by the provider's own list, never by archived subagents.
    #[serde(default)]
    pub background: Background,
    /// The latest background jobs that finished in this run, where the provider reports that.
    #[serde(default)]
    pub finished_jobs: Vec<Job>,
    /// The latest turn that ended while Longhouse ran the session. `None` before the first.
    #[serde(default)]
    pub last_turn: Option<LastTurn>,
    /// When the end of a turn was last seen, by its machine's clock. It tells one turn from a like one.
    #[serde(default)]
    #[schemars(with = "Option<longhouse_core::schema::DateTime>")]
    pub last_turn_at: Option<Timestamp>,
    /// Our inputs that are on their way, or that the provider holds for later.
    pub queued: Vec<RequestId>,
    /// The queued messages that the provider has not taken, oldest first.
    #[serde(default)]
    pub held: Vec<HeldMessage>,
    /// What a person should know, such as why it is not healthy.
    pub note: Option<String>,
    /// The supervisor, while the run lasts.
    pub supervisor: Option<ProcessIdentity>,
    /// The provider's processes, while the run lasts.
    pub processes: Vec<ProcessIdentity>,
}

/// Whether the owner is done with a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Disposition {
    /// Not yet.
    Open,
    /// Yes. It takes no new input until it is reopened or resumed.
    Closed,
}

impl State {
    /// Whether a process is known or guessed to run it.
    pub fn is_live(&self) -> bool {
        matches!(self.run, RunState::Starting | RunState::Running)
    }

    /// Whether it waits for a person.
    pub fn is_waiting(&self) -> bool {
        !self.waits.is_empty() || self.phase == Phase::Blocked
    }

    /// Whether its last turn failed on a usage limit or for lack of credit, which another provider would not meet.
    pub fn has_hit_limit(&self) -> bool {
        let cause = self.last_turn.as_ref().and_then(|turn| turn.cause);
        !matches!(self.phase, Phase::Thinking | Phase::Executing)
            && matches!(cause, Some(FailureCause::RateLimited | FailureCause::Billing))
    }

    /// The verdict on an action, as an error if it is not available.
    pub fn require(&self, action: Action) -> Result<()> {
        match self.actions.get(&action) {
            Some(ActionAvailability::Unavailable { code, reason } | ActionAvailability::Unknown { code, reason }) => {
                Err(super::Error::refused(code.clone(), reason))
            }
            _ => Ok(()),
        }
    }

    /// Nothing is known, and every action has this verdict.
    fn unknown(verdict: &ActionAvailability) -> Self {
        Self {
            disposition: Disposition::Open,
            run: RunState::Unknown,
            inferred: false,
            run_id: None,
            end: None,
            phase: Phase::Unknown,
            connection: None,
            terminal: TerminalState::Unknown,
            terminal_location: None,
            actions: Action::ALL.iter().map(|&action| (action, verdict.clone())).collect(),
            waits: Vec::new(),
            background: Background::Unknown,
            finished_jobs: Vec::new(),
            last_turn: None,
            last_turn_at: None,
            queued: Vec::new(),
            held: Vec::new(),
            note: None,
            supervisor: None,
            processes: Vec::new(),
        }
    }

    fn observed(sighting: Option<&LiveSession>) -> Self {
        let unknown = Self::unknown(&unavailable(Refusal::NotOwned.code(), &Refusal::NotOwned.to_string()));
        let Some(sighting) = sighting else { return unknown };
        let mut waits = Vec::from_iter(sighting.wait.clone().map(Wait::bounded));
        waits.iter_mut().for_each(|wait| wait.answerable = false);
        Self {
            run: RunState::Running,
            inferred: sighting.inferred,
            phase: sighting.phase,
            terminal_location: sighting.process.as_ref().and_then(ProcessIdentity::terminal_location),
            waits,
            processes: sighting.process.iter().cloned().collect(),
            ..unknown
        }
    }

    /// Longhouse ran it, but this machine has no record of the run.
    fn unrecorded() -> Self {
        let (code, reason) = (Refusal::RunUnknown.code(), Refusal::RunUnknown.to_string());
        Self { connection: Some(Connection::Unknown), ..Self::unknown(&ActionAvailability::Unknown { code, reason }) }
    }

    fn managed(run: longhouse_control::RunStatus) -> Self {
        let is_active = run.run != RunState::Ended;
        Self {
            disposition: Disposition::Open,
            run: run.run,
            inferred: false,
            run_id: Some(run.run_id),
            end: run.end,
            phase: run.phase,
            connection: (is_active || run.mode != Mode::Console).then_some(run.connection),
            terminal: run.terminal,
            terminal_location: None,
            actions: run.actions,
            waits: run.waits,
            background: run.background,
            finished_jobs: run.finished_jobs,
            last_turn: run.last_turn,
            last_turn_at: run.last_turn_at,
            queued: run.queued,
            held: run.held,
            note: run.note,
            supervisor: is_active.then_some(run.supervisor),
            processes: if is_active { run.processes } else { Vec::new() },
        }
    }

    fn apply_notes(&mut self, notes: &NoteState, now: Timestamp) {
        if notes.disposition == Disposition::Closed {
            self.disposition = Disposition::Closed;
            let verdict = unavailable(ErrorCode::Closed, CLOSED);
            self.actions.extend(notes::REFUSED_WHEN_CLOSED.map(|action| (action, verdict.clone())));
        }
        for question in notes.ledger.pending(now) {
            self.waits.push(question.clone());
            self.actions.insert(Action::Answer, ActionAvailability::Available);
        }
    }
}

fn unavailable(code: ErrorCode, reason: &str) -> ActionAvailability {
    ActionAvailability::Unavailable { code, reason: reason.into() }
}

impl Status {
    pub(super) fn new(
        mut session: Session,
        run: Option<longhouse_control::RunStatus>,
        sighting: Option<&LiveSession>,
        reported: Option<&State>,
        notes: &[Note],
    ) -> Self {
        // The record is ahead of the archive until the next import.
        session.mode = run.as_ref().map_or(session.mode, |run| run.mode);
        let is_known_to_run = sighting.is_some_and(|sighting| !sighting.inferred);
        let held = run.as_ref().map(|run| run.held.clone()).unwrap_or_default();
        // Some providers record no branch, and none does before the first prompt.
        if let Some(run) = run.as_ref().filter(|run| run.run != RunState::Ended && session.summary.branch.is_none()) {
            session.summary.branch = longhouse_archive::checked_out_branch(&run.cwd);
        }
        let mut state = match run {
            _ if let Some(reported) = reported => reported.clone(),
            Some(run) if run.run != RunState::Ended || !is_known_to_run => State::managed(run),
            _ if session.mode == Mode::Shadow => State::observed(sighting),
            _ if is_known_to_run => State {
                note: Some("it now runs under the provider's own command".into()),
                held,
                ..State::observed(sighting)
            },
            _ => State::unrecorded(),
        };
        // A provider may write nothing before the first prompt.
        let has_had_no_turn = session.summary.title.is_none() || state.run_id.is_some() && state.last_turn.is_none();
        if state.is_live() && has_had_no_turn {
            session.source = Presence::Present;
        }
        state.apply_notes(&NoteState::read(notes), Timestamp::now());
        Self { session, state }
    }
}

impl Service {
    /// What a session is doing, and what can be done to it.
    pub async fn status(&self, id: &str) -> Result<Status> {
        self.status_of(self.session(id).await?).await
    }

    /// Like [`status`](Self::status), for a session that has been looked up already.
    pub async fn status_of(&self, session: Session) -> Result<Status> {
        let run = self.control.status(&session.id).await?;
        self.describe(session, run).await
    }

    pub(super) async fn describe(&self, session: Session, run: Option<longhouse_control::RunStatus>) -> Result<Status> {
        let needs_sightings = self.is_local(&session) && run.as_ref().is_none_or(|run| run.run == RunState::Ended);
        let sightings =
            if needs_sightings { self.live_sessions(Some(&session.summary.provider)).await } else { BTreeMap::new() };
        let reported = self.reported_states.get(&session.id).cloned();
        self.with_archive(move |archive| {
            let notes = archive.notes(&session)?;
            let sighting = sightings.get(&session.id);
            Ok(Status::new(session, run, sighting, reported.as_ref(), &notes))
        })
        .await
    }
}
