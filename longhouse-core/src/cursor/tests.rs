use std::ops::Range;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::rows::Version;
use crate::{EventKind, NativeId, Part};

fn event(part: &str, offset: u64, text: String) -> Event {
    let locator = Locator::start_of(&Part::transcript(NativeId::new("s"), part), 0).at(offset);
    Event::new(EventKind::Reply, text, None, locator)
}

fn lines(numbers: Range<u64>) -> Vec<Event> {
    numbers.map(|number| event("log", number * 100, format!("line {number}"))).collect()
}

fn row(text: &str) -> Event {
    event("rows", Version::position(text.as_bytes()), text.into())
}

fn rows(numbers: Range<u64>) -> Vec<Event> {
    numbers.map(|number| row(&format!("row {number}"))).collect()
}

/// Each is a file of its own.
fn spills(numbers: Range<u64>) -> Vec<Event> {
    numbers.map(|number| event(&format!("spill {number}"), 0, format!("spill {number}"))).collect()
}

fn through_text(cursor: &Cursor) -> Cursor {
    let read: Cursor = serde_json::from_value(cursor.to_string().into()).unwrap();
    assert_eq!(read, *cursor);
    read
}

/// What a follower that has had all of `before` gets of `after`.
fn gained(before: &[Event], after: &[Event]) -> Vec<String> {
    let unread = through_text(&Cursor::after(before, &[])).unread(after);
    unread.into_iter().map(|position| after[position].text.clone()).collect()
}

#[test]
fn an_event_that_is_kept_last_defeats_an_index_but_not_a_cursor() {
    let before = [lines(0..2), spills(0..1)].concat();
    let after = [lines(0..3), spills(0..1)].concat();
    assert_eq!(after[before.len()].text, "spill 0", "an index skips the new line, and repeats the spill");
    assert_eq!(gained(&before, &after), ["line 2"]);
}

#[test]
fn any_number_of_events_can_be_kept_last() {
    let before = [lines(0..50), spills(0..300)].concat();
    let after = [lines(0..51), spills(300..301), lines(51..52), spills(301..302), spills(0..300)].concat();
    assert_eq!(gained(&before, &after), ["line 50", "spill 300", "line 51", "spill 301"]);
}

#[test]
fn an_event_that_moves_or_is_rewound_does_not_come_again() {
    let before = [lines(0..3), spills(0..9)].concat();
    let mut after = [lines(0..4), spills(8..9), spills(0..8)].concat();
    after[1].live = false;
    after.remove(2);
    assert_eq!(gained(&before, &after), ["line 3"]);
}

#[test]
fn a_rewritten_row_among_the_newest_comes_again_alone() {
    let before = rows(0..1000);
    for position in 968..1000 {
        let mut after = rows(0..1001);
        after[position] = row("rewritten");
        assert_eq!(gained(&before, &after), ["rewritten", "row 1000"]);
    }
}

#[test]
fn an_older_rewritten_row_is_not_skipped() {
    let mut after = rows(0..1000);
    after[965] = row("rewritten");
    assert_eq!(gained(&rows(0..1000), &after), ["row 964", "rewritten", "row 966", "row 967"]);
}

#[test]
fn the_newest_rows_can_be_reordered_while_others_arrive() {
    let mut after = rows(0..1002);
    after[968..].reverse();
    assert_eq!(gained(&rows(0..1000), &after), ["row 1001", "row 1000"]);
}

#[test]
fn equal_records_are_counted() {
    let before = [row("yes"), row("done"), row("yes")];
    let after = [&before[..], &[row("done"), row("yes")]].concat();
    assert_eq!(Cursor::after(&before, &[]).unread(&after), [3, 4]);
}

/// What such a follower has taken back.
fn lost(before: &[Event], after: &[Event]) -> Vec<String> {
    through_text(&Cursor::after(before, &[])).taken_back(after).into_iter().map(|event| event.text).collect()
}

fn abandoning(timeline: &[Event], positions: impl IntoIterator<Item = usize>) -> Vec<Event> {
    let mut timeline = timeline.to_vec();
    positions.into_iter().for_each(|position| timeline[position].live = false);
    timeline
}

