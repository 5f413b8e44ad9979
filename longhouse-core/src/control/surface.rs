use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Observation, Permit};
use crate::{NativeId, ProviderId, SessionId};

/// The control path of one bound session.
#[async_trait]
pub trait ControlSurface: Send + Sync {
    /// The session that it controls.
    fn binding(&self) -> &Binding;

    /// Gathers fresh facts. A probe that fails gives an unknown fact, not an error.
    async fn observe(&self) -> Observation;

    /// Carries out a permitted command, at most once. An implementer refuses a permit for another
    /// session, and reports delivery only on the provider's own evidence.
    async fn perform(&self, permit: Permit) -> Result<Receipt, ControlError>;
}

/// The identities that must agree before a session is controlled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Binding {
    /// Our id.
    pub session: SessionId,
    /// The provider.
    pub provider: ProviderId,
    /// The id that the provider itself confirmed.
    pub native_id: NativeId,
}

impl Binding {
    /// Binds a session.
    pub fn new(session: SessionId, provider: ProviderId, native_id: NativeId) -> Self {
        Self { session, provider, native_id }
    }
}

/// What became of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Receipt {
    /// The provider showed that it took effect.
    Delivered,
    /// The provider holds it for later.
    Queued,
    /// It was sent and nothing was heard. It must not be sent again.
    Unconfirmed,
}

/// Why a permitted command was not carried out. In each case, nothing reached the provider.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControlError {
    /// The permit is for a session that this surface does not control.
    #[error("the permit is for another session")]
    WrongSession,
    /// The provider said no.
    #[error("the provider rejected the command: {0}")]
    Rejected(String),
    /// The control path failed.
    #[error("the control path failed: {0}")]
    Io(#[from] std::io::Error),
}
