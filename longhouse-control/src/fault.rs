//! Faults for negative controls, which show that an oracle can fail. A default build has none.
//!
//! A launch asks for one by naming it in [`FAULT_VARIABLE`], and a file in [`RECEIPT_VARIABLE`].

use camino::Utf8Path;
use jiff::Timestamp;
use longhouse_core::{Environment, SessionId};
use serde::{Deserialize, Serialize};

use crate::store::{self, Durability};

/// Names the fault.
pub const FAULT_VARIABLE: &str = "LONGHOUSE_QA_FAULT";

/// Names the file that gets a [`FaultReceipt`] when the fault fires.
pub const RECEIPT_VARIABLE: &str = "LONGHOUSE_QA_FAULT_RECEIPT";

/// Drops every report of background work.
pub const BACKGROUND_WRITER: &str = "background_writer_disabled";

/// Proof that a fault fired.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FaultReceipt {
    /// The fault.
    pub fault: String,
    /// The session that it hit.
    pub session_id: SessionId,
    /// When it last did.
    pub fired_at: Timestamp,
}

/// A fault that cannot leave its receipt does not fire.
pub(crate) fn fires(fault: &str, environment: &Environment, session: &SessionId) -> bool {
    let asked = environment.variable(FAULT_VARIABLE) == Some(fault);
    environment.variable(RECEIPT_VARIABLE).filter(|_| asked).is_some_and(|path| {
        let receipt = FaultReceipt { fault: fault.into(), session_id: session.clone(), fired_at: Timestamp::now() };
        store::write_json(Utf8Path::new(path), &receipt, Durability::Cached).is_ok()
    })
}
