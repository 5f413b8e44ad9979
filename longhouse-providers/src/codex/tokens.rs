//! What each response spent, and how much of a subscription is left.

use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Billing, Facts, NativeId, QuotaWindow, Speed, Usage};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::wire::{Item, Report, UsageRecord};
use crate::common::wire::{Count, shaped};

/// Input includes what was read from the cache or written to it, and output includes reasoning.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct Counts {
    input_tokens: Count,
    cached_input_tokens: Count,
    cache_write_input_tokens: Count,
    output_tokens: Count,
}

impl Counts {
    fn usage(self) -> Usage {
        let (read, written) = (self.cached_input_tokens.or_zero(), self.cache_write_input_tokens.or_zero());
        let fresh = self.input_tokens.or_zero().saturating_sub(read).saturating_sub(written);
        Usage::new(fresh, self.output_tokens.or_zero(), read).with_cache_writes(written, 0)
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
    speed: Speed,
    /// The searches since the last response was counted.
    searches: u32,
    /// What the last reading of the account's limits showed.
    billing: Option<Billing>,
    /// The last response, until the reading of limits that follows it has come.
    awaiting_limits: Option<Counted>,
}

/// A response, as it is reported.
#[derive(Serialize, Deserialize)]
struct Counted {
    id: String,
    model: Option<String>,
    at: Option<Timestamp>,
    usage: Usage,
    speed: Speed,
    searches: u32,
}

impl Counted {
    /// The first report fixes its time.
    fn report(&mut self, billing: Option<Billing>, out: &mut Out<'_>) {
        let response = out.response(&*self.id, self.model.as_deref(), self.usage);
        (response.speed, response.searches, response.billing) = (self.speed, self.searches, billing);
        self.at = self.at.or(response.at);
        response.at = self.at;
    }
}

impl Meter {
    pub(super) fn use_model(&mut self, model: Option<String>) {
        self.model = model.or(self.model.take());
    }

    /// A `thread_settings_applied`, which has all the settings, and leaves out a tier that is not set.
    pub(super) fn use_settings(&mut self, report: &Report<'_>) {
        #[derive(Deserialize)]
        struct Settings<'a> {
            service_tier: Option<&'a str>,
        }
        if let Some(Settings { service_tier }) = shaped(report.thread_settings) {
            self.speed = match service_tier {
                Some("priority" | "fast") => Speed::Fast,
                Some("flex") => Speed::Flex,
                _ => Speed::Standard,
            };
        }
    }

    pub(super) fn continue_from_base(&mut self) {
        self.inherited = true;
    }

    pub(super) fn note_item(&mut self, item: &Item<'_>) {
        if item.role.as_deref() == Some("assistant") || &*item.kind == "reasoning" || item.kind.ends_with("_call") {
            self.inherited = false;
        }
        #[derive(Deserialize)]
        struct Action<'a> {
            r#type: &'a str,
        }
        // Opening a page, or looking within one, is not billed.
        if &*item.kind == "web_search_call" && shaped(item.action).is_some_and(|Action { r#type }| r#type == "search") {
            self.searches = self.searches.saturating_add(1);
        }
    }

    /// A `token_usage_record`. A copied one still names the thread that made it.
    pub(super) fn response(&mut self, record: &UsageRecord<'_>, session: &NativeId, out: &mut Out<'_>) {
        self.itemised = true;
        let searches = std::mem::take(&mut self.searches);
        self.awaiting_limits = None;
        if record.thread_id.as_deref().is_none_or(|thread| thread == session.as_str()) {
            // Servers other than OpenAI's can repeat a response id, or give none. The thread's total always grows.
            let [turn, response] = [record.turn_id, record.response_id].map(|id| shaped(id).unwrap_or(""));
            let usage = record.usage.usage();
            let total = shaped(record.thread_token_usage).map_or(usage, Counts::usage).total();
            let model = shaped(record.model).or(self.model.as_deref()).map(str::to_owned);
            self.count(format!("{session}/{turn}/{response}/{total}"), model, usage, searches, out);
        }
    }

    fn count(&mut self, id: String, model: Option<String>, usage: Usage, searches: u32, out: &mut Out<'_>) {
        let mut counted = Counted { id, model, at: None, usage, speed: self.speed, searches };
        counted.report(self.billing, out);
        self.awaiting_limits = Some(counted);
    }

    /// The limits come with a response's `token_count`, or with a repeat of it. If they show another way
    /// of paying than was known, the response is reported again.
    fn note_billing(&mut self, report: &Report<'_>, out: &mut Out<'_>) {
        let Some(limits) = shaped::<Limits>(report.rate_limits) else { return };
        let before = std::mem::replace(&mut self.billing, limits.billing());
        if let Some(mut last) = self.awaiting_limits.take().filter(|_| before != self.billing) {
            last.report(self.billing, out);
        }
    }

    /// A `token_count`, which is often written several times over.
    ///
    /// The response is known by the total that it led to. Its place would not do, nor its time: a
    /// migration moves lines, and can delete the first line that showed a total but keep a repeat.
    pub(super) fn running_total(&mut self, report: &Report<'_>, session: &NativeId, own: bool, out: &mut Out<'_>) {
        if !self.itemised {
            self.count_increase(report, session, own, out);
        }
        self.note_billing(report, out);
    }

    fn count_increase(&mut self, report: &Report<'_>, session: &NativeId, own: bool, out: &mut Out<'_>) {
        let Some(Totals { total_token_usage, last_token_usage }) = shaped(report.info) else { return };
        let (total, spent) = (total_token_usage.usage(), last_token_usage.usage());
        let before = std::mem::replace(&mut self.total, total);
        if total == before {
            return;
        }
        let searches = std::mem::take(&mut self.searches);
        self.restarts = self.restarts.saturating_add((total.total() <= before.total()).into());
        if own && !self.inherited && spent.total() > 0 {
            let id = format!("{session}/{}/{}", self.restarts, total.total());
            self.count(id, self.model.clone(), spent, searches, out);
        }
    }
}

#[derive(Deserialize)]
struct Limits<'a> {
    limit_id: Option<&'a str>,
    primary: Option<Window>,
    secondary: Option<Window>,
    plan_type: Option<&'a str>,
    credits: Option<Credits>,
}

#[derive(Deserialize)]
struct Credits {
    has_credits: Option<bool>,
}

impl Limits<'_> {
    /// Only a ChatGPT account has a plan or windows. What it pays for with credits has no known cost in dollars.
    fn billing(&self) -> Option<Billing> {
        let windows = || self.primary.iter().chain(&self.secondary);
        let is_account = self.plan_type.is_some_and(|plan| plan != "unknown") || windows().next().is_some();
        let has_credits = self.credits.as_ref().is_some_and(|credits| credits.has_credits == Some(true));
        let has_allowance = windows().next().is_some() && windows().all(|window| window.used_percent < 100.0);
        let is_metered =
            self.plan_type.is_some_and(|plan| plan.ends_with("usage_based")) || (has_credits && !has_allowance);
        (is_account && !is_metered).then_some(Billing::Subscription)
    }
}

#[derive(Deserialize)]
struct Window {
    used_percent: f64,
    #[serde(default)]
    window_minutes: Count,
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
        quota.minutes = window.window_minutes.0;
        quota.resets_at = time_from_seconds(window.resets_at)
            .or_else(|| seen_at.checked_add(SignedDuration::from_secs(window.resets_in_seconds?)).ok());
        facts.quota.retain(|held| held.name != quota.name);
        facts.quota.push(quota);
    }
}

pub(super) fn time_from_seconds(seconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds.filter(|seconds| *seconds > 0)?).ok()
}
