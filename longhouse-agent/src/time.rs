//! Times as people type them in filters.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

/// Advice for someone whose time was not understood.
pub const FORMS: &str = "give a date (2026-03-14), a month (2026-03), a timestamp (2026-03-14T09:30:00Z), today, \
                         yesterday, a weekday, last week, this month, or an age (90m, 12h, 3d, 2w, 6mo, 1y)";

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Which end of a day, week, month or year its name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// Its first moment.
    Start,
    /// The first moment of the next.
    End,
}

/// The system's time zone, without its name. To learn that, [`TimeZone::system`] lists every zone on the disk.
pub fn system_zone() -> TimeZone {
    let from_file = || TimeZone::tzif("Local", &std::fs::read("/etc/localtime").ok()?).ok();
    std::env::var_os("TZ").is_none().then(from_file).flatten().unwrap_or_else(TimeZone::system)
}

/// The moment that `text` names, in the zone of `now`. A week begins on Monday.
pub fn moment(text: &str, edge: Edge, now: &ZonedDateTime) -> Option<Timestamp> {
    let zoned = match period(&text.to_lowercase(), now.date()) {
        Some((first, length)) => {
            let day = if edge == Edge::End { first.checked_add(length).ok()? } else { first };
            day.to_zoned_datetime(now.time_zone().clone())
        }
        None if text.contains('-') => {
            let local = || text.parse::<DateTime>().ok()?.to_zoned_datetime(now.time_zone().clone()).ok();
            return text.parse().ok().or_else(|| Some(local()?.timestamp()));
        }
        None => now.checked_sub(text.parse::<Span>().ok()?.abs()),
    };
    Some(zoned.ok()?.timestamp())
}

/// The first day and the length of the period that `text` names.
fn period(text: &str, today: Date) -> Option<(Date, Span)> {
    let yesterday = today.yesterday().ok()?;
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["today"] => Some((today, 1.day())),
        ["yesterday"] => Some((yesterday, 1.day())),
        ["this", unit] => current(unit, today),
        ["last", name] => match current(name, today) {
            Some((first, length)) => Some((first.checked_sub(length).ok()?, length)),
            None => Some((latest(name, yesterday)?, 1.day())),
        },
        [word] => latest(word, today).map(|day| (day, 1.day())).or_else(|| numbered(word)),
        _ => None,
    }
}

fn current(unit: &str, today: Date) -> Option<(Date, Span)> {
    match unit {
        "week" => Some((latest("monday", today)?, 1.week())),
        "month" => Some((today.first_of_month(), 1.month())),
        "year" => Some((today.first_of_year(), 1.year())),
        _ => None,
    }
}

/// The latest such weekday that is not after `limit`. Three letters of its name are enough.
fn latest(weekday: &str, limit: Date) -> Option<Date> {
    let wanted = WEEKDAYS.iter().position(|name| weekday.len() >= 3 && name.starts_with(weekday))?;
    let days_back = (i64::from(limit.weekday().to_monday_zero_offset()) - wanted as i64).rem_euclid(7);
    limit.checked_sub(days_back.days()).ok()
}

/// A year, a month or a date, with or without leading zeros.
fn numbered(text: &str) -> Option<(Date, Span)> {
    if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
        return None;
    }
    let (year, month, day, length) = match text.split('-').collect::<Vec<_>>()[..] {
        [year] if year.len() == 4 => (year, "1", "1", 1.year()),
        [year, month] if year.len() == 4 => (year, month, "1", 1.month()),
        [year, month, day] if year.len() == 4 => (year, month, day, 1.day()),
        _ => return Some((text.parse().ok()?, 1.day())),
    };
    Some((Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?, length))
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
    fn a_period_is_named_as_people_name_it() {
        // The day of `at` is a Saturday.
        for (text, first, next) in [
            ("monday", "2026-03-09", "2026-03-10"),
            ("Sun", "2026-03-08", "2026-03-09"),
            ("saturday", "2026-03-14", "2026-03-15"),
            ("last saturday", "2026-03-07", "2026-03-08"),
            ("this week", "2026-03-09", "2026-03-16"),
            ("Last  week", "2026-03-02", "2026-03-09"),
            ("last month", "2026-02-01", "2026-03-01"),
            ("last year", "2025-01-01", "2026-01-01"),
            ("2026", "2026-01-01", "2027-01-01"),
            ("2026-08", "2026-08-01", "2026-09-01"),
            ("2025-12", "2025-12-01", "2026-01-01"),
            ("2026-8-14", "2026-08-14", "2026-08-15"),
            ("20260814", "2026-08-14", "2026-08-15"),
        ] {
            let edges = [Edge::Start, Edge::End].map(|edge| at(text, edge).unwrap());
            assert_eq!(edges, [first, next].map(|day| format!("{day}T08:00:00Z")), "{text}");
        }
    }

    #[test]
    fn timestamps_and_ages_are_moments() {
        assert_eq!(at("2026-03-01T10:00:00Z", Edge::End).unwrap(), "2026-03-01T10:00:00Z");
        assert_eq!(at("2026-03-01 10:00", Edge::End).unwrap(), "2026-03-01T18:00:00Z");
        assert_eq!(at("2w", Edge::Start).unwrap(), "2026-02-28T17:30:00Z");
    }

    #[test]
    fn nonsense_is_no_time() {
        for text in
            ["", "soon", "2026-02-30", "2026-13", "2026-", "8-14", "last", "last soon", "mo", "3", "99999999999y"]
        {
            assert_eq!(at(text, Edge::Start), None, "{text}");
        }
    }
}
