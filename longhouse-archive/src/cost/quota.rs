//! How much of each subscription is used, as its provider reported it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use longhouse_core::{ProviderId, QuotaWindow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::{Archive, Filter};

/// One limit of a subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Quota {
    /// Who reported it.
    pub provider: ProviderId,
    /// The name of the machine that it was reported on.
    pub machine: String,
    /// How long the window is; the same as `minutes`.
    pub window_minutes: Option<u64>,
    /// The reading.
    #[serde(flatten)]
    pub window: QuotaWindow,
}

impl Quota {
    /// A reading that `provider` gave on the machine with this name.
    pub fn new(provider: ProviderId, machine: String, window: QuotaWindow) -> Self {
        Self { provider, machine, window_minutes: window.minutes, window }
    }

    /// Whether a reading's window still runs at `now`. One with no reset time has ended once its whole length has
    /// passed, and one with no length either is not known to run.
    pub fn is_current(window: &QuotaWindow, now: Timestamp) -> bool {
        let latest_end = || {
            let seconds = i64::try_from(window.minutes?).ok()?.checked_mul(60)?;
            window.seen_at.checked_add(SignedDuration::from_secs(seconds)).ok()
        };
        window.resets_at.or_else(latest_end).is_some_and(|end| end > now)
    }

    /// A window's length in its largest whole unit, as `5h` or `7d`.
    pub fn length(window: &QuotaWindow) -> Option<String> {
        window.minutes.map(|minutes| match (minutes % 1440, minutes % 60) {
            (0, _) => format!("{}d", minutes / 1440),
            (_, 0) => format!("{}h", minutes / 60),
            _ => format!("{minutes}m"),
        })
    }
}

impl Archive {
    /// The last reading of each limit that sessions have recorded, if its window still runs at `now`. Of the filter,
    /// only the provider and the machine count.
    pub fn quota(&self, filter: &Filter, now: Timestamp) -> Result<Vec<Quota>> {
        let mut readings = self.catalog.quota_readings(filter)?;
        readings.sort_by_key(|quota| quota.window.seen_at);
        let name = |quota: &Quota| (quota.provider.clone(), quota.machine.clone(), quota.window.name.clone());
        let latest: BTreeMap<_, _> = readings.into_iter().map(|quota| (name(&quota), quota)).collect();
        Ok(latest.into_values().filter(|quota| Quota::is_current(&quota.window, now)).collect())
    }
}
