//! The flags that choose sessions.

use jiff::civil::{Date, DateTime};
use jiff::{Span, Timestamp, ZonedDateTime};
use longhouse_archive::Filter;
use longhouse_core::{ProviderId, Registry};

use crate::failure::{Failure, Outcome};

const TIME_FORMS: &str = "give a date (2026-03-14), a timestamp (2026-03-14T09:30:00Z), today, yesterday, \
                          or an age (90m, 12h, 3d, 2w, 6mo, 1y)";

#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Filters")]
pub(crate) struct FilterArgs {
    /// Only this provider's sessions
    #[arg(long)]
    provider: Option<String>,
    /// Only this project's: its name, or a folder such as `.`
    #[arg(long)]
    project: Option<String>,
    /// Only this machine's
    #[arg(long)]
    machine: Option<String>,
    /// Only those active since then: a date, a timestamp, or an age such as 3d or 2w
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only those active until then; a date includes its whole day
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// At most this many; 0 for no limit
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl FilterArgs {
    pub(crate) fn is_narrowing(&self) -> bool {
        [&self.provider, &self.project, &self.machine, &self.since, &self.until].iter().any(|flag| flag.is_some())
    }

    /// A `default_limit` of 0 is none.
    pub(crate) fn filter(&self, registry: &Registry, default_limit: usize) -> Outcome<Filter> {
        let bound = |text: &Option<String>, edge| {
            let bad = |text: &String| Failure::bad_usage(format!("{text:?} is not a time")).hint(TIME_FORMS);
            text.as_ref().map(|text| moment(text, edge, &ZonedDateTime::now()).ok_or_else(|| bad(text))).transpose()
        };
        let mut filter = Filter::default();
        filter.provider = self.provider.as_deref().map(|name| provider(name, registry)).transpose()?;
        filter.project = self.project.as_deref().map(project);
        filter.machine = self.machine.clone();
        (filter.since, filter.until) = (bound(&self.since, Edge::Start)?, bound(&self.until, Edge::End)?);
        filter.limit = Some(self.limit.unwrap_or(default_limit)).filter(|limit| *limit > 0);
        Ok(filter)
    }
}

pub(crate) fn provider(name: &str, registry: &Registry) -> Outcome<ProviderId> {
    let id = ProviderId::new(name.to_lowercase());
    if registry.get(&id).is_some() {
        return Ok(id);
    }
    let known: Vec<_> = registry.iter().map(|provider| provider.id().as_str()).collect();
    Err(Failure::bad_usage(format!("there is no provider {name:?}")).hint(format!("give one of: {}", known.join(", "))))
}

fn project(name_or_folder: &str) -> String {
    if !(name_or_folder.contains('/') || matches!(name_or_folder, "." | "..")) {
        return name_or_folder.to_owned();
    }
    let real = camino::Utf8Path::new(name_or_folder).canonicalize_utf8();
    real.map_or_else(|_| name_or_folder.trim_end_matches('/').to_owned(), String::from)
}

/// Which end of a day a date stands for.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Start,
    End,
}

fn moment(text: &str, edge: Edge, now: &ZonedDateTime) -> Option<Timestamp> {
    let day = match text {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        _ if text.contains(':') => None,
        _ => text.parse::<Date>().ok(),
    };
    let zoned = match day {
        Some(day) if edge == Edge::End => day.tomorrow().ok()?.to_zoned_datetime(now.time_zone().clone()),
        Some(day) => day.to_zoned_datetime(now.time_zone().clone()),
        None if text.contains('-') => {
            let local = || text.parse::<DateTime>().ok()?.to_zoned_datetime(now.time_zone().clone()).ok();
            return text.parse().ok().or_else(|| Some(local()?.timestamp()));
        }
        None => now.checked_sub(text.parse::<Span>().ok()?.abs()),
    };
    Some(zoned.ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(text: &str, edge: Edge) -> Option<String> {
        let now = "2026-03-14T09:30:00-08:00[-08:00]".parse().unwrap();
        moment(text, edge, &now).map(|at| at.to_string())
    }

    #[test]
    fn a_date_is_a_whole_day_in_the_users_zone() {
        assert_eq!(at("2026-03-01", Edge::Start).unwrap(), "2026-03-01T08:00:00Z");
        assert_eq!(at("2026-03-01", Edge::End).unwrap(), "2026-03-02T08:00:00Z");
        assert_eq!(at("yesterday", Edge::Start).unwrap(), "2026-03-13T08:00:00Z");
    }

    #[test]
    fn timestamps_and_ages_are_moments() {
        assert_eq!(at("2026-03-01T10:00:00Z", Edge::End).unwrap(), "2026-03-01T10:00:00Z");
        assert_eq!(at("2026-03-01 10:00", Edge::End).unwrap(), "2026-03-01T18:00:00Z");
        assert_eq!(at("2w", Edge::Start).unwrap(), "2026-02-28T17:30:00Z");
    }

    #[test]
    fn nonsense_is_no_time() {
        for text in ["", "soon", "2026-02-30", "3", "99999999999y"] {
            assert_eq!(at(text, Edge::Start), None, "{text}");
        }
    }
}
