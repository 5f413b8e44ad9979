//! Marks the Console turns that were stopped. Their provider is ended by a signal, and may record nothing of it.

use super::{Kept, KeptError};
use crate::control::{JournalEntry, JournalEvent, Mode, TurnOutcome};
use crate::{Event, EventKind, Locator, NativeId, Role};

const STOPPED: &str = "The turn was stopped.";

/// Ends each such turn with a notice, unless the provider has ended it with one of its own.
pub(super) fn mark(events: &mut Vec<Event>, session: &NativeId, kept: &dyn Kept) -> Result<(), KeptError> {
    for mut notice in notices(session, kept)? {
        let is_next_turn = |event: &Event| event.kind == EventKind::Prompt && !event.nested && event.at > notice.at;
        let end = events.iter().position(is_next_turn).unwrap_or(events.len());
        let last = events[..end].iter().rfind(|event| !matches!(event.kind, EventKind::Context | EventKind::Gap));
        if last.is_none_or(|last| last.kind != EventKind::Notice) {
            notice.live = last.is_none_or(|last| last.live);
            events.insert(end, notice);
        }
    }
    Ok(())
}

/// One for each stop that the session's journal records, oldest first.
fn notices(session: &NativeId, kept: &dyn Kept) -> Result<Vec<Event>, KeptError> {
    let mut notices = Vec::new();
    let mut run_mode = None;
    let words = ["ready", "interrupted"].map(memchr::memmem::Finder::new);
    for part in kept.parts(session)?.iter().filter(|part| part.role == Role::Journal) {
        kept.read(part, &mut |run| {
            let mut offset = run.offset;
            for line in run.bytes.split_inclusive(|byte| *byte == b'\n') {
                // A journal is long, and few of its lines are worth parsing.
                let matters = words.iter().any(|word| word.find(line).is_some());
                let entry = matters.then(|| serde_json::from_slice::<JournalEntry>(line).ok()).flatten();
                match entry.map(|entry| (entry.at, entry.event)) {
                    Some((_, JournalEvent::Ready { mode })) => run_mode = Some(mode),
                    Some((at, JournalEvent::TurnEnded { outcome: TurnOutcome::Interrupted, .. }))
                        if run_mode == Some(Mode::Console) =>
                    {
                        let locator = Locator::start_of(part, run.generation).at(offset);
                        let mut notice = Event::new(EventKind::Notice, STOPPED.into(), Some(at), locator);
                        notice.searchable = false;
                        notices.push(notice);
                    }
                    _ => {}
                }
                offset += line.len() as u64;
            }
        })?;
    }
    Ok(notices)
}
