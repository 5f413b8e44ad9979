//! What each response spent.

use jiff::Timestamp;
use longhouse_core::{Billing, NativeId, Speed, Usage};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::limits::Limits;
use super::wire::{EventMsg, Item, UsageRecord};
use crate::common::wire::{Count, try_parse};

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
        let read = self.cached_input_tokens.or_zero();
        let written = self.cache_write_input_tokens.or_zero();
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
    awaiting_limits: Option<CountedResponse>,
}

/// A response, as it is reported.
#[derive(Serialize, Deserialize)]
struct CountedResponse {
    id: String,
    model: Option<String>,
    at: Option<Timestamp>,
    usage: Usage,
    speed: Speed,
    searches: u32,
}

impl CountedResponse {
    /// Reports the response. When it is reported again, it keeps the time of the first report.
    fn report(&mut self, billing: Option<Billing>, out: &mut Out<'_>) {
        let response = out.response(&*self.id, self.model.as_deref(), self.usage);
        response.speed = self.speed;
        response.searches = self.searches;
        response.billing = billing;
        self.at = self.at.or(response.at);
        response.at = self.at;
    }
}

impl Meter {
    pub(super) fn use_model(&mut self, model: Option<String>) {
        if model.is_some() {
            self.model = model;
        }
    }

    /// A `thread_settings_applied`, which has all the settings, and leaves out a tier that is not set.
    pub(super) fn use_settings(&mut self, report: &EventMsg<'_>) {
        #[derive(Deserialize)]
        struct Settings<'a> {
            service_tier: Option<&'a str>,
        }
        if let Some(Settings { service_tier }) = try_parse(report.thread_settings) {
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
        if &*item.kind == "web_search_call"
            && try_parse(item.action).is_some_and(|Action { r#type }| r#type == "search")
        {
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
            let [turn, response] = [record.turn_id, record.response_id].map(|id| try_parse(id).unwrap_or(""));
            let usage = record.usage.usage();
            let total = try_parse(record.thread_token_usage).map_or(usage, Counts::usage).total();
            let model = try_parse(record.model).or(self.model.as_deref()).map(str::to_owned);
            self.count(format!("{session}/{turn}/{response}/{total}"), model, usage, searches, out);
        }
    }

    fn count(&mut self, id: String, model: Option<String>, usage: Usage, searches: u32, out: &mut Out<'_>) {
        let mut counted = CountedResponse { id, model, at: None, usage, speed: self.speed, searches };
        counted.report(self.billing, out);
        self.awaiting_limits = Some(counted);
    }

    /// The limits come with a response's `token_count`, or with a repeat of it. If they show another way
    /// of paying than was known, the response is reported again.
    fn note_billing(&mut self, report: &EventMsg<'_>, out: &mut Out<'_>) {
        let Some(limits) = try_parse::<Limits>(report.rate_limits) else { return };
        let before = std::mem::replace(&mut self.billing, limits.billing());
        if let Some(mut last) = self.awaiting_limits.take().filter(|_| before != self.billing) {
            last.report(self.billing, out);
        }
    }

    /// A `token_count`, which is often written several times over.
    ///
    /// A response's id is the running total after it. Its position and time are not stable: a
    /// migration moves lines, and can delete the first line that showed a total but keep a repeat.
    pub(super) fn running_total(&mut self, report: &EventMsg<'_>, session: &NativeId, own: bool, out: &mut Out<'_>) {
        if !self.itemised {
            self.count_increase(report, session, own, out);
        }
        self.note_billing(report, out);
    }

    fn count_increase(&mut self, report: &EventMsg<'_>, session: &NativeId, own: bool, out: &mut Out<'_>) {
        let Some(Totals { total_token_usage, last_token_usage }) = try_parse(report.info) else { return };
        let total = total_token_usage.usage();
        let spent = last_token_usage.usage();
        let before = std::mem::replace(&mut self.total, total);
        if total == before {
            return;
        }
        let searches = std::mem::take(&mut self.searches);
        if total.total() <= before.total() {
            self.restarts = self.restarts.saturating_add(1);
        }
        if own && !self.inherited && spent.total() > 0 {
            let id = format!("{session}/{}/{}", self.restarts, total.total());
            self.count(id, self.model.clone(), spent, searches, out);
        }
    }
}
