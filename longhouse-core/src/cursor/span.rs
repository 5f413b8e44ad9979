//! Consecutive events, described by their number and a checksum of their digests.
//!
//! A span is found again wherever it has moved to. The events of one that is not found count as unread,
//! so a change can repeat an event, but does not hide one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

pub(super) const MAX_SPANS: usize = 40;
/// The most separate ranges of read events that are described.
pub(super) const MAX_RANGES: usize = 16;
/// Rows that get rewritten or reordered are nearly always among the newest, so each of those has a span of its own.
const SINGLE_SPANS: usize = 32;
/// How far from the end of what was read each of the longer spans begins.
const LONGER_SPANS: [usize; 5] = [36, 48, 96, 256, 1024];

const RADIX: u32 = 32;
const CHECKSUM_DIGITS: usize = 5;
const CHECKSUM_MASK: u32 = RADIX.pow(CHECKSUM_DIGITS as u32) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Span {
    length: usize,
    checksum: u32,
}

/// Gives the checksum of any range of events in constant time.
struct Checksums {
    /// The sum of the digests before each position.
    before: Vec<u32>,
}

impl Checksums {
    fn new(digests: &[u32]) -> Self {
        let mut sum = 0u32;
        let mut before = vec![sum];
        for digest in digests {
            sum = sum.wrapping_add(*digest);
            before.push(sum);
        }
        Self { before }
    }

    fn of(&self, range: Range<usize>) -> u32 {
        self.before[range.end].wrapping_sub(self.before[range.start]) & CHECKSUM_MASK
    }
}

/// At most [`MAX_SPANS`] spans, in order, of the events that were read.
pub(super) fn describe(digests: &[u32], is_read: &[bool]) -> Vec<Span> {
    let mut ranges = true_ranges(is_read);
    if ranges.len() > MAX_RANGES {
        // The first is kept however short it is, so that a pager always advances.
        ranges[1..].sort_by_key(|range| Reverse(range.len()));
        ranges.truncate(MAX_RANGES);
        ranges.sort_by_key(|range| range.start);
    }

    let read: Vec<usize> = ranges.iter().cloned().flatten().collect();
    let mut starts: BTreeSet<usize> = ranges.iter().map(|range| range.start).collect();
    for distance in (1..=SINGLE_SPANS).chain(LONGER_SPANS) {
        if distance <= read.len() && starts.len() < MAX_SPANS {
            starts.insert(read[read.len() - distance]);
        }
    }

    let checksums = Checksums::new(digests);
    let span = |positions: &[usize]| {
        let range = positions[0]..positions[0] + positions.len();
        Span { length: positions.len(), checksum: checksums.of(range) }
    };
    read.chunk_by(|_, next| !starts.contains(next)).map(span).collect()
}

/// A span for each run of neighbours among the events at these ascending `places`. Past [`MAX_RANGES`], the oldest
/// share one.
pub(super) fn describe_ranges(places: &[usize], digests: &[u32]) -> Vec<Span> {
    let runs: Vec<usize> = places.chunk_by(|place, next| place + 1 == *next).map(<[usize]>::len).collect();
    let (oldest, newest) = runs.split_at(runs.len().saturating_sub(MAX_RANGES - 1));
    let lengths = [oldest.iter().sum()].into_iter().filter(|oldest| *oldest > 0).chain(newest.iter().copied());
    let checksums = Checksums::new(digests);
    let mut end = 0;
    let span = |length: usize| {
        end += length;
        Span { length, checksum: checksums.of(end - length..end) }
    };
    lengths.map(span).collect()
}

/// How many events the spans hold.
pub(super) fn total_length(spans: &[Span]) -> usize {
    spans.iter().fold(0, |total, span| total.saturating_add(span.length))
}

fn true_ranges(flags: &[bool]) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for alike in flags.chunk_by(|a, b| a == b) {
        if alike[0] {
            ranges.push(start..start + alike.len());
        }
        start += alike.len();
    }
    ranges
}

/// Whether each event is in one of the spans.
pub(super) fn find(spans: &[Span], digests: &[u32]) -> Vec<bool> {
    let checksums = Checksums::new(digests);
    let mut is_read = vec![false; digests.len()];
    let mut found: Vec<Option<Range<usize>>> = Vec::new();
    let mut previous_end = 0;
    for span in spans {
        let range = span.find_whole(&checksums, &is_read, previous_end);
        if let Some(range) = &range {
            is_read[range.clone()].fill(true);
            previous_end = range.end;
        }
        found.push(range);
    }

    // A span that is missing may still lie between its neighbours, with new events inside it.
    for (index, span) in spans.iter().enumerate().filter(|(index, _)| found[*index].is_none()) {
        let start = found[..index].iter().flatten().last().map_or(0, |range| range.end);
        let end = found[index..].iter().flatten().next().map_or(digests.len(), |range| range.start);
        let between: Vec<usize> = (start..end).filter(|&position| !is_read[position]).collect();
        let candidates: Vec<u32> = between.iter().map(|&position| digests[position]).collect();
        if let Some(inserted) = span.find_insertion(&candidates) {
            for &position in between[..inserted.start].iter().chain(&between[inserted.end..]) {
                is_read[position] = true;
            }
        }
    }
    is_read
}

impl Span {
    /// Where it lies among the events that no other span has taken. Equal records share a locator, so the
    /// search begins at `from`, where it is expected.
    fn find_whole(self, checksums: &Checksums, is_taken: &[bool], from: usize) -> Option<Range<usize>> {
        let last_start = is_taken.len().checked_sub(self.length)?;
        let starts = (from..=last_start).chain(0..from.min(last_start + 1));
        starts
            .map(|start| start..start + self.length)
            .find(|range| checksums.of(range.clone()) == self.checksum && !is_taken[range.clone()].contains(&true))
    }

    /// The consecutive events without which `digests` would be this span.
    fn find_insertion(self, digests: &[u32]) -> Option<Range<usize>> {
        let inserted = digests.len().checked_sub(self.length)?;
        let checksums = Checksums::new(digests);
        let excess = checksums.of(0..digests.len()).wrapping_sub(self.checksum) & CHECKSUM_MASK;
        (0..=self.length).map(|start| start..start + inserted).find(|range| checksums.of(range.clone()) == excess)
    }

    fn checksum_text(self) -> String {
        let digit = |place: usize| char::from_digit(self.checksum / RADIX.pow(place as u32) % RADIX, RADIX);
        (0..CHECKSUM_DIGITS).rev().filter_map(digit).collect()
    }
}

/// Writes each group of spans that have the same length as `LENGTHx` and then their checksums.
pub(super) fn to_items(spans: &[Span]) -> impl Iterator<Item = String> {
    spans.chunk_by(|a, b| a.length == b.length).map(|group| {
        let checksums: String = group.iter().map(|span| span.checksum_text()).collect();
        format!("{}x{checksums}", group[0].length)
    })
}

/// Reads one item of [`to_items`].
pub(super) fn parse_item(item: &str) -> Option<Vec<Span>> {
    let (length, checksums) = item.split_once('x')?;
    let length: usize = length.parse().ok()?;
    if length == 0 || checksums.is_empty() || !checksums.len().is_multiple_of(CHECKSUM_DIGITS) {
        return None;
    }
    let span = |digits: &[u8]| {
        let checksum = u32::from_str_radix(str::from_utf8(digits).ok()?, RADIX).ok()?;
        Some(Span { length, checksum })
    };
    checksums.as_bytes().chunks(CHECKSUM_DIGITS).map(span).collect()
}
