//! Numbers and times as people say them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) const UNKNOWN: &str = "-";

/// "5m ago" for the last weeks, and then the date.
pub(crate) fn age(at: Option<Timestamp>) -> String {
    let Some(at) = at else { return UNKNOWN.into() };
    match Timestamp::now().duration_since(at).as_mins() {
        -1..1 => "just now".into(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..1440 => format!("{}h ago", minutes / 60),
        minutes @ 1440..43_200 => format!("{}d ago", minutes / 1440),
        _ => local(at, "%Y-%m-%d"),
    }
}

pub(crate) fn local(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

/// 950, 12.3k, 4.5M.
pub(crate) fn count(number: u64) -> String {
    scaled(number, ["", "k", "M", "B"])
}

pub(crate) fn bytes(number: u64) -> String {
    scaled(number, [" B", " kB", " MB", " GB"])
}

fn scaled(number: u64, units: [&str; 4]) -> String {
    match number {
        0..1_000 => format!("{number}{}", units[0]),
        1_000..999_950 => format!("{:.1}{}", number as f64 / 1e3, units[1]),
        999_950..999_950_000 => format!("{:.1}{}", number as f64 / 1e6, units[2]),
        _ => format!("{:.1}{}", number as f64 / 1e9, units[3]),
    }
}

/// "1 session", "2 sessions".
pub(crate) fn several(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
