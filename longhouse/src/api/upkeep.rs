//! Importing, checking and repairing. No repair edits a transcript, and each previews unless told not to.

use jiff::Timestamp;
use longhouse_archive::ClockRepair;
use longhouse_core::schema::DateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operation::empty_requests;

empty_requests! {
    /// Checks all the evidence against its hashes.
    Verify,
    /// Makes everything that derives from the evidence again.
    Rebuild,
    /// Turns on recall by meaning, fetching its model if need be, and embeds what is new.
    Embed,
}

/// Imports what is new, waiting for any other import to end first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Import {
    /// Read and hash every source whole.
    #[serde(default)]
    pub full: bool,
}

/// Records the expiries that are due, and closes the runs that are over.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ExpireDue {
    /// Only this session.
    pub session_id: Option<String>,
    /// The time to judge by; the present by default.
    #[schemars(with = "Option<DateTime>")]
    pub now: Option<Timestamp>,
    /// Say what would change, and change nothing. It is true unless it is given.
    pub dry_run: Option<bool>,
}

/// Gives one session the clocks that are named.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RepairClock {
    /// The session, its expected clocks and its new ones.
    #[serde(flatten)]
    pub repair: ClockRepair,
    /// It is accepted, and no verdict depends on it.
    #[schemars(with = "Option<DateTime>")]
    pub now: Option<Timestamp>,
    /// Say what would change, and change nothing. It is true unless it is given.
    pub dry_run: Option<bool>,
}

/// Gives sessions the clocks of their evidence.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RepairClocks {
    /// Only this session.
    pub session_id: Option<String>,
    /// Say what would change, and change nothing. It is true unless it is given.
    pub dry_run: Option<bool>,
}
