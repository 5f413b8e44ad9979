//! Adding up. Money is whole picodollars, so a sum is exact and the same in any order.

use std::iter::Sum;
use std::ops::AddAssign;

use longhouse_core::{Tier, Usage};
use serde::{Deserialize, Serialize};

use super::price::Price;
use super::{Billing, Cost};
use crate::store::Spend;

const PICODOLLARS: f64 = 1e12;

/// What some responses spent together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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

/// A sum of money, and how many tokens it leaves out.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amount {
    picodollars: u128,
    any_known: bool,
    unpriced_tokens: u64,
}

impl Amount {
    pub(super) fn known(picodollars: u128) -> Self {
        Self { picodollars, any_known: true, unpriced_tokens: 0 }
    }

    pub(super) fn unpriced(tokens: u64) -> Self {
        Self { unpriced_tokens: tokens, ..Self::default() }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            picodollars: self.picodollars.saturating_add(other.picodollars),
            any_known: self.any_known || other.any_known,
            unpriced_tokens: self.unpriced_tokens.saturating_add(other.unpriced_tokens),
        }
    }

    fn usd(self) -> Option<f64> {
        (self.any_known || self.unpriced_tokens == 0).then(|| self.picodollars as f64 / PICODOLLARS)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    responses: u64,
    usage: Usage,
    tier: Option<Tier>,
    tracked: Amount,
    actual: Amount,
}

impl Tally {
    pub(super) fn of(spend: &Spend, price: Option<&Price>, billing: Option<Billing>) -> Self {
        let tracked = price.map_or_else(|| Amount::unpriced(spend.usage.total()), |price| price.of(spend));
        let actual = match (billing, spend.billed_usd) {
            (Some(Billing::Api), _) => tracked,
            (None, Some(usd)) => Amount::known((usd * PICODOLLARS).round() as u128),
            (Some(Billing::Subscription), _) | (None, None) => Amount::known(0),
        };
        Self { responses: 1, usage: spend.usage, tier: Some(spend.tier), tracked, actual }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.responses == 0
    }

    pub(super) fn is_partial(&self) -> bool {
        self.tracked.unpriced_tokens > 0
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
        let Self { responses, usage, tier, tracked, actual } = *self;
        let cost = Cost {
            tracked_usd: tracked.usd(),
            actual_usd: actual.usd(),
            partial: self.is_partial(),
            actual_partial: actual.unpriced_tokens > 0,
        };
        Spending { usage, usage_tier: tier, cost, responses, unpriced_tokens: tracked.unpriced_tokens }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.responses += other.responses;
        self.usage = self.usage + other.usage;
        self.tier = self.tier.into_iter().chain(other.tier).min();
        self.tracked = self.tracked.plus(other.tracked);
        self.actual = self.actual.plus(other.actual);
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}
