use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Connection, Permit, Phase};
use crate::{MachineId, NativeId, ProviderId, RequestId, SessionId};

/// A provider's side of one running session: its evidence and its mechanisms.
///
/// The caller owns all that is alike for every provider: the gate, claims, the journal and ending
/// processes. Methods may run at the same time, but never two of `observe` or two of `perform`.
#[async_trait]
pub trait ControlSurface: Send + Sync {
    /// Gathers fresh facts. It is called often, so it must be cheap. A check that fails gives an
    /// unknown fact, not an error.
    ///
    /// Once a send is delivered, the phase must not be idle until its turn is over.
    async fn observe(&self) -> Probe;

    /// Carries out a permitted command other than `Terminate`, once, and reports delivery only on
    /// the provider's own evidence. An error promises that nothing reached the provider.
    async fn perform(&self, permit: Permit, request: &RequestId) -> Result<Delivery, ControlError>;

    /// Handles a call of one of the provider's hooks, and returns what the hook is to print. The hook
    /// blocks until then. If the provider ends it first, this future is dropped.
    async fn hook(&self, _hook: Hook) -> Option<String> {
        None
    }

    /// Starts the provider's terminal UI, because someone attaches and none is running.
    async fn open_terminal(&self) -> Result<(), ControlError> {
        Err(ControlError::Rejected("this session has no terminal UI".into()))
    }

    /// Does what should precede the signals that end the provider, such as stopping its turn.
    async fn prepare_to_stop(&self) {}
}

/// A driver's report of its provider's state at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Probe {
    /// Whether it has confirmed the session and can take input. The run is starting until this is
    /// first true.
    pub ready: bool,
    /// The health of the control path.
    pub connection: Connection,
    /// What it is doing, and when that was last known to be so.
    pub phase: Option<(Phase, Timestamp)>,
    /// What a person should know, such as why it is not ready or not healthy.
    pub note: Option<String>,
}

impl Probe {
    /// Not yet able to take input, because of `note`.
    pub fn starting(note: impl Into<String>) -> Self {
        Self { ready: false, connection: Connection::Unknown, phase: None, note: Some(note.into()) }
    }

    /// Healthy, and in `phase` as of `at`.
    pub fn connected(phase: Phase, at: Timestamp) -> Self {
        Self { ready: true, connection: Connection::Connected, phase: Some((phase, at)), note: None }
    }

    /// Alive, but failing the check that `note` names.
    pub fn degraded(note: impl Into<String>) -> Self {
        Self { connection: Connection::Degraded, ..Self::starting(note) }
    }
}

/// One call of a hook, by a descendant of a process of this run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hook {
    /// The arguments that its command was given.
    pub args: Vec<String>,
    /// What the provider wrote to it.
    pub payload: Vec<u8>,
    /// The process ids from its parent up to the process that the run started.
    pub ancestors: Vec<u32>,
}

impl Hook {
    /// Describes a call.
    pub fn new(args: Vec<String>, payload: Vec<u8>, ancestors: Vec<u32>) -> Self {
        Self { args, payload, ancestors }
    }
}

/// The identities of a controlled session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Binding {
    /// Our id.
    pub id: SessionId,
    /// The provider.
    pub provider: ProviderId,
    /// The provider's id.
    pub native_id: NativeId,
}

impl Binding {
    /// The identities of a provider's session on this machine.
    pub fn new(machine: &MachineId, provider: ProviderId, native_id: NativeId) -> Self {
        Self { id: SessionId::derive(machine, &provider, &native_id), provider, native_id }
    }
}

/// What became of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Receipt {
    /// The provider showed that it took effect.
    Delivered,
    /// It is held for later.
    Queued,
    /// It was sent, and the provider did not acknowledge it. It must not be sent again.
    Unconfirmed,
}

/// A [`Receipt`], and the changes that were made to the command's text to deliver it safely.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delivery {
    /// What became of it.
    pub state: Receipt,
    /// The name of each guard that changed its text.
    pub guards: Vec<String>,
}

impl Delivery {
    /// A receipt for text that these guards changed.
    pub fn guarded(state: Receipt, guards: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { state, guards: guards.into_iter().map(Into::into).collect() }
    }
}

impl From<Receipt> for Delivery {
    fn from(state: Receipt) -> Self {
        Self { state, guards: Vec::new() }
    }
}

/// Why a permitted command was not carried out. In each case, nothing reached the provider.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// The facts changed after they were checked.
    #[error(transparent)]
    Refused(#[from] super::Refusal),
    /// The text might be taken for something other than a prompt, or disturb a draft.
    #[error("{0}")]
    Unsafe(String),
    /// The provider said no.
    #[error("{0}")]
    Rejected(String),
    /// The control path failed.
    #[error("the control path failed: {0}")]
    Io(#[from] std::io::Error),
}
