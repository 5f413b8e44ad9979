//! Adding up. Money is whole picodollars, so a sum is exact and the same in any order.

use std::iter::Sum;
use std::ops::AddAssign;

use longhouse_core::{Tier, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::price::Price;
use super::{Billing, Cost};
use crate::store::Spend;

const PICODOLLARS: f64 = 1e12;

/// What some responses spent together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Spending {
    /// The tokens.
    pub usage: Usage,
    /// The least reliable of the counts in `usage`.
    pub usage_tier: Option<Tier>,
    /// The dollars.
    pub cost: Cost,
    /// How many responses there were.
    pub responses: u64,
    /// How many of the tokens have no list price.
    pub unpriced_tokens: u64,
}

/// A sum of money, and what it leaves out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amount {
    picodollars: u128,
    any_known: bool,
    unpriced_tokens: u64,
    /// It leaves out a charge that is not for tokens, or a surcharge on them.
    lacks_charge: bool,
}

impl Amount {
    pub(super) fn known(picodollars: u128) -> Self {
        Self { picodollars, any_known: true, ..Self::default() }
    }

    pub(super) fn unpriced(tokens: u64) -> Self {
        Self { unpriced_tokens: tokens, ..Self::default() }
    }

    pub(super) fn incomplete(self) -> Self {
        Self { lacks_charge: true, ..self }
    }

    fn is_partial(self) -> bool {
        self.unpriced_tokens > 0 || self.lacks_charge
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            picodollars: self.picodollars.saturating_add(other.picodollars),
            any_known: self.any_known || other.any_known,
            unpriced_tokens: self.unpriced_tokens.saturating_add(other.unpriced_tokens),
            lacks_charge: self.lacks_charge || other.lacks_charge,
        }
    }

    fn usd(self) -> Option<f64> {
        (self.any_known || !self.is_partial()).then(|| self.picodollars as f64 / PICODOLLARS)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    responses: u64,
    usage: Usage,
    tier: Option<Tier>,
    tracked: Amount,
    /// Of the responses whose billing is known.
    actual: Amount,
    any_billing_unknown: bool,
}

impl Tally {
    /// The owner's `setting` outranks what the record shows.
    pub(super) fn of(spend: &Spend, price: Option<&Price>, setting: Option<Billing>) -> Self {
        let tracked = match price {
            Some(price) => price.of(spend),
            None if spend.searches > 0 => Amount::unpriced(spend.usage.total()).incomplete(),
            None => Amount::unpriced(spend.usage.total()),
        };
        let actual = match (setting.or(spend.billing), spend.billed_usd) {
            (Some(Billing::Subscription), _) => Some(Amount::known(0)),
            (_, Some(usd)) if setting.is_none() => Some(Amount::known((usd * PICODOLLARS).round() as u128)),
            (Some(Billing::Api), _) => Some(tracked),
            _ => None,
        };
        Self {
            responses: 1,
            usage: spend.usage,
            tier: Some(spend.tier),
            tracked,
            actual: actual.unwrap_or_default(),
            any_billing_unknown: actual.is_none(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.responses == 0
    }

    pub(super) fn is_partial(&self) -> bool {
        self.tracked.is_partial()
    }

    pub(super) fn is_estimated(&self) -> bool {
        self.tier == Some(Tier::Estimated)
    }

    /// The key by which the costliest sorts last.
    pub(super) fn weight(&self) -> (u128, u64) {
        (self.tracked.picodollars, self.usage.total())
    }

    /// The tokens of one session and their tier. Where nothing was recorded, they are unknown.
    pub(crate) fn counts(&self) -> (Option<Usage>, Option<Tier>) {
        ((!self.is_empty()).then_some(self.usage), self.tier)
    }

    /// The cost of one session. Where nothing was recorded, it is unknown.
    pub(crate) fn cost(&self) -> Cost {
        if self.is_empty() { Cost::default() } else { self.spending().cost }
    }

    pub(super) fn spending(&self) -> Spending {
        let Self { responses, usage, tier, tracked, actual, any_billing_unknown } = *self;
        let cost = Cost {
            tracked_usd: tracked.usd(),
            actual_usd: actual.usd().filter(|_| actual.any_known || !any_billing_unknown),
            partial: self.is_partial(),
            actual_partial: actual.is_partial() || (any_billing_unknown && actual.any_known),
        };
        Spending { usage, usage_tier: tier, cost, responses, unpriced_tokens: tracked.unpriced_tokens }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.responses += other.responses;
        self.usage = self.usage + other.usage;
        self.tier = [self.tier, other.tier].into_iter().flatten().min();
        self.tracked = self.tracked.plus(other.tracked);
        self.actual = self.actual.plus(other.actual);
        self.any_billing_unknown |= other.any_billing_unknown;
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}
