//! The `rate_limits` of a `token_count`: how the account pays, and how much of its subscription is left.

use jiff::{SignedDuration, Timestamp};
use longhouse_core::{Billing, Facts, QuotaWindow};
use serde::Deserialize;

use super::wire::EventMsg;
use crate::common::wire::{Count, time_from_seconds, try_parse};

#[derive(Deserialize)]
pub(super) struct Limits<'a> {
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
    pub(super) fn billing(&self) -> Option<Billing> {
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
pub(super) fn note_quota(report: &EventMsg<'_>, seen_at: Option<Timestamp>, facts: &mut Facts) {
    let (Some(seen_at), Some(limits)) = (seen_at, try_parse::<Limits>(report.rate_limits)) else { return };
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
