//! What each request spent.
//!
//! Current releases write a `session.usage_record` for each request. Earlier ones give only a message's output,
//! and totals when the process exits.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::{Billing, Response, Tier, Usage};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::wire::Data;
use crate::common::wire::{Count, Raw, or_default, try_parse};

/// `input_tokens` includes the cache, and `output_tokens` includes reasoning.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    #[serde(alias = "input")]
    input_tokens: Count,
    #[serde(alias = "output")]
    output_tokens: Count,
    #[serde(alias = "cachedInput")]
    cache_read_tokens: Count,
    cache_write_tokens: Count,
    cache_ttl_seconds: Count,
    #[serde(deserialize_with = "or_default")]
    model: Option<String>,
    #[serde(deserialize_with = "or_default")]
    interaction_type: String,
    /// Whether the person's own key paid for it.
    #[serde(deserialize_with = "or_default")]
    is_byok: Option<bool>,
}

impl Tokens {
    fn usage(&self) -> Usage {
        let (read, written) = (self.cache_read_tokens.or_zero(), self.cache_write_tokens.or_zero());
        let uncached = self.input_tokens.or_zero().saturating_sub(read).saturating_sub(written);
        let for_an_hour = if self.cache_ttl_seconds.or_zero() >= 3600 { written } else { 0 };
        Usage::new(uncached, self.output_tokens.or_zero(), read).with_cache_writes(written - for_an_hour, for_an_hour)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModelMetrics {
    requests: Requests,
    usage: Tokens,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requests {
    count: Count,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Meter {
    model: Option<String>,
    /// Whether requests have their own records, which makes messages' counts and totals repeats.
    is_itemised: bool,
    /// Whether the compaction under way has had a record of its own.
    has_counted_compaction: bool,
    /// The number of messages since the last shutdown.
    messages: u64,
    /// Their output by model, which is already reported.
    output: BTreeMap<String, u64>,
    /// The number of requests that the last shutdown gave.
    total_requests: u64,
    /// Its tokens by model.
    totals: BTreeMap<String, Usage>,
}

impl Meter {
    pub(super) fn select_model(&mut self, model: Raw<'_>) {
        self.model = try_parse(model).or(self.model.take());
    }

    /// A `session.usage_record`.
    pub(super) fn request(
        &mut self,
        id: &str,
        usage: Raw<'_>,
        is_nested: bool,
        at: Option<Timestamp>,
        out: &mut Out<'_>,
    ) {
        let Some(tokens) = try_parse::<Tokens>(usage) else { return };
        self.is_itemised = true;
        self.has_counted_compaction |= tokens.interaction_type.contains("compaction");
        let is_turn = !is_nested && matches!(&*tokens.interaction_type, "" | "conversation-agent");
        if is_turn && tokens.model.is_some() {
            out.facts().model.clone_from(&tokens.model);
        }
        if let Some(response) = report(id, tokens.model.as_deref(), tokens.usage(), at, out) {
            response.billing = (tokens.is_byok == Some(false)).then_some(Billing::Subscription);
        }
    }

    /// An `assistant.message`. Its output is all that is known of a process that was killed.
    pub(super) fn message(
        &mut self,
        id: &str,
        data: &Data<'_>,
        is_nested: bool,
        at: Option<Timestamp>,
        out: &mut Out<'_>,
    ) {
        let model = try_parse(data.model).or_else(|| self.model.clone());
        if !is_nested && model.is_some() {
            out.facts().model.clone_from(&model);
        }
        if self.is_itemised {
            return;
        }
        self.messages += 1;
        let output = try_parse::<Count>(data.output_tokens).unwrap_or_default().or_zero();
        report(id, model.as_deref(), Usage::new(0, output, 0), at, out);
        let reported = self.output.entry(model.unwrap_or_default()).or_default();
        *reported = reported.saturating_add(output);
    }

    /// The summary's request, which 1.0.102 leaves out of both the records and the totals.
    pub(super) fn compaction(&mut self, id: &str, tokens: Raw<'_>, at: Option<Timestamp>, out: &mut Out<'_>) {
        if !std::mem::take(&mut self.has_counted_compaction) {
            self.metered_tool(id, tokens, at, out);
        }
    }

    /// A tool that called a model itself.
    pub(super) fn metered_tool(&self, id: &str, tokens: Raw<'_>, at: Option<Timestamp>, out: &mut Out<'_>) {
        if let Some(tokens) = try_parse::<Tokens>(tokens) {
            report(id, tokens.model.as_deref().or(self.model.as_deref()), tokens.usage(), at, out);
        }
    }

    /// A `session.shutdown`. Reports what its totals hold beyond all that was reported before.
    pub(super) fn shutdown(&mut self, id: &str, metrics: Raw<'_>, at: Option<Timestamp>, out: &mut Out<'_>) {
        let metrics: BTreeMap<String, ModelMetrics> = try_parse(metrics).unwrap_or_default();
        if self.is_itemised || metrics.is_empty() {
            return;
        }
        let requests = metrics.values().map(|model| model.requests.count.or_zero()).fold(0, u64::saturating_add);
        let totals: BTreeMap<_, _> = metrics.into_iter().map(|(model, spent)| (model, spent.usage.usage())).collect();
        let mut spent = totals.clone();
        if self.is_continued_by(requests, &totals) {
            for (model, usage) in &mut spent {
                *usage = without(*usage, self.totals.get(model).copied().unwrap_or_default());
            }
        }
        deduct_output(&mut spent, std::mem::take(&mut self.output));
        for (model, usage) in spent {
            if let Some(response) = report(&format!("{id} {model}"), Some(&model), usage, at, out) {
                response.tier = Tier::TurnEnded;
            }
        }
        self.messages = 0;
        self.total_requests = requests;
        self.totals = totals;
    }

    /// Some releases start their totals afresh at a resume, and others carry them on. In the second case nothing
    /// has shrunk, and there are more requests than this process's messages account for.
    fn is_continued_by(&self, requests: u64, totals: &BTreeMap<String, Usage>) -> bool {
        let has_kept = |(model, earlier): (&String, &Usage)| {
            totals.get(model).is_some_and(|total| without(*earlier, *total).total() == 0)
        };
        self.totals.iter().all(has_kept) && requests.saturating_sub(self.messages) > self.total_requests / 2
    }
}

fn without(total: Usage, part: Usage) -> Usage {
    let [input, output, read, written] = [
        total.input.saturating_sub(part.input),
        total.output.saturating_sub(part.output),
        total.cache_read.saturating_sub(part.cache_read),
        total.cache_write_5m.saturating_sub(part.cache_write_5m),
    ];
    Usage::new(input, output, read).with_cache_writes(written, 0)
}

/// Takes each model's `reported` output off its total. A message does not always name its model, so what is left
/// comes off the others.
fn deduct_output(totals: &mut BTreeMap<String, Usage>, mut reported: BTreeMap<String, u64>) {
    let deduct = |total: &mut Usage, owed: &mut u64| {
        let share = total.output.min(*owed);
        total.output -= share;
        *owed -= share;
    };
    for (model, owed) in &mut reported {
        if let Some(total) = totals.get_mut(model) {
            deduct(total, owed);
        }
    }
    let mut left = reported.into_values().fold(0, u64::saturating_add);
    totals.values_mut().for_each(|total| deduct(total, &mut left));
}

/// Reports tokens, unless a fork only copied them: its copies are older than its start.
fn report<'o>(
    id: &str,
    model: Option<&str>,
    usage: Usage,
    at: Option<Timestamp>,
    out: &'o mut Out<'_>,
) -> Option<&'o mut Response> {
    if usage.total() == 0 || at.is_some() && at < out.facts().opened_at {
        return None;
    }
    // A side request's model is not the session's.
    let response = out.response(id, None, usage);
    response.model = model.map(str::to_owned);
    response.at = at;
    Some(response)
}
