//! Whether lines that were appended to a rollout can be arranged with only its end in view.

use std::collections::HashSet;

use longhouse_core::{Entry, Event, EventKind};

use super::decode::{Link, Mark, mark};

pub(super) fn appends_locally(old: &[Entry<Link>], new: &[Entry<Link>]) -> bool {
    let window = || old.iter().chain(new);
    let calls = window().flat_map(|entry| &entry.events).filter(|event| event.kind == EventKind::ToolCall);
    let calls: HashSet<&str> = calls.filter_map(|call| call.call_id.as_deref()).collect();
    let has_typed_text = window().any(|entry| matches!(mark(entry), Mark::Typed(_)));
    let may_be_injected = |event: &Event| event.kind == EventKind::Prompt && event.text.starts_with('<');
    // The last line is corrected only once another follows it.
    let mut unsettled = old.last().filter(|last| matches!(mark(last), Mark::UnknownAuthor)).into_iter().chain(new);
    unsettled.all(|entry| match mark(entry) {
        Mark::Header { .. } | Mark::RolledBack { .. } => false,
        Mark::EndReported(call_id) | Mark::EndPolled { call_id, .. } => calls.contains(call_id.as_str()),
        Mark::UnknownAuthor => has_typed_text || !entry.events.iter().any(may_be_injected),
        Mark::None | Mark::TurnStarted | Mark::Input | Mark::Typed(_) => true,
    })
}
