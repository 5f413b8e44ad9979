//! Which of the events that a reader has had were abandoned by then.

use foldhash::HashMap;

use super::span::{self, Span};
use crate::Locator;
use crate::outline::FollowedEvent;

/// Describes the abandoned ones among the events that were read.
pub(super) fn describe(read: impl Iterator<Item = FollowedEvent> + Clone) -> Vec<Span> {
    let is_abandoned: Vec<bool> = read.clone().map(|event| !event.live).collect();
    span::describe_ranges(&digests(read, |event| !event.live), &is_abandoned)
}

/// Whether each of the events that were read is among those that `spans` describe.
pub(super) fn find(spans: &[Span], read: impl Iterator<Item = FollowedEvent> + Clone) -> Vec<bool> {
    let of_abandoned = digests(read.clone(), |event| !event.live);
    let abandoned: Vec<usize> = read.clone().enumerate().filter(|(_, event)| !event.live).map(|(at, _)| at).collect();
    let found = span::find(spans, &abandoned.iter().map(|&at| of_abandoned[at]).collect::<Vec<_>>());
    let still_abandoned: Vec<usize> =
        abandoned.into_iter().zip(found).filter(|(_, found)| *found).map(|(at, _)| at).collect();
    // Live events are searched only if some are missing, since a checksum is short and they are many.
    let is_whole = still_abandoned.len() == span::total_length(spans);
    let mut was_abandoned =
        if is_whole { vec![false; of_abandoned.len()] } else { span::find(spans, &digests(read, |_| true)) };
    for at in still_abandoned {
        was_abandoned[at] = true;
    }
    was_abandoned
}

/// The digest of each event that is `wanted`. Any other may have 0, which saves hashing it.
///
/// Equal records share a locator, and only one of them may be abandoned. So each is counted.
fn digests(events: impl Iterator<Item = FollowedEvent> + Clone, wanted: fn(&FollowedEvent) -> bool) -> Vec<u32> {
    let mut counts: HashMap<Locator, u32> =
        events.clone().filter(wanted).map(|event| (event.first_locator, 0)).collect();
    let digest = |event: FollowedEvent| {
        counts.get_mut(&event.first_locator).map_or(0, |count| {
            *count += 1;
            event.first_locator.digest().wrapping_mul(*count)
        })
    };
    events.map(digest).collect()
}
