//! Tokens and cost, added up by period, project, branch, model, provider or session.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::periods::{self, Calendar};
use super::{PriceSource, Quota, Spending, Tally};
use crate::error::Result;
use crate::store::{SessionUsage, Spend, nanoseconds};
use crate::{Archive, Filter, Session};

/// What a row of a [`UsageReport`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Grouping {
    /// A day, as `2026-03-14`.
    #[default]
    Day,
    /// An ISO week, which starts on Monday, as `2026-W11`.
    Week,
    /// A month, as `2026-03`.
    Month,
    /// A project's name.
    Project,
    /// A git branch, by its name in whatever project.
    Branch,
    /// A model, as the provider wrote it.
    Model,
    /// A provider.
    Provider,
    /// A session, by its Longhouse id. A subagent has a row of its own.
    Session,
}

impl Grouping {
    fn is_period(self) -> bool {
        matches!(self, Self::Day | Self::Week | Self::Month)
    }
}

/// What was spent.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageReport {
    /// What the rows stand for.
    pub by: Grouping,
    /// All that passes the filter, whatever its limit.
    pub total: Spending,
    /// Periods come oldest first, and anything else costliest first.
    pub rows: Vec<UsageRow>,
    /// The models that have tokens, searches or a service tier with no list price. `None` is a response that names no model.
    pub unpriced_models: BTreeSet<Option<String>>,
    /// The tables that the prices come from.
    pub prices: Vec<PriceSource>,
    /// The last reading of each subscription limit whose window has not ended.
    pub quota: Vec<Quota>,
}

/// One group's share.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageRow {
    /// The group. `None` gathers the responses for which it is unknown.
    pub key: Option<String>,
    /// What it spent.
    #[serde(flatten)]
    pub spending: Spending,
    /// The session that the key names, unless it is hidden.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
}

impl Archive {
    /// Adds up each response once, those of subagents and hidden sessions included.
    ///
    /// The filter's times apply to each response, so they leave out those that have no time. Its
    /// limit keeps the latest periods, or the costliest rows. `zone` says where a day begins.
    pub fn usage(&self, by: Grouping, filter: &Filter, zone: &TimeZone) -> Result<UsageReport> {
        self.catalog.snapshot(|| {
            let (groups, unpriced_models) = self.group(by, filter, zone)?;
            let total = groups.values().copied().sum::<Tally>().spending();
            let mut groups: Vec<_> = groups.into_iter().collect();
            let limit = filter.limit.unwrap_or(usize::MAX);
            if by.is_period() {
                groups.drain(..groups.len().saturating_sub(limit));
            } else {
                groups.sort_by_key(|(_, tally)| Reverse(tally.weight()));
                groups.truncate(limit);
            }
            let row = |(key, tally): (Option<String>, Tally)| {
                let session =
                    key.as_ref().filter(|_| by == Grouping::Session).map(|id| self.session(id)).transpose()?;
                Ok(UsageRow { key, spending: tally.spending(), session: session.filter(|session| !session.hidden) })
            };
            let rows = groups.into_iter().map(row).collect::<Result<_>>()?;
            let prices = self.pricing.prices.sources();
            let quota = self.quota(filter, Timestamp::now())?;
            Ok(UsageReport { by, total, rows, unpriced_models, prices, quota })
        })
    }

    fn group(&self, by: Grouping, filter: &Filter, zone: &TimeZone) -> Result<(Groups, BTreeSet<Option<String>>)> {
        let mut calendar = Calendar::new(zone);
        let mut days = HashMap::<Option<i64>, Tally>::default();
        let mut groups = Groups::new();
        let mut unpriced_models = BTreeSet::new();
        let mut models = Vec::new();
        let branches = if by == Grouping::Branch { self.catalog.branches()? } else { BTreeMap::new() };
        self.catalog.each_session_usage(filter, |account| {
            models.clear();
            models.resize(account.ledger.models.len(), Tally::default());
            for (spend, tally) in self.spent(account, filter) {
                models[spend.model] += tally;
                if by.is_period() {
                    *days.entry(spend.at.map(|at| calendar.day(at))).or_default() += tally;
                }
            }
            for (model, tally) in account.ledger.models.iter().zip(&models).filter(|(_, tally)| !tally.is_empty()) {
                if tally.is_partial() {
                    unpriced_models.insert(model.clone());
                }
                let key = match by {
                    Grouping::Day | Grouping::Week | Grouping::Month => continue,
                    Grouping::Project => account.project.clone(),
                    Grouping::Branch => branches.get(&account.session).cloned(),
                    Grouping::Model => model.clone(),
                    Grouping::Provider => Some(account.provider.to_string()),
                    Grouping::Session => Some(account.id.to_string()),
                };
                *groups.entry(key).or_default() += *tally;
            }
        })?;
        for (day, tally) in days {
            *groups.entry(day.map(|day| periods::name(day, by))).or_default() += tally;
        }
        Ok((groups, unpriced_models))
    }

    /// An account's responses within the filter's times.
    fn spent<'a>(&self, account: &'a SessionUsage, filter: &Filter) -> impl Iterator<Item = (&'a Spend, Tally)> {
        let since = filter.since.map(nanoseconds);
        let until = filter.until.map(nanoseconds);
        self.pricing.priced(&account.provider, &account.ledger).filter(move |(spend, _)| match spend.at {
            Some(at) => since.is_none_or(|since| at >= since) && until.is_none_or(|until| at < until),
            None => since.is_none() && until.is_none(),
        })
    }
}

type Groups = BTreeMap<Option<String>, Tally>;
