//! What a machine and a host say to each other. The version is in each path.
//!
//! Within a version, a message may gain fields, and there may be new kinds of order.

#![expect(missing_docs, reason = "the host's routes describe each path, and only the host and the link use these")]

use std::collections::BTreeMap;
use std::time::Duration;

use longhouse_agent::service::State;
use longhouse_archive::Quota;
use longhouse_archive::shipping::{Ends, Manifest};
use longhouse_core::{MachineId, SessionId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::RemoteControl;
use crate::{Error, ErrorCode, ErrorKind, Result};

pub const ENROLMENT: &str = "/api/link/v1/enrolment";
pub const COPY: &str = "/api/link/v1/copy";
pub const INVENTORY: &str = "/api/link/v1/inventory";
pub const ENDS: &str = "/api/link/v1/ends";
pub const SHIPMENTS: &str = "/api/link/v1/shipments";
pub const FORGET: &str = "/api/link/v1/forget";
pub const REPORT: &str = "/api/link/v1/report";
pub const ORDERS: &str = "/api/link/v1/orders";
pub const OUTCOME: &str = "/api/link/v1/outcome";
pub const DEPENDENCIES: &str = "/api/link/v1/kin";
pub const EVIDENCE: &str = "/api/link/v1/evidence";

/// The header in which a machine sends its [`Fingerprint`](super::Fingerprint), as JSON.
pub const FINGERPRINT: &str = "longhouse-fingerprint";

/// How long a host holds a request for orders when it has none.
pub const HOLD: Duration = Duration::from_secs(10);
/// How long a shipment may take to travel.
pub const SHIPMENT_TIME: Duration = Duration::from_secs(600);

#[derive(Debug, Serialize, Deserialize)]
pub struct Enrolment {
    pub machine: MachineId,
    pub name: String,
    pub control: RemoteControl,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifests {
    pub manifests: Vec<Manifest>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sessions {
    pub sessions: Vec<SessionId>,
}

/// Asks for what follows these ends of one machine's sessions.
#[derive(Debug, Serialize, Deserialize)]
pub struct Wanted {
    pub machine: MachineId,
    pub sessions: Vec<(SessionId, Ends)>,
}

/// It replaces the machine's last one. Its lag is a duration, because the two clocks may differ.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub states: BTreeMap<SessionId, State>,
    pub behind: u32,
    pub behind_for_seconds: u32,
    /// What the machine's status lines were told.
    #[serde(default)]
    pub quota: Vec<Quota>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listening {
    /// The orders that the machine has already, and does not want again.
    pub holding: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Orders {
    pub orders: Vec<Dispatch>,
    /// The host took the machine for offline, and has dropped its report.
    pub wants_report: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dispatch {
    pub id: String,
    /// Read on its own, so that one of a later kind does not hold up the rest.
    pub order: Value,
    /// Counted from when the request arrived. The machine counts from when it asked, which is earlier,
    /// so no delay on the way and no difference of clocks can make an order run late.
    pub valid_for_ms: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Settlement {
    pub id: String,
    pub outcome: OrderOutcome,
}

/// How an order ended. `status` is the one with which the host is to answer its caller.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderOutcome {
    Done(Value),
    Declined { status: u16, code: ErrorCode, message: String, hint: Option<String> },
}

impl From<Result<Value>> for OrderOutcome {
    fn from(result: Result<Value>) -> Self {
        match result {
            Ok(response) => Self::Done(response),
            Err(Error { kind, code, message, hint, .. }) => {
                Self::Declined { status: kind.http_status(), code, message, hint }
            }
        }
    }
}

impl From<OrderOutcome> for Result<Value> {
    fn from(outcome: OrderOutcome) -> Self {
        match outcome {
            OrderOutcome::Done(response) => Ok(response),
            OrderOutcome::Declined { status, code, message, hint } => {
                let mut error = Error::new(ErrorKind::of_http_status(status), code, message);
                error.hint = hint;
                Err(error)
            }
        }
    }
}
