//! Times as people type them in filters.

use jiff::civil::{Date, DateTime};
use jiff::{Span, Timestamp, ZonedDateTime};

/// Advice for someone whose time was not understood.
pub const FORMS: &str = "give a date (2026-03-14), a timestamp (2026-03-14T09:30:00Z), today, yesterday, \
                         or an age (90m, 12h, 3d, 2w, 6mo, 1y)";

/// Which end of a day a date stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// Its first moment.
    Start,
    /// The first moment of the next day.
    End,
}

/// The moment that `text` names, in the zone of `now`.
pub fn moment(text: &str, edge: Edge, now: &ZonedDateTime) -> Option<Timestamp> {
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
