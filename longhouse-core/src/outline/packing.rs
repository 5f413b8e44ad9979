//! An outline as bytes, some five for an event. Every read of a large session unpacks all of them.
//!
//! All is in varints: the number of stubs, each stub, and then each rewritten event. A stub is a head of flags and its
//! kind, how far back its call is, and its locator: whole, or as the distance from the one before.

use unsigned_varint::{decode, encode};

use super::{EventStub, FollowedEvent, Outline};
use crate::{EventKind, Locator};

const LIVE: u64 = 1;
const NESTED: u64 = 1 << 1;
const FROM_PARENT: u64 = 1 << 2;
const WHOLE_LOCATOR: u64 = 1 << 3;
const KIND_SHIFT: u32 = 4;

/// In the order of their declaration.
const KINDS: [EventKind; 11] = {
    use EventKind::*;
    [Prompt, Reply, Reasoning, ToolCall, ToolResult, Command, Context, Compaction, FileChange, Notice, Gap]
};

impl Outline {
    /// Its bytes. Their form may change with any release.
    pub fn pack(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut put = |numbers: &[u64]| {
            numbers.iter().for_each(|number| bytes.extend(encode::u64(*number, &mut encode::u64_buffer())));
        };
        put(&[self.stubs.len() as u64]);
        let mut previous = None::<Locator>;
        for &EventStub { kind, live, nested, from_parent, locator, call_distance } in &self.stubs {
            let distance = previous.replace(locator).and_then(|previous| {
                locator
                    .offset()
                    .checked_sub(previous.offset())
                    .filter(|_| locator == previous.at(locator.offset()).nth(0))
            });
            let flags =
                [(live, LIVE), (nested, NESTED), (from_parent, FROM_PARENT), (distance.is_none(), WHOLE_LOCATOR)];
            let flags: u64 = flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).sum();
            put(&[(kind as u64) << KIND_SHIFT | flags, call_distance.into()]);
            match distance {
                Some(distance) => put(&[distance]),
                None => put(&locator.to_numbers()),
            }
        }
        for &FollowedEvent { position, replaced, first_locator, live } in &self.rewritten {
            put(&[position as u64, replaced.map_or(0, |index| index as u64 + 1), live.into()]);
            put(&first_locator.to_numbers());
        }
        bytes
    }

    /// Reads what [`pack`](Self::pack) wrote.
    pub fn unpack(mut bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes;
        let count = usize::try_from(number(bytes)?).ok().filter(|count| *count <= bytes.len())?;
        // The room to spare saves copying them all when a few are added.
        let mut stubs: Vec<EventStub> = Vec::with_capacity(count + count / 16);
        for _ in 0..count {
            let head = number(bytes)?;
            let call_distance = u32::try_from(number(bytes)?).ok()?;
            let locator = if head & WHOLE_LOCATOR == 0 {
                let previous = stubs.last()?.locator;
                previous.at(previous.offset().checked_add(number(bytes)?)?).nth(0)
            } else {
                locator(bytes)?
            };
            stubs.push(EventStub {
                kind: *KINDS.get((head >> KIND_SHIFT) as usize)?,
                live: head & LIVE != 0,
                nested: head & NESTED != 0,
                from_parent: head & FROM_PARENT != 0,
                locator,
                call_distance,
            });
        }
        let mut rewritten = Vec::new();
        while !bytes.is_empty() {
            rewritten.push(FollowedEvent {
                position: usize::try_from(number(bytes)?).ok().filter(|position| *position < count)?,
                replaced: usize::try_from(number(bytes)?).ok()?.checked_sub(1),
                live: number(bytes)? != 0,
                first_locator: locator(bytes)?,
            });
        }
        Some(Self { stubs, rewritten })
    }
}

#[inline]
fn number(bytes: &mut &[u8]) -> Option<u64> {
    let (number, rest) = decode::u64(bytes).ok()?;
    *bytes = rest;
    Some(number)
}

fn locator(bytes: &mut &[u8]) -> Option<Locator> {
    Locator::from_numbers([number(bytes)?, number(bytes)?, number(bytes)?, number(bytes)?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Event, NativeId, Part};

    #[test]
    fn an_outline_survives_packing_and_a_torn_one_is_refused() {
        let start = |generation| Locator::start_of(&Part::transcript(NativeId::new("s"), "s"), generation);
        let event = |(number, kind): (u32, EventKind)| {
            let locator = start(number / 8).at(u64::from(number * 300 % 1000)).nth(number % 3 / 2);
            let mut event = Event::new(kind, String::new(), None, locator);
            (event.live, event.nested, event.from_parent) = (number % 2 == 0, number % 3 == 0, number % 5 == 0);
            event
        };
        let mut events: Vec<Event> = (0..).zip(KINDS).map(event).collect();
        events[4].call = Some(events[3].locator);
        events[10].relocate(start(7));
        events[10].replaces(event((20, EventKind::Reply)));
        let outline = Outline::of(&events);
        let bytes = outline.pack();
        assert_eq!(Outline::unpack(&bytes), Some(outline));
        assert_eq!(Outline::unpack(&bytes[..bytes.len() - 1]), None);
    }
}
