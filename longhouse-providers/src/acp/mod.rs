//! The Agent Client Protocol (ACP), which many agents speak. Nothing here names a provider.
//!
//! With the feature `control`, `AcpDriver` controls any such agent, and a provider describes its own as an
//! `AcpAgent`. A `ConfiguredAgent` is one that has no reader: the messages exchanged with it are its evidence.

#[cfg(feature = "control")]
mod configured;
#[cfg(feature = "control")]
mod driver;
mod rpc_error;
mod stream;
pub mod updates;

use longhouse_core::{Provider, ProviderId};

#[cfg(feature = "control")]
pub use self::configured::{ConfiguredAgent, recorded_agents};
#[cfg(feature = "control")]
pub use self::driver::{AcpAgent, AcpDriver, Decision, EndedTurn, Launch, Request, Verdict, questions};

/// The id of a configured agent is this, a `-` and its name, so it is never that of a command or of a built-in provider.
const FAMILY: &str = "acp";

/// Renders the sessions of every configured agent, whether or not this machine has its setting.
pub fn family() -> Provider {
    Provider::new(ProviderId::new(FAMILY), stream::Messages)
}
