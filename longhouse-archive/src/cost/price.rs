//! One model's list price.

use jiff::Timestamp;
use longhouse_core::{Tier, Usage};
use serde::Deserialize;

use super::tally::Amount;
use crate::store::{Spend, nanoseconds};

/// A price as a table writes it. The same shape serves a model, its earlier prices and their tiers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a price such as {\"input\": 3, \"output\": 15}")]
pub(super) struct Listing {
    input: Rate,
    output: Rate,
    cache_read: Option<Rate>,
    cache_write: Option<Rate>,
    cache_write_long_multiple: Option<f64>,
    #[serde(default)]
    tiers: Vec<Listing>,
    above: Option<u64>,
    #[serde(default)]
    earlier: Vec<Listing>,
    until: Option<Timestamp>,
    #[serde(default, rename = "vendor")]
    _vendor: Option<String>,
}

/// Dollars for a million tokens, held as picodollars for one.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Rate(u64);

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(usd: f64) -> Result<Self, String> {
        match usd {
            0.0..=1e6 => Ok(Self((usd * 1e6).round() as u64)),
            _ => Err(format!("{usd} is not a price; give dollars for a million tokens, from 0 to 1000000")),
        }
    }
}

/// Every rate that a model has had. Of those that fit a response, the first applies.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Listing")]
pub(super) struct Price(Vec<Band>);

#[derive(Debug)]
struct Band {
    until: Option<i64>,
    /// The size of prompt above which it applies.
    above: Option<u64>,
    /// In the order of [`counts`].
    rates: [Option<Rate>; 5],
}

fn counts(usage: Usage) -> [u64; 5] {
    [usage.input, usage.output, usage.cache_read, usage.cache_write_5m, usage.cache_write_1h]
}

impl TryFrom<Listing> for Price {
    type Error = String;

    fn try_from(current: Listing) -> Result<Self, String> {
        if current.until.is_some() || current.earlier.iter().any(|earlier| earlier.until.is_none()) {
            return Err("each price in `earlier`, and no other, needs an `until`".into());
        }
        let mut bands = Vec::new();
        for period in current.earlier.iter().chain([&current]) {
            if period.above.is_some() || period.tiers.iter().any(|tier| tier.above.is_none()) {
                return Err("each price in `tiers`, and no other, needs an `above`".into());
            }
            for listing in period.tiers.iter().chain([period]) {
                let Listing { input, output, cache_read, cache_write, above, .. } = *listing;
                let multiple = listing.cache_write_long_multiple.or(period.cache_write_long_multiple);
                let long_write = multiple.map(|times| Rate::try_from(times * input.0 as f64 / 1e6)).transpose()?;
                let rates = [Some(input), Some(output), cache_read, cache_write, long_write];
                bands.push(Band { until: period.until.map(nanoseconds), above, rates });
            }
        }
        bands.sort_by_key(|band| (band.until.unwrap_or(i64::MAX), std::cmp::Reverse(band.above)));
        Ok(Self(bands))
    }
}

impl Price {
    /// A response with no time has today's price.
    pub(super) fn of(&self, spend: &Spend) -> Amount {
        // Any other count adds up several requests, and does not tell how long each prompt was.
        let prompt =
            if spend.tier == Tier::Reported { spend.usage.total().saturating_sub(spend.usage.output) } else { 0 };
        let fits = |band: &&Band| {
            band.until.is_none_or(|until| spend.at.is_some_and(|at| at < until))
                && band.above.is_none_or(|above| prompt > above)
        };
        let band = self.0.iter().find(fits).expect("the last band fits everything");
        let amounts = counts(spend.usage).into_iter().zip(band.rates).map(|(tokens, rate)| match rate {
            Some(rate) if tokens > 0 => Amount::known(u128::from(tokens) * u128::from(rate.0)),
            _ => Amount::unpriced(tokens),
        });
        amounts.fold(Amount::default(), Amount::plus)
    }
}
