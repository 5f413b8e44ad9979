//! A session's events in brief: its outline, or those that hold a text.

use std::collections::HashSet;

use longhouse_agent::{cut, harmless};
use longhouse_core::{Event, EventKind};

use super::Local;
use super::timeline::is_listed;
use crate::{FindEvents, FoundEvent, Perform, Result};

const EXCERPT_BYTES: usize = 200;

impl Perform<FindEvents> for Local {
    fn perform(&self, request: FindEvents) -> Result<Vec<FoundEvent>> {
        let (_, events) = self.timeline(&request.id)?;
        let wanted = lower_case(&request.text);
        let listed = events.iter().filter(|event| is_listed(event, request.branches, &request.kinds));
        let mut found: Vec<_> =
            listed.enumerate().filter_map(|(position, event)| Some((event, find(&wanted, event, position)?))).collect();

        if !wanted.is_empty() {
            let changes = found.iter().filter(|(event, _)| event.kind == EventKind::FileChange);
            let editing_calls: HashSet<_> = changes.filter_map(|(change, _)| change.call).collect();
            found.retain(|(event, _)| {
                let repeats_diff = event.kind != EventKind::FileChange && event.command.is_none();
                !(repeats_diff && editing_calls.contains(&event.call.unwrap_or(event.locator)))
            });
        }
        Ok(found.into_iter().map(|(_, found)| found).collect())
    }
}

/// `wanted` is in lower case. Every event holds the empty text.
fn find(wanted: &str, event: &Event, position: usize) -> Option<FoundEvent> {
    let text = harmless(&event.text);
    let (matches, lines_before) = if wanted.is_empty() {
        (0, 0)
    } else {
        let lower = lower_case(&text);
        let first = lower.find(wanted)?;
        (lower.matches(wanted).count(), lower[..first].matches('\n').count())
    };
    let from_line = text.splitn(lines_before + 1, '\n').last().unwrap_or_default();
    let Event { locator, kind, at, live, nested, .. } = *event;
    let excerpt = cut(from_line.trim(), EXCERPT_BYTES).into_owned();
    Some(FoundEvent { position, locator, kind, at, live, nested, matches, excerpt })
}

/// Greek has two small sigmas, and which one a capital becomes depends on where the word ends.
fn lower_case(text: &str) -> String {
    text.to_lowercase().replace('ς', "σ")
}
