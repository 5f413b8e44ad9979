//! Finds the live thread in a session's tree, and puts each artifact beside its result.

use std::collections::BTreeMap;

use longhouse_core::{Event, EventKind, Evidence, KeptError, Role};

use super::decode::Sessions;
use super::layout;
use crate::common::tree::mark_live;

pub(super) fn arrange(evidence: &Evidence<'_, Sessions>) -> Result<Vec<Event>, KeptError> {
    let mut events = Vec::new();
    let mut artifacts = BTreeMap::new();
    for part in evidence.parts(evidence.session())? {
        let mut entries = evidence.entries(&part)?;
        if part.role == Role::Transcript {
            mark_live(&mut entries);
        }
        let own = entries.into_iter().flat_map(|entry| entry.events);
        match layout::artifact(&part.path) {
            Some((_, number)) => {
                artifacts.insert(number, own.collect());
            }
            None => events.extend(own),
        }
    }
    Ok(insert_artifacts(events, artifacts))
}

/// Puts each artifact after the first event that points to it. The rest, which subagents
/// saved in this session's folder, go last.
fn insert_artifacts(events: Vec<Event>, mut artifacts: BTreeMap<u64, Vec<Event>>) -> Vec<Event> {
    if artifacts.is_empty() {
        return events;
    }
    let mut merged = Vec::with_capacity(events.len() + artifacts.len());
    for event in events {
        let mut whole: Vec<Event> = Vec::new();
        if matches!(event.kind, EventKind::ToolResult | EventKind::Context) {
            whole.extend(artifacts_in(&event.text).filter_map(|number| artifacts.remove(&number)).flatten());
        }
        for output in &mut whole {
            output.kind = event.kind;
            output.at = event.at;
            output.tool = event.tool.clone();
            output.call_id = event.call_id.clone();
            output.live &= event.live;
        }
        merged.push(event);
        merged.append(&mut whole);
    }
    merged.extend(artifacts.into_values().flatten());
    merged
}

fn artifacts_in(text: &str) -> impl Iterator<Item = u64> {
    text.split("artifact://").skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}
