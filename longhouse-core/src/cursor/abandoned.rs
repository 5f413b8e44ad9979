//! Which of the events that a reader has had were abandoned by then.

use std::collections::HashMap;

use super::span::{self, Span};
use crate::{Event, Locator};

/// Describes the abandoned ones among the events that were read.
pub(super) fn describe(read: &[&Event]) -> Vec<Span> {
    let is_abandoned: Vec<bool> = read.iter().map(|event| !event.live).collect();
    span::describe_ranges(&digests(read), &is_abandoned)
}

/// Whether each of the events that were read is among those that `spans` describe.
pub(super) fn find(spans: &[Span], read: &[&Event]) -> Vec<bool> {
    let digests = digests(read);
    let abandoned: Vec<usize> = (0..read.len()).filter(|&at| !read[at].live).collect();
    let found = span::find(spans, &abandoned.iter().map(|&at| digests[at]).collect::<Vec<_>>());
    let still_abandoned: Vec<usize> =
        abandoned.into_iter().zip(found).filter(|(_, found)| *found).map(|(at, _)| at).collect();
    // Live events are searched only if some are missing, since a checksum is short and they are many.
    let is_whole = still_abandoned.len() == span::total_length(spans);
    let mut was_abandoned = if is_whole { vec![false; read.len()] } else { span::find(spans, &digests) };
    for at in still_abandoned {
        was_abandoned[at] = true;
    }
    was_abandoned
}

/// Equal records share a locator, and only one of them may be abandoned. So each is counted.
fn digests(events: &[&Event]) -> Vec<u32> {
    let mut counts = HashMap::<Locator, u32>::new();
    let digest = |event: &&Event| {
        let count = counts.entry(event.first_locator()).or_default();
        *count += 1;
        event.first_locator().digest().wrapping_mul(*count)
    };
    events.iter().map(digest).collect()
}
