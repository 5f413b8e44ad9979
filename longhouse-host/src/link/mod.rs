//! The link between a machine and a host. The machine only dials out.
//!
//! A machine makes a [`Connection`] once. Its [`Uplink`] then ships evidence, reports what its sessions
//! are doing, and asks for orders, each of which it judges again before it acts.

mod connection;
mod copy;
mod fetch;
mod fingerprint;
mod order;
mod permit;
pub(crate) mod protocol;
mod switchboard;
mod turn;
mod uplink;

use jiff::Timestamp;
use longhouse_core::MachineId;
use serde::{Deserialize, Serialize};

pub use self::connection::Connection;
pub(crate) use self::fingerprint::Fingerprint;
pub(crate) use self::order::Order;
pub use self::permit::RemoteControl;
pub(crate) use self::switchboard::{Switchboard, forward};
pub(crate) use self::turn::{Thread, Turn};
pub use self::uplink::{Shipped, Uplink};
use crate::client::ClientError;

/// A machine, as its host knows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LinkedMachine {
    /// Its id.
    pub id: MachineId,
    /// Its name.
    pub name: String,
    /// Whether it is the machine that the host runs on.
    pub local: bool,
    /// Whether its token still holds.
    pub connected: bool,
    /// Whether its link is up. If not, its runs are unknown.
    pub online: bool,
    /// When it was last heard from.
    pub heard_at: Option<Timestamp>,
    /// How many sessions it then had yet to ship.
    pub behind: u32,
    /// How long it has been behind, or silent. `None` if it has never reported.
    pub lag_seconds: Option<u64>,
    /// What its owner lets the host do there.
    pub control: RemoteControl,
}

/// Why a machine's side of the link failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// The host refused, failed or could not be reached.
    #[error(transparent)]
    Host(#[from] ClientError),
    /// The machine's own archive failed.
    #[error(transparent)]
    Archive(#[from] longhouse_archive::Error),
    /// Its sessions could not be observed.
    #[error(transparent)]
    Service(#[from] longhouse_agent::service::Error),
    /// The record of the connection cannot be used.
    #[error("{path}: {cause}")]
    Record {
        /// Its file.
        path: camino::Utf8PathBuf,
        /// The cause.
        cause: String,
    },
    /// The system refused a thread or a descriptor.
    #[error(transparent)]
    System(#[from] std::io::Error),
}

impl LinkError {
    /// Whether the host no longer takes the machine's token, so that trying again is of no use.
    pub fn is_revoked(&self) -> bool {
        self.code() == Some("token_invalid")
    }

    /// Whether the host knows this machine's id from another data folder, or another system.
    pub fn is_copy(&self) -> bool {
        matches!(self.code(), Some(fingerprint::COPIED | fingerprint::OTHER_SYSTEM))
    }

    /// Whether it can become a machine of its own unasked. Two systems that share a folder would do so for ever.
    fn is_separate_copy(&self) -> bool {
        self.code() == Some(fingerprint::COPIED)
    }

    /// The code with which the host refused.
    pub fn code(&self) -> Option<&str> {
        if let Self::Host(ClientError::Declined(declined)) = self { Some(&declined.code) } else { None }
    }
}