#[test]
fn a_rewind_is_taken_back_once_and_can_be_undone_however_many_came_before() {
    for timeline in [lines(0..300), rows(0..300)] {
        let texts = |positions: &[usize]| positions.iter().map(|&at| timeline[at].text.clone()).collect::<Vec<_>>();
        let before = abandoning(&timeline, (0..300).step_by(3));
        let after = abandoning(&before, 295..300);
        assert_eq!((lost(&before, &after), gained(&before, &after)), (texts(&[295, 296, 298, 299]), vec![]));
        assert_eq!((lost(&after, &after), gained(&after, &after)), (vec![], vec![]));
        assert_eq!((lost(&after, &before), gained(&after, &before)), (vec![], texts(&[295, 296, 298, 299])));

        let lost_by_a_long_rewind = lost(&before, &abandoning(&before, 10..300));
        assert!(before[10..].iter().all(|event| !event.live || lost_by_a_long_rewind.contains(&event.text)));
    }
}

#[test]
fn of_equal_records_only_the_abandoned_one_is_taken_back() {
    let before = [row("yes"), row("done"), row("yes")];
    let after = abandoning(&before, [2]);
    assert_eq!(lost(&before, &after), ["yes"]);
    assert_eq!((lost(&after, &after), gained(&after, &after)), (vec![], vec![]));
    assert_eq!(Cursor::after(&after, &[]).unread(&before), [2]);
}

#[test]
fn the_empty_text_is_the_start_and_a_locator_is_just_after_its_event() {
    let timeline = [lines(0..2), spills(0..1), lines(3..4)].concat();
    let unread = |text: &str| text.parse::<Cursor>().unwrap().unread(&timeline);
    assert_eq!(unread(""), [0, 1, 2, 3]);
    assert_eq!(unread(&timeline[2].locator.to_string()), [3]);
    assert_eq!(unread(&lines(2..3)[0].locator.to_string()), [2, 3], "its event is gone");
    assert_eq!(unread(&row("gone").locator.to_string()), [0, 1, 2, 3]);
    assert_eq!(Cursor::after(&timeline, &[0, 1, 2, 3]), Cursor::default());
}

#[test]
fn other_text_is_refused() {
    let too_many = ["1x0123a"; MAX_SPANS + 1].join(SEPARATOR);
    for text in ["12", "m", "_", "0x0123a", "1x0123a_", "1x", "1x0123", "1x012é", "1.2.3", "m1.2.3.4.5", "é", &too_many]
    {
        assert_eq!(text.parse::<Cursor>(), Err(InvalidCursor), "{text}");
    }
    let longest: Cursor = format!("{}x0123a", usize::MAX).parse().unwrap();
    assert_eq!(longest.unread(&rows(0..2)), [0, 1]);
}

#[test]
fn its_text_is_short_and_needs_no_escaping() {
    assert!(Cursor::after(&lines(0..20_000), &[]).to_string().len() <= 24);
    let timeline = [lines(0..5000), rows(0..5000), spills(0..5000)].concat();
    let scattered: Vec<usize> = (0..timeline.len()).step_by(7).collect();
    for unread in [&[][..], &scattered] {
        let text = Cursor::after(&timeline, unread).to_string();
        assert!(text.len() <= 300, "{text}");
        assert!(text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte)), "{text}");
    }
}

fn shuffled_timeline() -> impl Strategy<Value = Vec<Event>> {
    (0..40u64, 0..40u64, 0..40u64)
        .prop_map(|(a, b, c)| [lines(0..a), rows(0..b), rows(0..b / 4), spills(0..c)].concat())
        .prop_shuffle()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn pages_give_each_event_once_in_order(timeline in shuffled_timeline(), size in 1..9usize) {
        let mut cursor = Cursor::default();
        for read in (0..timeline.len()).step_by(size) {
            let unread = cursor.unread(&timeline);
            prop_assert_eq!(&unread, &(read..timeline.len()).collect::<Vec<_>>());
            cursor = through_text(&Cursor::after(&timeline, &unread[size.min(unread.len())..]));
        }
        prop_assert!(cursor.unread(&timeline).is_empty());
    }

    #[test]
    fn rows_that_arrive_together_anywhere_are_all_that_is_unread(length in 0..700u64, at: prop::sample::Index, count in 1..30u64) {
        let before = rows(0..length);
        let at = at.index(before.len() + 1);
        let after = [&before[..at], &rows(1000..1000 + count), &before[at..]].concat();
        prop_assert_eq!(Cursor::after(&before, &[]).unread(&after), (at..at + count as usize).collect::<Vec<_>>());
    }

    #[test]
    fn no_change_hides_a_new_row(after in Just(rows(20..90)).prop_shuffle()) {
        let gained = gained(&rows(0..60), &after);
        prop_assert!(rows(60..90).iter().all(|new| gained.contains(&new.text)));
    }
}
