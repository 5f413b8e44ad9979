//! Which of the events that a reader has had were abandoned by then.

use foldhash::HashMap;

use super::span::{self, Span};
use crate::Locator;
use crate::outline::FollowedEvent;

/// Describes the abandoned ones among the events that were read.
pub(super) fn describe(read: impl Iterator<Item = FollowedEvent> + Clone) -> Vec<Span> {
    let (places, digests) = digests(read, |event| !event.live);
    span::describe_ranges(&places, &digests)
}

/// Whether each of the events that were read is among those that `spans` describe. It may stop short of the last.
pub(super) fn find(spans: &[Span], read: impl Iterator<Item = FollowedEvent> + Clone) -> Vec<bool> {
    if spans.is_empty() {
        return Vec::new();
    }
    let (places, of_abandoned) = digests(read.clone(), |event| !event.live);
    let found = span::find(spans, &of_abandoned);
    let still_abandoned: Vec<usize> =
        places.into_iter().zip(found).filter(|(_, found)| *found).map(|(at, _)| at).collect();
    // Live events are searched only if some are missing, since a checksum is short and they are many.
    let mut was_abandoned = if still_abandoned.len() == span::total_length(spans) {
        vec![false; still_abandoned.last().map_or(0, |last| last + 1)]
    } else {
        span::find(spans, &digests(read, |_| true).1)
    };
    for at in still_abandoned {
        was_abandoned[at] = true;
    }
    was_abandoned
}

/// The place and the digest of each event that is `wanted`.
///
/// Equal records share a locator, and only one of them may be abandoned. So each is counted.
fn digests(
    events: impl Iterator<Item = FollowedEvent> + Clone,
    wanted: impl Fn(&FollowedEvent) -> bool,
) -> (Vec<usize>, Vec<u32>) {
    let mut counts = HashMap::<Locator, u32>::default();
    counts.extend(events.clone().filter(&wanted).map(|event| (event.first_locator, 0)));
    let (mut places, mut digests) = (Vec::new(), Vec::new());
    events.enumerate().for_each(|(place, event)| {
        let Some(count) = counts.get_mut(&event.first_locator) else { return };
        *count += 1;
        if wanted(&event) {
            places.push(place);
            digests.push(event.first_locator.digest().wrapping_mul(*count));
        }
    });
    (places, digests)
}
