use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use jiff::Timestamp;
use longhouse_core::control::{
    Action, Background, Binding, Capability, Connection, End, Job, LastTurn, Mode, Observation, Phase, Refusal,
    RunState, Wait, availability,
};
use longhouse_core::{ErrorCode, RequestId, RunId};
use serde::{Deserialize, Serialize};

use crate::ownership::Record;
use crate::{HeldMessage, ProcessIdentity};

/// What is true of a managed session now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RunStatus {
    /// The session.
    pub session: Binding,
    /// How Longhouse runs it.
    pub mode: Mode,
    /// The folder that it runs in.
    #[schemars(with = "String")]
    pub cwd: Utf8PathBuf,
    /// Its latest run.
    pub run_id: RunId,
    /// When that run took the session.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub started_at: Timestamp,
    /// Whether that run's processes are alive.
    pub run: RunState,
    /// Why the run is over.
    pub end: Option<End>,
    /// What the provider is doing.
    pub phase: Phase,
    /// The health of the control path.
    pub connection: Connection,
    /// Whether a person's terminal shows it.
    pub terminal: TerminalState,
    /// Whether each action would be allowed now.
    pub actions: BTreeMap<Action, ActionAvailability>,
    /// What waits for a person, oldest first.
    pub waits: Vec<Wait>,
    /// The work that goes on beside its turns.
    #[serde(default)]
    pub background: Background,
    /// The latest background jobs that finished while the run lasts, where the provider reports that.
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
    /// Whether another agent's message may not start a turn: its permission checks are off, and its
    /// launch did not [allow that](crate::LaunchOptions::accepting_messages).
    #[serde(default)]
    pub declines_messages: bool,
    /// Why it is not ready or not healthy.
    pub note: Option<String>,
    /// The run's supervisor.
    pub supervisor: ProcessIdentity,
    /// The provider's processes.
    pub processes: Vec<ProcessIdentity>,
}

impl RunStatus {
    pub(crate) fn new(capability: &dyn Capability, record: &Record, facts: &Observation) -> Self {
        let end = record.end.clone().or((facts.run == RunState::Ended).then_some(End::Lost));
        let verdict = |&action| (action, ActionAvailability::of(capability, facts, action));
        Self {
            session: record.contract.session.clone(),
            mode: record.mode,
            cwd: record.contract.cwd.clone(),
            run_id: record.run.clone(),
            started_at: record.started_at,
            run: facts.run,
            last_turn: record.last_turn_by(end.as_ref()),
            last_turn_at: record.last_turn_at,
            end,
            phase: facts.phase(facts.observed_at),
            connection: facts.connection,
            terminal: TerminalState::Detached,
            actions: Action::ALL.iter().map(verdict).collect(),
            waits: facts.waits.clone(),
            background: facts.background.clone(),
            finished_jobs: Vec::new(),
            queued: Vec::new(),
            held: Vec::new(),
            declines_messages: false,
            note: None,
            supervisor: record.supervisor.clone(),
            processes: record.processes.clone(),
        }
    }
}

/// Whether a person's terminal shows a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TerminalState {
    /// A terminal is attached.
    Attached,
    /// No terminal is attached.
    Detached,
    /// The supervisor did not say.
    Unknown,
}

/// Whether an action would be allowed now. Clients show this, and do not derive it from the other fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
#[expect(missing_docs, reason = "`code` and `reason` are those of a refusal")]
pub enum ActionAvailability {
    /// It would be allowed.
    Available,
    /// It would be refused.
    Unavailable { code: ErrorCode, reason: String },
    /// It would be refused, because a fact that it depends on is unknown.
    Unknown { code: ErrorCode, reason: String },
}

impl ActionAvailability {
    /// Whether `action` would be allowed, given these facts.
    pub fn of(capability: &dyn Capability, facts: &Observation, action: Action) -> Self {
        let Err(refusal) = availability(capability, facts, action, facts.observed_at) else { return Self::Available };
        let code = refusal.code();
        let reason = refusal.to_string();
        match refusal {
            Refusal::RunUnknown | Refusal::PhaseUnknown | Refusal::StaleFacts => Self::Unknown { code, reason },
            _ => Self::Unavailable { code, reason },
        }
    }
}
