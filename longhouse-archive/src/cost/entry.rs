//! A price as a table writes it.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// The same shape serves a model, its service tiers, their earlier prices and their long-prompt tiers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a price such as {\"input\": 3, \"output\": 15}")]
pub(super) struct PriceEntry {
    pub(super) input: Rate,
    pub(super) output: Rate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cache_read: Option<Rate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cache_write: Option<Rate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cache_write_long_multiple: Option<f64>,
    /// For a thousand searches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) web_search: Option<Rate>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tiers: Vec<PriceEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) above: Option<PromptSize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) hours: Option<Hours>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) earlier: Vec<PriceEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) until: Option<Moment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fast: Option<Box<PriceEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) flex: Option<Box<PriceEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) vendor: Option<String>,
}

/// A number of dollars, held in millionths. For a million tokens, that is picodollars for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub(super) struct Rate(pub(super) u64);

impl Rate {
    pub(super) fn times(self, multiple: f64) -> Result<Self, String> {
        Self::try_from(multiple * f64::from(self))
    }
}

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(usd: f64) -> Result<Self, String> {
        match usd {
            0.0..=1e6 => Ok(Self((usd * 1e6).round() as u64)),
            _ => Err(format!("{usd} is not a price; give dollars for a million tokens, from 0 to 1000000")),
        }
    }
}

impl From<Rate> for f64 {
    fn from(rate: Rate) -> Self {
        rate.0 as f64 / 1e6
    }
}

/// A number of tokens. Programs that have only floats write it as `200000.0` or `2e5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct PromptSize(pub(super) u64);

impl TryFrom<f64> for PromptSize {
    type Error = String;

    fn try_from(tokens: f64) -> Result<Self, String> {
        if tokens >= 0.0 && tokens.fract() == 0.0 {
            Ok(Self(tokens as u64))
        } else {
            Err(format!("{tokens} is not the size of a prompt; give a whole number of tokens"))
        }
    }
}

/// A time. Without an offset it is in UTC, and a plain date stands for its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Moment(pub(super) Timestamp);

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = text.parse().or_else(|_| Offset::UTC.to_timestamp(text.parse()?));
        time.map(Self).map_err(|_| format!("{text:?} is not a time; give 2027-01-01 or 2027-01-01T16:00:00Z"))
    }
}

/// Hours of the day in which every rate is multiplied, as for a peak or an off-peak discount.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hours {
    /// From and until. A window may run past midnight.
    utc: Vec<[Time; 2]>,
    pub(super) multiple: f64,
    #[serde(default)]
    weekdays_only: bool,
    #[serde(default)]
    except: Vec<Date>,
}

impl Hours {
    pub(super) fn contain(&self, at: Timestamp) -> bool {
        let at = Offset::UTC.to_datetime(at);
        let is_weekend = at.weekday().to_monday_one_offset() > 5;
        if (self.weekdays_only && is_weekend) || self.except.contains(&at.date()) {
            return false;
        }
        self.utc.iter().any(|&[from, until]| {
            if from <= until { (from..until).contains(&at.time()) } else { !(until..from).contains(&at.time()) }
        })
    }
}
