//! The `usage` object of a message.

use longhouse_core::{Speed, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::loose::{Object, Text};
use crate::common::wire::{Count, try_parse};

/// A message's `usage`, or one of its `iterations`.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Tokens<'a> {
    input_tokens: Count,
    output_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    cache_creation: Object<CacheWrites>,

    speed: Text<'a>,
    service_tier: Text<'a>,
    server_tool_use: Object<ServerToolUse>,
    iterations: Option<&'a RawValue>,

    #[serde(rename = "type")]
    pub(super) kind: Text<'a>,
    pub(super) model: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CacheWrites {
    ephemeral_5m_input_tokens: Count,
    ephemeral_1h_input_tokens: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerToolUse {
    web_search_requests: Count,
}

impl Tokens<'_> {
    pub(super) fn usage(&self) -> Usage {
        let writes = self.cache_creation.value.as_ref();
        let five_minutes = writes.map_or(0, |writes| writes.ephemeral_5m_input_tokens.or_zero());
        let one_hour = writes.map_or(0, |writes| writes.ephemeral_1h_input_tokens.or_zero());
        // Older records have only the total.
        let remainder = self.cache_creation_input_tokens.or_zero().saturating_sub(one_hour);
        Usage::new(self.input_tokens.or_zero(), self.output_tokens.or_zero(), self.cache_read_input_tokens.or_zero())
            .with_cache_writes(five_minutes.max(remainder), one_hour)
    }

    /// The `priority` service tier is reserved capacity, which has no list price of its own.
    pub(super) fn speed(&self) -> Speed {
        match (self.speed.text(), self.service_tier.text()) {
            (Some("fast"), _) => Speed::Fast,
            (_, Some("batch" | "flex")) => Speed::Flex,
            _ => Speed::Standard,
        }
    }

    pub(super) fn searches(&self) -> u32 {
        let count = self.server_tool_use.value.as_ref().map_or(0, |used| used.web_search_requests.or_zero());
        u32::try_from(count).unwrap_or(u32::MAX)
    }

    /// The billed requests that make up the response. Its own counts leave out those of an advisor, of a
    /// compaction and of a model that declined, and add up the rest.
    pub(super) fn requests(&self) -> Vec<Self> {
        let mut requests: Vec<Self> = try_parse(self.iterations).unwrap_or_default();
        // A model that declines before it writes anything is not billed.
        let fell_back = requests.iter().any(|request| request.kind.text() == Some("fallback_message"));
        requests.retain(|request| request.usage().total() > 0 && !(fell_back && request.output_tokens.or_zero() == 0));
        requests
    }

    pub(super) fn is_side_request(&self) -> bool {
        matches!(self.kind.text(), Some("advisor_message" | "compaction"))
    }
}
