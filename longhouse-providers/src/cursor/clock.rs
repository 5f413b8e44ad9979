//! A chat's times. Every time that counts as activity passes through here, for an import and for
//! `parse` alike, and all of them come from what Cursor wrote: never from a file's own times.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use longhouse_core::Facts;

use super::graph::root;
use super::turns::{Step, UserMessage};
use crate::common::protobuf::ProtoMessage;

/// From 2020 to 2100. Blobs are recognised by shape, so a number outside it is taken to be something else.
const PLAUSIBLE_MILLIS: Range<u64> = 1_577_836_800_000..4_102_444_800_000;

const RUN_START: u32 = 3;
const RUN_END: u32 = 4;

pub(super) fn from_millis(millis: Option<u64>) -> Option<Timestamp> {
    let millis = millis.filter(|millis| PLAUSIBLE_MILLIS.contains(millis))?;
    Timestamp::from_millisecond(millis.try_into().ok()?).ok()
}

/// Notes when the chat was created, and returns that time.
pub(super) fn note_creation(millis: Option<u64>, facts: &mut Facts) -> Option<Timestamp> {
    let at = from_millis(millis)?;
    facts.opened_at = Some(at);
    facts.note_activity(at);
    Some(at)
}

/// Notes the last update, which is no sign of when the chat began.
pub(super) fn note_update(millis: Option<u64>, facts: &mut Facts) {
    if let Some(at) = from_millis(millis) {
        facts.note_rough_activity(at);
    }
}

/// Notes the start of the chat and the span of its last run.
pub(super) fn note_root(node: ProtoMessage<'_>, facts: &mut Facts) {
    let run = node.message(root::LAST_RUN).unwrap_or_default();
    let times = [node.varint(root::STARTED), run.varint(RUN_START), run.varint(RUN_END)];
    for at in times.into_iter().filter_map(from_millis) {
        facts.note_activity(at);
    }
}

/// Notes the times in a blob that has the shape of a step or of a user's message.
pub(super) fn note_turn_graph(node: ProtoMessage<'_>, facts: &mut Facts) {
    let times = match Step::of(node) {
        Some(step) => [step.start, step.end],
        None => [UserMessage(node).sent_at(), None],
    };
    for at in times.into_iter().flatten() {
        facts.note_activity(at);
    }
}

/// Notes a prompt's timestamp, such as `Monday, Nov 2, 2026, 9:01 AM (UTC-5)`, and returns its time.
pub(super) fn note_timestamp(timestamp: &str, facts: &mut Facts) -> Option<Timestamp> {
    let at = parse_timestamp(timestamp)?;
    facts.note_rough_activity(at);
    Some(at)
}

fn parse_timestamp(timestamp: &str) -> Option<Timestamp> {
    let (local, zone) = timestamp.trim().strip_suffix(')')?.split_once("(UTC")?;
    // Newer runtimes put a narrow no-break space before AM and PM.
    let words: Vec<&str> = local.split(|c: char| c == ',' || c.is_whitespace()).filter(|w| !w.is_empty()).collect();
    let [.., month, day, year, time, half] = words[..] else { return None };
    let local = DateTime::strptime("%b %d %Y %I:%M %p", format!("{} {day} {year} {time} {half}", month.get(..3)?));
    parse_offset(zone)?.to_timestamp(local.ok()?).ok()
}

/// What follows `UTC`: nothing, `-5` or `+5:30`.
fn parse_offset(zone: &str) -> Option<Offset> {
    if zone.is_empty() {
        return Some(Offset::UTC);
    }
    let (sign, size) = match zone.split_at_checked(1)? {
        ("+", size) => (1, size),
        ("-", size) => (-1, size),
        _ => return None,
    };
    let (hours, minutes) = size.split_once(':').unwrap_or((size, "0"));
    let minutes = i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    Offset::from_seconds(sign * minutes * 60).ok()
}

#[cfg(test)]
mod tests {
    use super::parse_timestamp;

    #[test]
    fn stamps_are_read_in_their_own_zone() {
        for (timestamp, expected) in [
            ("Monday, Nov 2, 2026, 9:01 AM (UTC-5)", Some("2026-11-02T14:01:00Z")),
            ("Monday, Nov 2, 2026, 12:05\u{202f}AM (UTC+5:30)", Some("2026-11-01T18:35:00Z")),
            ("Friday, September 11, 2026, 12:00 PM (UTC-3:30)", Some("2026-09-11T15:30:00Z")),
            ("Monday, Nov 2, 2026, 11:59 PM (UTC)", Some("2026-11-02T23:59:00Z")),
            ("Monday, Nov 2, 2026, 9:01 AM", None),
            ("Monday, Nov 31, 2026, 9:01 AM (UTC)", None),
            ("Monday, Nov 2, 2026, 9:01 AM (UTC+99)", None),
            ("Montag, 2. März 2026, 9:01 Uhr (UTC+1)", None),
        ] {
            assert_eq!(parse_timestamp(timestamp).map(|at| at.to_string()).as_deref(), expected, "{timestamp}");
        }
    }
}
