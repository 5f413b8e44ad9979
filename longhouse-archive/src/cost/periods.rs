//! Which day, week or month a moment falls in.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};

use super::Grouping;

const SECOND_NS: i64 = 1_000_000_000;
const DAY_SECONDS: i64 = 86_400;

/// Numbers local days, asking the zone only when a moment is past one of its changes of offset.
pub(super) struct Calendar<'a> {
    zone: &'a TimeZone,
    /// Spans of seconds in which the offset holds.
    steady: Vec<(Range<i64>, Offset)>,
}

impl<'a> Calendar<'a> {
    pub(super) fn new(zone: &'a TimeZone) -> Self {
        Self { zone, steady: Vec::new() }
    }

    /// Local days since 1970.
    pub(super) fn day(&mut self, nanoseconds: i64) -> i64 {
        let second = nanoseconds.div_euclid(SECOND_NS);
        let known = self.steady.iter().find(|(span, _)| span.contains(&second)).map(|(_, offset)| *offset);
        let offset = known.unwrap_or_else(|| self.learn(second));
        (second + i64::from(offset.seconds())).div_euclid(DAY_SECONDS)
    }

    fn learn(&mut self, second: i64) -> Offset {
        let at = moment(second);
        let zone = self.zone;
        let start = zone.preceding(moment(second + 1)).next().map_or(i64::MIN, |it| it.timestamp().as_second());
        let end = zone.following(at).next().map_or(i64::MAX, |it| it.timestamp().as_second());
        self.steady.push((start..end, zone.to_offset(at)));
        zone.to_offset(at)
    }
}

fn moment(second: i64) -> Timestamp {
    Timestamp::from_second(second).expect("the archive's times lie between the years 1677 and 2263")
}

pub(super) fn date(day: i64) -> Date {
    Offset::UTC.to_datetime(moment(day * DAY_SECONDS)).date()
}

/// The name of the period that holds a day. Names sort as their periods do.
pub(super) fn name(day: i64, grouping: Grouping) -> String {
    let format = match grouping {
        Grouping::Week => "%G-W%V",
        Grouping::Month => "%Y-%m",
        _ => "%Y-%m-%d",
    };
    date(day).strftime(format).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_agree_with_the_zone_through_changes_of_offset() {
        // The second of these changes at midnight, in both directions.
        for rule in ["PST8PDT,M3.2.0,M11.1.0", "<-04>4<-03>,M9.1.6/24,M4.1.6/24", "<+0545>-5:45"] {
            let zone = TimeZone::posix(rule).unwrap();
            let mut calendar = Calendar::new(&zone);
            let quarter_hours = (0..366 * 96).rev().map(|step| 1_767_225_600 + step * 900);
            for second in quarter_hours.flat_map(|second| [second, second - 1]) {
                assert_eq!(date(calendar.day(second * SECOND_NS)), zone.to_datetime(moment(second)).date());
            }
            assert!(calendar.steady.len() <= 3);
        }
    }

    #[test]
    fn the_ends_of_time_have_a_day() {
        let zone = TimeZone::UTC;
        let mut calendar = Calendar::new(&zone);
        let names = [i64::MIN, i64::MAX].map(|at| name(calendar.day(at), Grouping::Day));
        assert_eq!(names, ["1677-09-21", "2262-04-11"]);
    }
}
