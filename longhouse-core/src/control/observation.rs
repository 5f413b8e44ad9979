use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Background, Mode, Wait};
use crate::SessionId;

/// What was true of a session at one moment. Each fact stands alone, and each can be unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observation {
    /// The session.
    pub session: SessionId,
    /// Who started it.
    pub mode: Mode,
    /// When these facts were gathered.
    pub observed_at: Timestamp,
    /// Whether its process runs.
    pub run: RunState,
    /// The health of the control path.
    pub connection: Connection,
    /// What the provider last said that it was doing, and when it said so.
    pub reported_phase: Option<(Phase, Timestamp)>,
    /// The permissions and questions that are pending.
    pub waits: Vec<Wait>,
    /// The work that goes on beside its turns.
    pub background: Background,
}

impl Observation {
    /// An observation in which everything is unknown.
    pub fn new(session: SessionId, mode: Mode, observed_at: Timestamp) -> Self {
        let run = RunState::Unknown;
        let connection = Connection::Unknown;
        let background = Background::Unknown;
        Self { session, mode, observed_at, run, connection, reported_phase: None, waits: Vec::new(), background }
    }

    /// The reported phase while it is fresh, and unknown after that.
    pub fn phase(&self, now: Timestamp) -> Phase {
        match self.reported_phase {
            Some((phase, at)) if now.duration_since(at).abs() <= phase.lifetime() => phase,
            _ => Phase::Unknown,
        }
    }
}

/// Whether a session's process runs. It is `Ended` only if it was seen to end, never for lack of news.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunState {
    /// It cannot take input yet.
    Starting,
    /// It is alive.
    Running,
    /// It was seen to end.
    Ended,
    /// It could not be checked.
    Unknown,
}

/// The health of a control path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Connection {
    /// It works.
    Connected,
    /// The process is alive, but fails a health check.
    Degraded,
    /// It is closed.
    Disconnected,
    /// Its state could not be checked.
    Unknown,
}

/// What a provider is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// The model is answering.
    Thinking,
    /// A tool is running.
    Executing,
    /// It waits for a prompt.
    Idle,
    /// A turn is open, and nothing is happening.
    Stalled,
    /// It waits for a permission or an answer.
    Blocked,
    /// The provider has reported nothing recently.
    Unknown,
}

impl Phase {
    /// How long a report of this phase counts as fresh.
    fn lifetime(self) -> SignedDuration {
        match self {
            Self::Thinking => SignedDuration::from_secs(90),
            Self::Executing | Self::Idle | Self::Stalled => SignedDuration::from_mins(10),
            Self::Blocked => SignedDuration::from_hours(24),
            Self::Unknown => SignedDuration::ZERO,
        }
    }
}
