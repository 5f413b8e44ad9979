//! A session's events in brief: its outline, or those that hold a text.

use std::collections::HashSet;

use longhouse_agent::{cut, harmless};
use longhouse_core::{Event, EventKind, Locator};

use super::Local;
use super::timeline::is_listed;
use crate::{FindEvents, FoundEvent, Perform, Result};

const EXCERPT_BYTES: usize = 200;

impl Perform<FindEvents> for Local {
    fn perform(&self, request: FindEvents) -> Result<Vec<FoundEvent>> {
        let wanted = lower_case(&request.text);
        let mut editing_calls = HashSet::new();
        // Each with its call, if all that it may do is repeat that call's diff.
        let mut found: Vec<(FoundEvent, Option<Locator>)> = Vec::new();
        self.with_timeline(&request.id, |_, timeline| {
            let listed = timeline.positions(|event| is_listed(event, request.branches, &request.kinds));
            for (position, place) in listed.enumerate() {
                let event = timeline.event(place)?;
                let Some(hit) = find(&wanted, &event, position) else { continue };
                let is_change = event.kind == EventKind::FileChange;
                editing_calls.extend(event.call.filter(|_| is_change && !wanted.is_empty()));
                found.push((hit, (!is_change && event.command.is_none()).then(|| event.call.unwrap_or(event.locator))));
            }
            Ok(())
        })?;
        found.retain(|(_, call)| !call.is_some_and(|call| editing_calls.contains(&call)));
        Ok(found.into_iter().map(|(hit, _)| hit).collect())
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
