//! What each response spent, and how much of a subscription is left.

use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Facts, NativeId, QuotaWindow, Usage};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::wire::{Item, Report, UsageRecord};
use crate::common::wire::shaped;

/// Input includes what was read from the cache or written to it, and output includes reasoning.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Counts {
    input_tokens: u64,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
    output_tokens: u64,
}

impl Counts {
    fn usage(self) -> Usage {
        let (read, written) = (self.cached_input_tokens.unwrap_or(0), self.cache_write_input_tokens.unwrap_or(0));
        let fresh = self.input_tokens.saturating_sub(read).saturating_sub(written);
        Usage::new(fresh, self.output_tokens, read).with_cache_writes(written, 0)
    }
}

#[derive(Deserialize)]
struct Totals {
    total_token_usage: Counts,
    last_token_usage: Counts,
}

/// Counts each response of one file once.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Meter {
    model: Option<String>,
    /// Once a file has a record for each response, its running totals only repeat them.
    itemised: bool,
    /// Until the model answers in a file that has a base, a running total is the base's.
    inherited: bool,
    total: Usage,
    /// How often the running total has started again, as it does on a resume in 0.47.
    restarts: u32,
}

impl Meter {
    pub(super) fn use_model(&mut self, model: Option<String>) {
        self.model = model.or(self.model.take());
    }

    pub(super) fn continue_from_base(&mut self) {
        self.inherited = true;
    }

    pub(super) fn note_item(&mut self, item: &Item<'_>) {
        if item.role.as_deref() == Some("assistant") || &*item.kind == "reasoning" || item.kind.ends_with("_call") {
            self.inherited = false;
        }
    }

    /// A `token_usage_record`. A copied one still names the thread that made it.
    pub(super) fn response(&mut self, record: &UsageRecord<'_>, session: &NativeId, out: &mut Out<'_>) {
        self.itemised = true;
        if record.thread_id.as_deref().is_none_or(|thread| thread == session.as_str()) {
            // Servers other than OpenAI's can repeat a response id, or give none.
            let [turn, response] = [record.turn_id, record.response_id].map(|id| shaped(id).unwrap_or(""));
            let id = format!("{session}/{turn}/{response}/{}", record.usage.input_tokens);
            out.response(id, shaped(record.model).or(self.model.as_deref()), record.usage.usage());
        }
    }

    /// A `token_count`, which is often written several times over.
    ///
    /// The response is known by the total that it led to. Its place would not do, nor its time: a
    /// migration moves lines, and can delete the first line that showed a total but keep a repeat.
    pub(super) fn running_total(&mut self, report: &Report<'_>, session: &NativeId, own: bool, out: &mut Out<'_>) {
        if self.itemised {
            return;
        }
        let Some(Totals { total_token_usage, last_token_usage }) = shaped(report.info) else { return };
        let (total, spent) = (total_token_usage.usage(), last_token_usage.usage());
        let before = std::mem::replace(&mut self.total, total);
        if total == before {
            return;
        }
        self.restarts = self.restarts.saturating_add((total.total() <= before.total()).into());
        if own && !self.inherited && spent.total() > 0 {
            out.response(format!("{session}/{}/{}", self.restarts, total.total()), self.model.as_deref(), spent);
        }
    }
}

#[derive(Deserialize)]
struct Limits<'a> {
    limit_id: Option<&'a str>,
    primary: Option<Window>,
    secondary: Option<Window>,
}

#[derive(Deserialize)]
struct Window {
    used_percent: f64,
    window_minutes: Option<u64>,
    resets_at: Option<i64>,
    /// The forerunner of `resets_at`.
    resets_in_seconds: Option<i64>,
}

/// Keeps the latest reading of each window. A model with a limit of its own has another `limit_id`.
pub(super) fn note_quota(report: &Report<'_>, seen_at: Option<Timestamp>, facts: &mut Facts) {
    let (Some(seen_at), Some(limits)) = (seen_at, shaped::<Limits>(report.rate_limits)) else { return };
    for (slot, window) in [("primary", limits.primary), ("secondary", limits.secondary)] {
        let Some(window) = window else { continue };
        let name = format!("{} {slot}", limits.limit_id.unwrap_or("codex"));
        let mut quota = QuotaWindow::new(name, window.used_percent.clamp(0.0, 100.0), seen_at);
        quota.minutes = window.window_minutes;
        quota.resets_at = time_from_seconds(window.resets_at)
            .or_else(|| seen_at.checked_add(SignedDuration::from_secs(window.resets_in_seconds?)).ok());
        facts.quota.retain(|held| held.name != quota.name);
        facts.quota.push(quota);
    }
}

pub(super) fn time_from_seconds(seconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds.filter(|seconds| *seconds > 0)?).ok()
}
