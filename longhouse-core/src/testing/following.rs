//! The conformance rule for following a session while its parts grow.

use std::collections::BTreeMap;

use super::decoding::lines;
use super::{Checked, ensure};
use crate::{Cursor, Event, Framing, Locator, MemoryStore, NativeId, Part, Provider, RecordSink, Role};

/// The number of pieces in which a part arrives.
const STEPS: usize = 12;
const PAGE: usize = 3;

/// When the parts that are not transcripts arrive.
#[derive(Clone, Copy, Debug)]
enum Sidecars {
    Before,
    Alongside,
    After,
}

pub(super) fn check(provider: &Provider, whole: &MemoryStore) -> Checked {
    for sidecars in [Sidecars::Before, Sidecars::Alongside, Sidecars::After] {
        let mut readers = BTreeMap::<&NativeId, Reader>::new();
        for (part, _) in whole.held() {
            readers.entry(&part.session).or_default();
        }
        for step in 1..=STEPS + 1 {
            let store = grown_to(whole, step, sidecars)?;
            for (session, reader) in &mut readers {
                let timeline = provider.timeline(session, &store).map_err(|error| error.to_string())?;
                reader.read_on(&timeline)?;
                if step > STEPS {
                    reader.has_each_once(&timeline).map_err(|fault| format!("{fault}, in {session} ({sidecars:?})"))?;
                }
            }
        }
    }
    Ok(())
}

/// What has arrived after `step` steps. After one more than [`STEPS`], that is everything.
fn grown_to(whole: &MemoryStore, step: usize, sidecars: Sidecars) -> Result<MemoryStore, String> {
    let mut store = MemoryStore::default();
    for (part, bytes) in whole.held() {
        let pieces = match sidecars {
            _ if part.role == Role::Transcript => step,
            Sidecars::Before => STEPS,
            Sidecars::After if step <= STEPS => 0,
            Sidecars::Alongside | Sidecars::After => step,
        };
        let arrived = first_pieces(part, bytes, pieces.min(STEPS));
        if !arrived.is_empty() {
            store.file(part, &mut arrived.as_slice()).map_err(|error| error.to_string())?;
        }
    }
    Ok(store)
}

fn first_pieces(part: &Part, bytes: &[u8], pieces: usize) -> Vec<u8> {
    let records = if part.framing == Framing::Whole { vec![bytes] } else { lines(bytes) };
    records[..(records.len() * pieces).div_ceil(STEPS)].concat()
}

/// Keeps its cursor as text, as a client does.
#[derive(Default)]
struct Reader {
    cursor: String,
    /// How many live events it holds under each locator.
    held: BTreeMap<Locator, usize>,
}

impl Reader {
    /// Takes pages until nothing is unread.
    fn read_on(&mut self, timeline: &[Event]) -> Checked {
        for _ in 0..=timeline.len() {
            let cursor: Cursor = self.cursor.parse().map_err(|error| format!("{}: {error}", self.cursor))?;
            let unread = cursor.unread(timeline);
            let (page, rest) = unread.split_at(unread.len().min(PAGE));
            for event in cursor.taken_back(timeline) {
                self.held.entry(event.locator).and_modify(|count| *count = count.saturating_sub(1));
            }
            for event in page.iter().map(|&position| &timeline[position]).filter(|event| event.live) {
                *self.held.entry(event.first_locator()).or_default() += 1;
            }
            self.cursor = Cursor::after(timeline, rest).to_string();
            if rest.is_empty() {
                return Ok(());
            }
        }
        Err("paging through a cursor must end".into())
    }

    fn has_each_once(&self, timeline: &[Event]) -> Checked {
        for event in timeline {
            // Equal records can share a locator.
            let locator = event.first_locator();
            let expected = timeline.iter().filter(|other| other.live && other.first_locator() == locator).count();
            let found = self.held.get(&locator).copied().unwrap_or(0);
            ensure(found == expected, || {
                let what = format!("{:?} {:.80} at {}", event.kind, event.text, event.locator);
                format!(
                    "a cursor must leave each live event once and no other, but left {what} {found} time(s) for {expected}"
                )
            })?;
        }
        Ok(())
    }
}
