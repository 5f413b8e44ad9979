//! Tokens, dollars and limits on them.

use longhouse_archive::Grouping;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Filters;
use super::operation::empty_requests;

empty_requests! {
    /// Asks how much of each subscription is used.
    GetQuota,
    /// Asks for the spending limits.
    GetSpendingLimits,
    /// Asks where the prices come from.
    ListPrices,
    /// Has the machine load the current prices: from models.dev, or from the copy that its `LONGHOUSE_PRICES_FROM` names.
    UpdatePrices,
}

/// Asks what was spent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GetUsage {
    /// What each row stands for.
    pub by: Grouping,
    /// Whose spending.
    #[serde(flatten)]
    pub filters: Filters,
}

/// Checks spending against the limits: today's, unless the filters name a time.
///
/// If nothing is over a limit but the latest spending could not be imported, it fails with `timed_out`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckTripwires {
    /// Whose spending.
    #[serde(flatten)]
    pub filters: Filters,
}

/// Limits on tracked dollars.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SpendingLimits {
    /// For one day.
    pub day_usd: Option<f64>,
    /// For one session.
    pub session_usd: Option<f64>,
}

impl SpendingLimits {
    /// Whether there is any.
    pub fn is_set(&self) -> bool {
        self.day_usd.is_some() || self.session_usd.is_some()
    }
}
