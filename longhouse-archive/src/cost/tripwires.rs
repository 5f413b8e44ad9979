//! Limits on tracked dollars. They report what was measured, and forecast nothing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::periods::{self, Calendar};
use super::{Spending, Tally};
use crate::error::Result;
use crate::store::{SessionKey, nanoseconds};
use crate::{Archive, Filter, Session};

/// The most that may be spent at list price before it is worth telling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Tripwires {
    /// Dollars for one session and its subagents, over its whole life.
    #[serde(deserialize_with = "dollars")]
    pub session_usd: Option<f64>,
    /// Dollars for one day.
    #[serde(deserialize_with = "dollars")]
    pub day_usd: Option<f64>,
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(deserializer) {
        Ok(usd) if usd.is_finite() && usd >= 0.0 => Ok(Some(usd)),
        _ => Err(de::Error::custom("a limit is a number of dollars that is not negative, such as 20 or 7.5")),
    }
}

/// A limit that has been passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trip {
    /// What passed it.
    #[serde(flatten)]
    pub subject: Tripped,
    /// The limit.
    pub limit_usd: f64,
    /// What was measured.
    #[serde(flatten)]
    pub spending: Spending,
}

/// What a [`Trip`] is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tripped {
    /// A day in the zone that was asked for.
    Day(Date),
    /// A session, with its subagents. It may be [hidden](Session::hidden).
    Session(Box<Session>),
}

impl Trip {
    /// Names the subject and the limit. It stays the same as spending grows, so a trip can be told once.
    pub fn key(&self) -> String {
        match &self.subject {
            Tripped::Day(day) => format!("day:{day}:{}", self.limit_usd),
            Tripped::Session(session) => format!("session:{}:{}", session.id, self.limit_usd),
        }
    }
}

impl Archive {
    /// The days and then the sessions that are over a limit, of those with a response that passes the filter.
    ///
    /// Each is measured whole, even where the filter's times cut through it.
    pub fn tripped(&self, limits: &Tripwires, filter: &Filter, zone: &TimeZone) -> Result<Vec<Trip>> {
        if *limits == Tripwires::default() {
            return Ok(Vec::new());
        }
        self.catalog.snapshot(|| {
            let (mut calendar, mut days) = (Calendar::new(zone), BTreeMap::<i64, Tally>::new());
            let (mut active_days, mut active_sessions) = (BTreeSet::new(), Vec::new());
            // A day is less than two days long in any zone.
            let margin = jiff::SignedDuration::from_hours(48);
            let mut around = filter.clone();
            around.since = filter.since.and_then(|since| since.checked_sub(margin).ok());
            around.until = filter.until.and_then(|until| until.checked_add(margin).ok());
            let asked = filter.since.map_or(i64::MIN, nanoseconds)..filter.until.map_or(i64::MAX, nanoseconds);
            self.catalog.accounts(filter, |account| {
                let mut active = false;
                for (spend, tally) in self.spent(account, &around) {
                    let Some(at) = spend.at else {
                        active = true;
                        continue;
                    };
                    let day = calendar.day(at);
                    *days.entry(day).or_default() += tally;
                    if asked.contains(&at) {
                        active = true;
                        active_days.insert(day);
                    }
                }
                active_sessions.extend(active.then_some(account.session));
            })?;

            let mut trips = Vec::new();
            for day in active_days {
                if let Some((limit_usd, spending)) = passed(limits.day_usd, &days[&day]) {
                    trips.push(Trip { subject: Tripped::Day(periods::date(day)), limit_usd, spending });
                }
            }
            if limits.session_usd.is_some() {
                trips.extend(self.costly_sessions(limits.session_usd, &active_sessions)?);
            }
            trips.truncate(filter.limit.unwrap_or(usize::MAX));
            Ok(trips)
        })
    }

    fn costly_sessions(&self, limit: Option<f64>, active: &[SessionKey]) -> Result<Vec<Trip>> {
        let roots: BTreeSet<_> = active.iter().map(|session| self.catalog.root_of(*session)).collect::<Result<_>>()?;
        let mut trips = Vec::new();
        for root in roots {
            let session = self.load(root)?;
            let tally = |member| Ok(self.pricing.tally(&session.summary.provider, &self.catalog.ledger(member)?));
            let whole = self.family(root)?.into_iter().map(tally).sum::<Result<Tally>>()?;
            if let Some((limit_usd, spending)) = passed(limit, &whole) {
                trips.push((whole.weight(), Trip { subject: Tripped::Session(session.into()), limit_usd, spending }));
            }
        }
        trips.sort_by_key(|(weight, _)| std::cmp::Reverse(*weight));
        Ok(trips.into_iter().map(|(_, trip)| trip).collect())
    }
}

fn passed(limit: Option<f64>, tally: &Tally) -> Option<(f64, Spending)> {
    let (limit, spending) = (limit?, tally.spending());
    (spending.cost.tracked_usd? > limit).then_some((limit, spending))
}
