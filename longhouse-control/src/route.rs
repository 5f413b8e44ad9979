//! Route receipts: the last end-to-end check of each provider's control path.

use jiff::{SignedDuration, Timestamp};
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, ControlError, Delivery, Receipt};
use serde::{Deserialize, Serialize};

use crate::logging;
use crate::store::{self, Durability, Store};

const FRESH_FOR: SignedDuration = SignedDuration::from_hours(1);

/// The last control action that a provider confirmed, or that failed on its way there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct RouteReceipt {
    /// When it ended.
    #[schemars(with = "longhouse_core::schema::DateTime")]
    pub at: Timestamp,
    /// What it was.
    pub action: Action,
    /// Why it failed. `None` if it was confirmed.
    pub failure: Option<String>,
}

/// The health of a control path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RouteState {
    /// It worked within the last hour.
    Ok,
    /// It failed within the last hour.
    Failing,
    /// Nothing fresh is known.
    Unknown,
}

impl RouteReceipt {
    /// What it says at `now`. A stale one says nothing, whatever it once said.
    pub fn state(&self, now: Timestamp) -> RouteState {
        match &self.failure {
            _ if now.duration_since(self.at).abs() > FRESH_FOR => RouteState::Unknown,
            Some(_) => RouteState::Failing,
            None => RouteState::Ok,
        }
    }

    pub(crate) fn read(store: &Store, provider: &ProviderId) -> Option<Self> {
        store::read_json(&store.routes().join(format!("{provider}.json"))).ok().flatten()
    }

    /// Keeps a receipt for what was performed. A refusal and a queued input check nothing.
    pub(crate) fn note(
        store: &Store,
        provider: &ProviderId,
        action: Action,
        performed: Result<&Delivery, &ControlError>,
    ) {
        let failure = match performed.map(|delivery| delivery.state) {
            Ok(Receipt::Delivered) => None,
            Ok(Receipt::Unconfirmed) => Some("the provider did not confirm it".to_owned()),
            Err(error @ ControlError::Io(_)) => Some(error.to_string()),
            _ => return,
        };
        let folder = store.routes();
        let receipt = Self { at: Timestamp::now(), action, failure };
        let write = |()| store::write_json(&folder.join(format!("{provider}.json")), &receipt, Durability::Cached);
        store::make_folder(&folder).and_then(write).unwrap_or_else(logging::warn);
    }
}
