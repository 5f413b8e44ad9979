//! Corrects events whose meaning shows only in a later line of the same rollout.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Entry, Event, EventKind};

use super::decode::{Link, Mark, mark};

pub(super) fn apply(entries: &mut [Entry<Link>]) {
    correct_prompts(entries);
    correct_summaries(entries);
    correct_slow_commands(entries);
}

/// Corrects what was guessed from a message's first words, by the UI's copies of what was typed.
fn correct_prompts(entries: &mut [Entry<Link>]) {
    let without_spaces = |text: &str| text.split_whitespace().collect::<String>();
    let mut typed = HashSet::new();
    for entry in entries.iter() {
        if let Mark::Typed(text) = mark(entry) {
            typed.insert(without_spaces(text));
        }
    }
    if typed.is_empty() {
        return;
    }
    // The UI's copy of the last line may not have been written yet.
    let Some((_, entries)) = entries.split_last_mut() else { return };
    for entry in entries.iter_mut().filter(|entry| matches!(mark(entry), Mark::UnknownAuthor)) {
        for event in &mut entry.events {
            match event.kind {
                EventKind::Context if typed.contains(&without_spaces(&event.text)) => event.kind = EventKind::Prompt,
                EventKind::Prompt if event.text.starts_with('<') && !typed.contains(&without_spaces(&event.text)) => {
                    event.kind = EventKind::Context;
                }
                _ => {}
            }
        }
    }
}

/// A compaction's summary is also written as an assistant message, just before it. That is no reply.
fn correct_summaries(entries: &mut [Entry<Link>]) {
    let mut previous: Option<&mut Event> = None;
    for entry in entries {
        if matches!(mark(entry), Mark::TurnStarted) {
            previous = None;
        }
        for event in &mut entry.events {
            if let Some(reply) = previous.filter(|previous| previous.kind == EventKind::Reply)
                && event.kind == EventKind::Compaction
                && event.text.trim_end().ends_with(reply.text.trim())
            {
                reply.kind = EventKind::Context;
            }
            previous = Some(event);
        }
    }
}

/// Gives a command that outlived its call the exit code that a later call saw. The UI's report of
/// that end is then a repeat: it is shown only for a command that the model never looked at again.
fn correct_slow_commands(entries: &mut [Entry<Link>]) {
    let mut exit_codes = HashMap::new();
    let mut polls = HashMap::new();
    for entry in entries.iter_mut().rev().filter(|entry| !entry.superseded) {
        let mut polled = None;
        match mark(entry) {
            Mark::EndPolled { call_id, exit_code } => {
                exit_codes.insert(call_id.clone(), *exit_code);
                polled = Some(call_id.clone());
            }
            Mark::EndReported(call_id) if exit_codes.contains_key(call_id) => {
                let poll: Option<&mut Event> = polls.remove(call_id);
                let repeats = std::mem::take(&mut entry.events);
                if let Some(poll) = poll {
                    repeats.into_iter().for_each(|repeat| poll.replaces(repeat));
                }
            }
            _ => {}
        }
        for call in entry.events.iter_mut().filter(|event| event.kind == EventKind::ToolCall) {
            call.exit_code = call.call_id.as_ref().and_then(|id| exit_codes.remove(id));
        }
        polls.extend(polled.zip(entry.events.first_mut()));
    }
}
