//! What was spent: tokens, and their two costs.

mod entry;
mod names;
mod periods;
mod price;
mod prices;
mod quota;
mod table;
mod tally;
mod tripwires;
mod update;
mod usage;

use std::collections::BTreeMap;

pub use longhouse_core::Billing;
use longhouse_core::{ProviderId, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::prices::{PriceFileError, Prices};
pub use self::quota::Quota;
pub use self::table::PriceSource;
pub use self::tally::Spending;
use self::tally::Tally;
pub use self::tripwires::{Trip, Tripped, Tripwires, Unseen};
pub use self::usage::{Grouping, UsageReport, UsageRow};
use crate::store::{Spend, UsageLedger};

/// Two costs in dollars, which are never added together. `None` is unknown, not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cost {
    /// The tokens at list price.
    pub tracked_usd: Option<f64>,
    /// What was billed. It is known only from a setting, or from evidence in the record.
    pub actual_usd: Option<f64>,
    /// Whether `tracked_usd` leaves out something that has no list price.
    pub partial: bool,
    /// Whether `actual_usd` does, or is a sum that leaves out responses whose billing is unknown.
    pub actual_partial: bool,
}

/// What turns tokens into dollars. Nothing priced is stored, so a change applies to all history.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pricing {
    /// The list prices.
    pub prices: Prices,
    /// How each provider is paid for. A session of another machine goes by the setting there, if it has one.
    /// Without either, the actual cost is what the record shows, or else unknown.
    pub billing: BTreeMap<ProviderId, Billing>,
}

impl Pricing {
    /// The cost of responses that are not in an archive.
    pub fn cost(&self, provider: &ProviderId, responses: &[Response]) -> Cost {
        let mut ledger = UsageLedger::default();
        for response in responses {
            let Response { at, tier, usage, speed, searches, billing, billed_usd, .. } = *response;
            let model = ledger.place_of(response.model.as_deref());
            let at = at.map(crate::store::nanoseconds);
            ledger.spends.push(Spend { model, at, tier, usage, speed, searches, billing, billed_usd });
        }
        self.tally(provider, &ledger).cost()
    }

    pub(crate) fn tally(&self, provider: &ProviderId, ledger: &UsageLedger) -> Tally {
        self.priced(provider, ledger).map(|(_, tally)| tally).sum()
    }

    fn priced<'a>(&self, provider: &ProviderId, ledger: &'a UsageLedger) -> impl Iterator<Item = (&'a Spend, Tally)> {
        let billing = ledger.billing.or_else(|| self.billing.get(provider).copied());
        let prices: Vec<_> = ledger.models.iter().map(|model| self.prices.of(model.as_deref()?)).collect();
        ledger.spends.iter().map(move |spend| (spend, Tally::of(spend, prices[spend.model].as_deref(), billing)))
    }
}
