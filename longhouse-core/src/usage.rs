use std::iter::Sum;
use std::ops::Add;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::NativeId;

/// Token counts. The five are disjoint, so their sum is the total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    /// Output, reasoning included.
    pub output: u64,
    /// Input read from the cache.
    pub cache_read: u64,
    /// Input written to the cache for five minutes, or for a time that the provider does not state.
    pub cache_write_5m: u64,
    /// Input written to the cache for an hour.
    pub cache_write_1h: u64,
}

impl Usage {
    /// Counts with no cache writes.
    pub fn new(input: u64, output: u64, cache_read: u64) -> Self {
        Self { input, output, cache_read, ..Self::default() }
    }

    /// Adds the cache writes.
    #[must_use]
    pub fn with_cache_writes(self, five_minutes: u64, one_hour: u64) -> Self {
        Self { cache_write_5m: five_minutes, cache_write_1h: one_hour, ..self }
    }

    /// All five counts together.
    pub fn total(&self) -> u64 {
        [self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            output: self.output.saturating_add(other.output),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write_5m: self.cache_write_5m.saturating_add(other.cache_write_5m),
            cache_write_1h: self.cache_write_1h.saturating_add(other.cache_write_1h),
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), Add::add)
    }
}

/// What one model response spent.
///
/// A response may be reported any number of times, in any number of sessions. It is counted once,
/// with the figures of the report that has the best [`Tier`] and then the most output.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// Its identity within the provider. Put the session in it unless the provider's id is unique.
    pub id: String,
    /// The model that answered.
    pub model: Option<String>,
    /// When it was recorded.
    pub at: Option<Timestamp>,
    /// The tokens.
    pub usage: Usage,
    /// Where the counts come from.
    pub tier: Tier,
    /// The service tier that it was billed at.
    pub speed: Speed,
    /// The web searches that the model's vendor ran for it, each of which is billed.
    pub searches: u32,
    /// How it was paid for, if the record shows that.
    pub billing: Option<Billing>,
    /// What the provider says that it cost, in dollars.
    pub billed_usd: Option<f64>,
    /// Whether the session only passes on a subagent's response. It then counts here only if no
    /// session holds it first-hand.
    pub relayed: bool,
}

impl Response {
    /// The start of an id for a turn to which the provider gives none. The caller appends a count: 1 for
    /// the first turn of the session with that prompt.
    pub fn turn_stem(session: &NativeId, prompt: &str) -> String {
        format!("{session}/{}.", &blake3::hash(prompt.trim().as_bytes()).to_hex()[..8])
    }

    /// Whether this report replaces an `earlier` one of the same response.
    pub fn outranks(&self, earlier: &Self) -> bool {
        (self.tier, self.usage.output) >= (earlier.tier, earlier.usage.output)
    }
}

/// The service tier of a response. A vendor prices each differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Speed {
    /// The ordinary tier.
    #[default]
    Standard,
    /// A faster tier at a higher price, which vendors call fast or priority.
    Fast,
    /// A slower tier at a lower price, which vendors call flex or batch.
    Flex,
}

/// How a provider is paid for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    /// A flat fee, so a response costs nothing more.
    Subscription,
    /// By the token, at list price.
    Api,
}

/// Where token counts come from, least reliable first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "UsageTier"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tier {
    /// Worked out from the number of characters, since the provider recorded none.
    Estimated,
    /// The provider's total for a whole turn.
    TurnEnded,
    /// The model's own count for one response.
    Reported,
}

/// How much of one of a subscription's limits was used, when the provider last said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct QuotaWindow {
    /// The provider's name for the limit.
    pub name: String,
    /// From 0 to 100.
    pub used_percent: f64,
    /// How long the window is.
    pub minutes: Option<u64>,
    /// When it starts again.
    #[cfg_attr(feature = "schema", schemars(with = "Option<crate::schema::DateTime>"))]
    pub resets_at: Option<Timestamp>,
    /// When the provider said so.
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema::DateTime"))]
    pub seen_at: Timestamp,
}

impl QuotaWindow {
    /// A window of unknown length.
    pub fn new(name: impl Into<String>, used_percent: f64, seen_at: Timestamp) -> Self {
        Self { name: name.into(), used_percent, minutes: None, resets_at: None, seen_at }
    }
}
