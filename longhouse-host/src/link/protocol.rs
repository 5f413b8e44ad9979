//! What a machine and a host say to each other. The version is in each path.
//!
//! Within a version, a message may gain fields, and there may be new kinds of order.

use std::collections::BTreeMap;
use std::time::Duration;

use longhouse_agent::service::State;
use longhouse_archive::shipping::{Ends, Manifest};
use longhouse_core::{MachineId, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::RemoteControl;
use crate::http::ApiError;

pub(crate) const ENROLMENT: &str = "/api/link/v1/enrolment";
pub(crate) const COPY: &str = "/api/link/v1/copy";
pub(crate) const INVENTORY: &str = "/api/link/v1/inventory";
pub(crate) const ENDS: &str = "/api/link/v1/ends";
pub(crate) const SHIPMENTS: &str = "/api/link/v1/shipments";
pub(crate) const FORGET: &str = "/api/link/v1/forget";
pub(crate) const REPORT: &str = "/api/link/v1/report";
pub(crate) const ORDERS: &str = "/api/link/v1/orders";
pub(crate) const OUTCOME: &str = "/api/link/v1/outcome";
pub(crate) const KIN: &str = "/api/link/v1/kin";
pub(crate) const EVIDENCE: &str = "/api/link/v1/evidence";

/// The header in which a machine sends its [`Fingerprint`](super::Fingerprint), as JSON.
pub(crate) const FINGERPRINT: &str = "longhouse-fingerprint";

/// How long a host holds a request for orders when it has none.
pub(crate) const HOLD: Duration = Duration::from_secs(10);
/// How long a shipment may take to travel.
pub(crate) const SHIPMENT_TIME: Duration = Duration::from_secs(600);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Enrolment {
    pub(crate) machine: MachineId,
    pub(crate) name: String,
    pub(crate) control: RemoteControl,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Manifests {
    pub(crate) manifests: Vec<Manifest>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Sessions {
    pub(crate) sessions: Vec<SessionId>,
}

/// Asks for what follows these ends of one machine's sessions.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Wanted {
    pub(crate) machine: MachineId,
    pub(crate) sessions: Vec<(SessionId, Ends)>,
}

/// It replaces the machine's last one. It has no times, because the two clocks may differ.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) states: BTreeMap<SessionId, State>,
    pub(crate) behind: u32,
    pub(crate) behind_for_seconds: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Listening {
    /// The orders that the machine has already, and does not want again.
    pub(crate) holding: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Orders {
    pub(crate) orders: Vec<Dispatch>,
    /// The host took the machine for offline, and has dropped its report.
    pub(crate) wants_report: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    pub(crate) id: String,
    /// Read on its own, so that one of a later kind does not hold up the rest.
    pub(crate) order: Value,
    /// Counted from when the request arrived. The machine counts from when it asked, which is earlier,
    /// so no delay on the way and no difference of clocks can make an order run late.
    pub(crate) valid_for_ms: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Settlement {
    pub(crate) id: String,
    pub(crate) outcome: Outcome,
}

/// What the host's route is to answer.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Done(Value),
    Declined { status: u16, code: String, message: String },
}

impl From<Result<Value, ApiError>> for Outcome {
    fn from(result: Result<Value, ApiError>) -> Self {
        result.map_or_else(
            |ApiError { status, code, message, .. }| Self::Declined { status: status.as_u16(), code, message },
            Self::Done,
        )
    }
}
