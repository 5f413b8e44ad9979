//! Limits on tracked dollars. They report what was measured, and forecast nothing.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::periods::{self, Calendar};
use super::{Spending, Tally};
use crate::error::Result;
use crate::store::{SessionKey, nanoseconds};
use crate::{Archive, Filter, Session};

/// The most that may be spent at list price before it is reported.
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

/// A limit that has been passed, or that cannot be shown to hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Trip {
    /// What was measured against it.
    #[serde(flatten)]
    pub subject: Tripped,
    /// The limit.
    pub limit_usd: f64,
    /// Whether the limit has been passed. If not, it may have been, by what is `unseen`.
    #[serde(default = "is_over_by_default")]
    pub over: bool,
    /// What the measure leaves out.
    #[serde(default)]
    pub unseen: Vec<Unseen>,
    /// What was measured.
    #[serde(flatten)]
    pub spending: Spending,
}

fn is_over_by_default() -> bool {
    true
}

/// Spending that a tripwire cannot see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unseen {
    /// Some of it has no list price.
    Unpriced,
    /// The provider recorded no counts, and the estimate is of the visible text alone.
    Estimated,
    /// Some responses of a session that was last active on the day have no time.
    Undated,
    /// A source cannot be read.
    Unread,
}

/// What a [`Trip`] is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tripped {
    /// A day in the zone that was asked for.
    Day(#[schemars(with = "longhouse_core::schema::Date")] Date),
    /// A session, with its subagents. It may be [hidden](Session::hidden).
    Session(Box<Session>),
    /// A provider's file or folder that cannot be read, and so may hold any spending.
    Source(#[schemars(with = "String")] Utf8PathBuf),
}

impl Trip {
    /// Names the subject and the limit. It stays the same as spending grows, so a trip can be reported once.
    pub fn key(&self) -> String {
        let unsure = if self.over { "" } else { ":unseen" };
        match &self.subject {
            Tripped::Day(day) => format!("day:{day}:{}{unsure}", self.limit_usd),
            Tripped::Session(session) => format!("session:{}:{}{unsure}", session.id, self.limit_usd),
            Tripped::Source(path) => format!("source:{path}:{}{unsure}", self.limit_usd),
        }
    }

    /// `None` if the limit holds. `unseen` is what the tally itself cannot tell.
    fn judge(subject: Tripped, limit_usd: f64, tally: &Tally, unseen: Option<Unseen>) -> Option<Self> {
        let spending = tally.spending();
        let over = spending.cost.tracked_usd.is_some_and(|usd| usd > limit_usd);
        let unpriced = tally.is_partial().then_some(Unseen::Unpriced);
        let estimated = tally.is_estimated().then_some(Unseen::Estimated);
        let unseen: Vec<_> = [unpriced, estimated, unseen].into_iter().flatten().collect();
        (over || !unseen.is_empty()).then_some(Self { subject, limit_usd, over, unseen, spending })
    }
}

/// What was spent in and around the times of a filter.
#[derive(Default)]
struct Activity {
    days: BTreeMap<i64, Tally>,
    /// The days within the filter's times, each with whether it may also hold responses that have no time.
    asked_days: BTreeMap<i64, bool>,
    sessions: Vec<SessionKey>,
}

impl Archive {
    /// The days and then the sessions that are over a limit, of those with a response that passes the filter.
    ///
    /// After them comes what may be over one, since not all of its spending can be seen.
    ///
    /// Each is measured whole, even where the filter's times cut through it. The limits hold if the list is empty.
    pub fn check_tripwires(&self, limits: &Tripwires, filter: &Filter, zone: &TimeZone) -> Result<Vec<Trip>> {
        let Some(any_limit) = limits.day_usd.or(limits.session_usd) else { return Ok(Vec::new()) };
        self.catalog.snapshot(|| {
            let activity = self.activity(filter, zone)?;
            let mut trips = Vec::new();
            if let Some(limit) = limits.day_usd {
                for (day, has_undated) in activity.asked_days {
                    let subject = Tripped::Day(periods::date(day));
                    let tally = activity.days.get(&day).copied();
                    let undated = has_undated.then_some(Unseen::Undated);
                    trips.extend(Trip::judge(subject, limit, &tally.unwrap_or_default(), undated));
                }
            }
            if let Some(limit) = limits.session_usd {
                trips.extend(self.costly_sessions(limit, &activity.sessions)?);
            }
            for path in self.unread_sources(filter)? {
                trips.extend(Trip::judge(Tripped::Source(path), any_limit, &Tally::default(), Some(Unseen::Unread)));
            }
            trips.sort_by_key(|trip| !trip.over);
            trips.truncate(filter.limit.unwrap_or(usize::MAX));
            Ok(trips)
        })
    }

    fn activity(&self, filter: &Filter, zone: &TimeZone) -> Result<Activity> {
        let mut calendar = Calendar::new(zone);
        let mut activity = Activity::default();
        // A day is less than two days long in any zone.
        let margin = jiff::SignedDuration::from_hours(48).as_nanos() as i64;
        let asked = filter.since.map_or(i64::MIN, nanoseconds)..filter.until.map_or(i64::MAX, nanoseconds);
        let around = asked.start.saturating_sub(margin)..asked.end.saturating_add(margin);
        self.catalog.each_session_usage(filter, |account| {
            let mut is_active = false;
            for (spend, tally) in self.pricing.priced(&account.provider, &account.ledger) {
                let Some(at) = spend.at.or(account.last_activity_at) else {
                    is_active |= filter.since.is_none() && filter.until.is_none();
                    continue;
                };
                if !around.contains(&at) {
                    continue;
                }
                let day = calendar.day(at);
                if spend.at.is_some() {
                    *activity.days.entry(day).or_default() += tally;
                }
                if asked.contains(&at) {
                    is_active = true;
                    *activity.asked_days.entry(day).or_default() |= spend.at.is_none();
                }
            }
            if is_active {
                activity.sessions.push(account.session);
            }
        })?;
        Ok(activity)
    }

    fn costly_sessions(&self, limit: f64, active: &[SessionKey]) -> Result<Vec<Trip>> {
        let roots: BTreeSet<_> = active.iter().map(|session| self.catalog.root_of(*session)).collect::<Result<_>>()?;
        let mut trips = Vec::new();
        for root in roots {
            let session = self.load(root)?;
            let tally = |member| Ok(self.pricing.tally(&session.summary.provider, &self.catalog.ledger(member)?));
            let whole = self.family(root)?.into_iter().map(tally).sum::<Result<Tally>>()?;
            let trip = Trip::judge(Tripped::Session(session.into()), limit, &whole, None);
            trips.extend(trip.map(|trip| (whole.weight(), trip)));
        }
        // Equals go by id, since the order of their rows depends on how the import ran.
        trips.sort_by_cached_key(|(weight, trip)| (std::cmp::Reverse(*weight), trip.key()));
        Ok(trips.into_iter().map(|(_, trip)| trip).collect())
    }

    /// The sources of the filter's provider and machine that the last import could not read.
    fn unread_sources(&self, filter: &Filter) -> Result<Vec<Utf8PathBuf>> {
        let mut paths = Vec::new();
        for scope in self.catalog.scopes()? {
            let name = self.catalog.machine_name(&scope.machine)?;
            let is_machine = |machine: &String| *machine == name || machine == scope.machine.as_str();
            if filter.provider.as_ref().is_none_or(|provider| *provider == scope.provider)
                && filter.machine.as_ref().is_none_or(is_machine)
            {
                paths.extend(self.catalog.problems(scope.key)?.into_iter().map(|problem| problem.path));
            }
        }
        Ok(paths)
    }
}
