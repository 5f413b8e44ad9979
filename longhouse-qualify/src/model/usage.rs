//! The token counts that responses report.

use serde::{Deserialize, Serialize};

/// The tokens of one response. `input` excludes cached tokens, and `output` includes reasoning.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Usage {
    pub(super) input: u64,
    pub(super) cache_read: u64,
    pub(super) cache_write_5m: u64,
    pub(super) cache_write_1h: u64,
    pub(super) output: u64,
    pub(super) reasoning: u64,
}

impl Usage {
    pub(super) fn cache_write(&self) -> u64 {
        self.cache_write_5m + self.cache_write_1h
    }

    pub(super) fn input_with_cache(&self) -> u64 {
        self.input + self.cache_read + self.cache_write()
    }
}

/// Gives each response different counts, so that a total shows if one is counted twice or not at all.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct UsageRule {
    first: Usage,
    /// What each later request adds.
    increment: Usage,
    /// Whether a response with no reasoning text also reports reasoning tokens.
    #[serde(default)]
    always_reasons: bool,
}

impl Default for UsageRule {
    fn default() -> Self {
        Self {
            first: Usage { input: 1000, output: 20, ..Usage::default() },
            increment: Usage { input: 10, output: 1, ..Usage::default() },
            always_reasons: false,
        }
    }
}

impl UsageRule {
    pub(super) fn usage(&self, request_number: usize, has_reasoning: bool) -> Usage {
        let Self { first, increment, always_reasons } = *self;
        let times = request_number as u64;
        let reasoning = first.reasoning + times * increment.reasoning;
        Usage {
            input: first.input + times * increment.input,
            cache_read: first.cache_read + times * increment.cache_read,
            cache_write_5m: first.cache_write_5m + times * increment.cache_write_5m,
            cache_write_1h: first.cache_write_1h + times * increment.cache_write_1h,
            output: first.output + times * increment.output,
            reasoning: if has_reasoning || always_reasons { reasoning } else { 0 },
        }
    }
}
