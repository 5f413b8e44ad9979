//! What a session's subagents and their parent mean for each other's timelines.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Event, EventKind, Evidence, KeptError, NativeId, Part};

use super::layout::{self, Kind};
use super::link::{Entry, Link, node};
use super::{Claude, arrange};

/// Subagents that name each other as parents would otherwise be followed for ever.
const MAX_NESTING: usize = 16;

/// Drops the calls that progress records relay from a subagent whose own transcript is kept, and any repeats.
pub(super) fn drop_relayed(evidence: &Evidence<'_, Claude>, entries: &mut [Entry]) -> Result<(), KeptError> {
    let root = layout::root_of(evidence.session()).unwrap_or(evidence.session().as_str());
    let mut is_kept = HashMap::<String, bool>::new();
    let mut seen = HashSet::new();
    for entry in entries.iter_mut().filter(|entry| entry.events.iter().any(|event| event.nested)) {
        let Some(agent) = node(entry).filter(|node| node.uuid.is_some()).and_then(|node| node.agent.clone()) else {
            continue;
        };
        if !is_kept.contains_key(&agent) {
            let parts = evidence.parts(&layout::agent_id(root, &agent))?;
            is_kept.insert(agent.clone(), parts.iter().any(|part| Kind::of(part) == Kind::Transcript));
        }
        if is_kept[&agent] {
            entry.events.clear();
        } else {
            entry
                .events
                .retain(|event| seen.insert((agent.clone(), event.kind, event.call_id.clone(), event.text.clone())));
        }
    }
    Ok(())
}

/// Whether the session is a subagent that an abandoned turn started, or lies below one.
pub(super) fn is_abandoned(evidence: &Evidence<'_, Claude>, task: Option<&str>) -> Result<bool, KeptError> {
    let mut session = evidence.session().clone();
    let mut task = task.map(str::to_owned);
    for _ in 0..MAX_NESTING {
        let Some((root, agent)) = layout::split_agent_id(&session) else { break };
        let parts = evidence.parts(&session)?;
        let (call, parent_agent) = origin(evidence, &parts)?;
        // Decoding a large root costs far more than the subagent does, and most subagents were not abandoned.
        let may_have_started_it = |other: &Event| match &call {
            Some(_) => other.call_id == call,
            None => !matches!(other.tool.as_deref(), Some("Bash" | "Edit" | "Glob" | "Grep" | "Read" | "Write")),
        };
        if parent_agent.is_none()
            && let Some(abandoned) = evidence.abandoned_calls(&NativeId::new(root))?
            && !abandoned.iter().any(may_have_started_it)
        {
            break;
        }
        let parent = match parent_agent {
            Some(agent) => layout::agent_id(root, &agent),
            None => NativeId::new(root),
        };
        let names: Vec<&str> = parts.iter().filter_map(layout::workflow_run).chain([agent]).collect();

        let entries = arrange::thread(evidence, &parent)?;
        let events = || entries.iter().flat_map(|entry| &entry.events);
        let reports = entries.iter().filter(|entry| {
            node(entry).and_then(|node| node.agent.as_deref()).is_some_and(|agent| names.contains(&agent))
        });
        let its_call = events().filter(|event| call.is_some() && event.call_id == call);
        let mut mentions: Vec<_> = reports.flat_map(|entry| &entry.events).chain(its_call).collect();
        // Old versions record no link for a subagent that was interrupted.
        if mentions.is_empty()
            && let Some(task) = &task
        {
            let calls = events().filter(|event| matches!(event.tool.as_deref(), Some("Task" | "Agent")));
            mentions.extend(
                calls.filter(|call| call.input.as_ref().is_some_and(|input| input.value()["prompt"] == **task)),
            );
        }
        if !mentions.is_empty() && mentions.iter().all(|event| !event.live) {
            return Ok(true);
        }
        task = events().find(|event| event.kind == EventKind::Prompt).map(|prompt| prompt.text.clone());
        session = parent;
    }
    Ok(false)
}

/// The call that started a subagent and the subagent that made it, as far as its `.meta.json` says.
fn origin(evidence: &Evidence<'_, Claude>, parts: &[Part]) -> Result<(Option<String>, Option<String>), KeptError> {
    let Some(meta) = parts.iter().find(|part| Kind::of(part) == Kind::AgentMeta) else { return Ok((None, None)) };
    Ok(match evidence.entries(meta)?.pop().and_then(|entry| entry.link) {
        Some(Link::Origin { call, parent_agent }) => (call, parent_agent),
        _ => (None, None),
    })
}
