//! One model's list price, and what a response costs at it.

use std::cmp::Reverse;

use jiff::Timestamp;
use longhouse_core::{Speed, Tier, Usage};
use serde::Deserialize;

use super::entry::{Hours, PriceEntry, Rate};
use super::names::Variant;
use super::tally::Amount;
use crate::store::{Spend, nanoseconds};

/// Picodollars for one search, at a [`Rate`] of a millionth of a dollar for a thousand.
const SEARCH_SCALE: u128 = 1000;

/// Every rate that a model has had.
#[derive(Debug, Deserialize)]
#[serde(try_from = "PriceEntry")]
pub(super) struct Price {
    standard: Bands,
    fast: Option<Bands>,
    flex: Option<Bands>,
    web_search: Option<Rate>,
    /// The service tier that the model's name asks for, as `gpt-5.5-fast` does.
    named_speed: Option<Speed>,
}

/// The rates of one service tier. Of those that fit a response, the first applies.
#[derive(Debug)]
struct Bands(Vec<Band>);

#[derive(Debug)]
struct Band {
    until: Option<i64>,
    /// The size of prompt above which it applies.
    above: Option<u64>,
    hours: Option<Hours>,
    /// In the order of [`counts`].
    rates: [Option<Rate>; 5],
}

fn counts(usage: Usage) -> [u64; 5] {
    [usage.input, usage.output, usage.cache_read, usage.cache_write_5m, usage.cache_write_1h]
}

impl TryFrom<PriceEntry> for Price {
    type Error = String;

    fn try_from(listing: PriceEntry) -> Result<Self, String> {
        let service_tier = |listing: Option<&PriceEntry>| listing.map(Bands::new).transpose();
        Ok(Self {
            standard: Bands::new(&listing)?,
            fast: service_tier(listing.fast.as_deref())?,
            flex: service_tier(listing.flex.as_deref())?,
            web_search: listing.web_search,
            named_speed: None,
        })
    }
}

impl Price {
    /// The price of a variant of this model, if it has one.
    pub(super) fn for_variant(self, variant: Variant) -> Option<Self> {
        match variant {
            Variant::Plain => Some(self),
            Variant::Fast => self.fast.is_some().then_some(Self { named_speed: Some(Speed::Fast), ..self }),
            Variant::Flex => self.flex.is_some().then_some(Self { named_speed: Some(Speed::Flex), ..self }),
            Variant::Free => {
                let free = Band { until: None, above: None, hours: None, rates: [Some(Rate(0)); 5] };
                Some(Self { standard: Bands(vec![free]), fast: None, flex: None, ..self })
            }
        }
    }

    /// A response with no time has the latest price. Where a rate is missing, the sum is a floor.
    pub(super) fn of(&self, spend: &Spend) -> Amount {
        let standard = self.standard.fitting(spend);
        let tokens = match (self.named_speed.unwrap_or(spend.speed), &self.fast, &self.flex) {
            (Speed::Standard, ..) => standard.of(spend.usage),
            (Speed::Fast, Some(fast), _) => {
                let fast = fast.fitting(spend);
                let lacks_surcharge = standard.above.is_some() && fast.above.is_none();
                if lacks_surcharge { fast.of(spend.usage).incomplete() } else { fast.of(spend.usage) }
            }
            (Speed::Fast, None, _) => standard.of(spend.usage).incomplete(),
            (Speed::Flex, _, Some(flex)) => flex.fitting(spend).of(spend.usage),
            _ => Amount::unpriced(spend.usage.total()),
        };
        match (spend.searches, self.web_search) {
            (0, _) => tokens,
            (count, Some(rate)) => tokens.plus(Amount::known(u128::from(count) * u128::from(rate.0) * SEARCH_SCALE)),
            (_, None) => tokens.incomplete(),
        }
    }
}

impl Bands {
    fn new(current: &PriceEntry) -> Result<Self, String> {
        if current.until.is_some() || current.earlier.iter().any(|earlier| earlier.until.is_none()) {
            return Err("each price in `earlier`, and no other, needs an `until`".into());
        }
        let mut bands = Vec::new();
        for period in current.earlier.iter().chain([current]) {
            if period.above.is_some() || period.tiers.iter().any(|tier| tier.above.is_none()) {
                return Err("each price in `tiers`, and no other, needs an `above`".into());
            }
            let until = period.until.map(|until| nanoseconds(until.0));
            for listing in period.tiers.iter().chain([period]) {
                let PriceEntry { input, output, cache_read, cache_write, .. } = *listing;
                let multiple = listing.cache_write_long_multiple.or(period.cache_write_long_multiple);
                let long_write = multiple.map(|multiple| input.times(multiple)).transpose()?;
                let rates = [Some(input), Some(output), cache_read, cache_write, long_write];
                let above = listing.above.map(|size| size.0);
                if let Some(hours) = &period.hours {
                    let mut rates = rates;
                    for rate in rates.iter_mut().flatten() {
                        *rate = rate.times(hours.multiple)?;
                    }
                    bands.push(Band { until, above, hours: Some(hours.clone()), rates });
                }
                bands.push(Band { until, above, hours: None, rates });
            }
        }
        bands.sort_by_key(|band| (band.until.unwrap_or(i64::MAX), Reverse(band.above), band.hours.is_none()));
        Ok(Self(bands))
    }

    fn fitting(&self, spend: &Spend) -> &Band {
        // Any other count adds up several requests, and does not tell how long each prompt was.
        let prompt =
            if spend.tier == Tier::Reported { spend.usage.total().saturating_sub(spend.usage.output) } else { 0 };
        let is_within = |hours: &Hours| {
            spend.at.and_then(|at| Timestamp::from_nanosecond(at.into()).ok()).is_some_and(|at| hours.contain(at))
        };
        let fits = |band: &&Band| {
            band.until.is_none_or(|until| spend.at.is_some_and(|at| at < until))
                && band.above.is_none_or(|above| prompt > above)
                && band.hours.as_ref().is_none_or(is_within)
        };
        self.0.iter().find(fits).expect("the last band fits everything")
    }
}

impl Band {
    fn of(&self, usage: Usage) -> Amount {
        let amounts = counts(usage).into_iter().zip(self.rates).map(|(tokens, rate)| match rate {
            Some(rate) if tokens > 0 => Amount::known(u128::from(tokens) * u128::from(rate.0)),
            _ => Amount::unpriced(tokens),
        });
        amounts.fold(Amount::default(), Amount::plus)
    }
}
