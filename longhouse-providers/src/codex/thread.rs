//! Puts a thread together from its files, and decides what is live.
//!
//! A revert or a fork starts a new file whose header names a base: the start of an earlier file,
//! which may have a base of its own. The live thread is the chain behind the newest file.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Entry, Event, EventKind, Evidence, KeptError, NativeId, Part, Role};

use super::decode::{Link, Mark, Rollouts};
use super::header::Base;
use super::rollout_file::rollout_id;
use super::source::HISTORY;

type Files<'a> = Evidence<'a, Rollouts>;

pub(super) fn arrange(evidence: &Files<'_>) -> Result<Vec<Event>, KeptError> {
    let own = rollouts(evidence, evidence.session())?;
    let Some(newest) = own.last() else { return remembered_prompts(evidence) };
    let (own_chain, inherited): (Vec<_>, Vec<_>) =
        chain(evidence, newest)?.into_iter().partition(|file| file.part.session == *evidence.session());

    let mut entries = Vec::new();
    for file in inherited.into_iter().rev() {
        entries.extend(file.entries.into_iter().take(file.live_entries).map(|mut entry| {
            entry.events.retain(|event| event.live);
            entry.events.iter_mut().for_each(|event| event.from_parent = true);
            entry
        }));
    }
    let mut own_chain: HashMap<_, _> = own_chain.into_iter().map(|file| (file.part.name.clone(), file)).collect();
    for part in &own {
        let mut file = own_chain.remove(&part.name).map_or_else(|| File::load(evidence, part.clone(), 0), Ok)?;
        file.entries[file.live_entries..].iter_mut().for_each(|entry| entry.set_live(false));
        entries.extend(file.entries);
    }
    roll_back(&mut entries);
    Ok(entries.into_iter().flat_map(|entry| entry.events).collect())
}

/// A session's rollouts, oldest first.
fn rollouts(evidence: &Files<'_>, session: &NativeId) -> Result<Vec<Part>, KeptError> {
    Ok(evidence.parts(session)?.into_iter().filter(|part| part.role == Role::Transcript).collect())
}

fn remembered_prompts(evidence: &Files<'_>) -> Result<Vec<Event>, KeptError> {
    let history = evidence.parts(evidence.session())?.into_iter().find(|part| part.name == HISTORY);
    let entries = history.map(|part| evidence.entries(&part)).transpose()?;
    Ok(entries.into_iter().flatten().flat_map(|entry| entry.events).collect())
}

struct File {
    part: Part,
    entries: Vec<Entry<Link>>,
    /// How many entries come before the cut that a later file made.
    live_entries: usize,
    base: Option<Base>,
    forked_from: Option<NativeId>,
}

impl File {
    /// Decodes a file that is live up to the ordinal `end`.
    fn load(evidence: &Files<'_>, part: Part, end: u64) -> Result<Self, KeptError> {
        let mut entries = evidence.entries(&part)?;
        settle_prompts(&mut entries);
        settle_summaries(&mut entries);
        settle_slow_commands(&mut entries);
        let header = entries.iter().rev().find_map(|entry| match mark(entry) {
            Mark::Header { base, forked_from } => Some((base.clone(), forked_from.clone())),
            _ => None,
        });
        let (base, forked_from) = header.unwrap_or_default();
        let is_cut = |entry: &Entry<Link>| {
            end == 0 || (!entry.superseded && entry.link.as_ref().is_some_and(|link| link.ordinal >= Some(end)))
        };
        let live_entries = entries.iter().position(is_cut).unwrap_or(entries.len());
        Ok(Self { part, entries, live_entries, base, forked_from })
    }
}

fn mark(entry: &Entry<Link>) -> &Mark {
    entry.link.as_ref().map_or(&Mark::None, |link| &link.mark)
}

/// The newest file, then its base, and so on.
fn chain(evidence: &Files<'_>, newest: &Part) -> Result<Vec<File>, KeptError> {
    let mut chain = Vec::new();
    let mut seen = HashSet::new();
    let mut end = u64::MAX;
    let mut next = Some(newest.clone());
    while let Some(part) = next.take() {
        seen.insert((part.session.clone(), part.name.clone()));
        let mut file = File::load(evidence, part, end)?;
        if let Some(base) = &file.base {
            end = end.min(base.end);
            next = find(evidence, &base.rollout, &file)?
                .filter(|part| !seen.contains(&(part.session.clone(), part.name.clone())));
            if next.is_none()
                && let Some(first) = file.entries.first_mut()
            {
                first.mark_break(format!("earlier turns are in rollout {}, which is not in the archive", base.rollout));
                // The break is shown even where a later file cuts all of this one off.
                file.live_entries = file.live_entries.max(1);
            }
        }
        chain.push(file);
    }
    Ok(chain)
}

/// Finds a rollout by its id. A thread's first file has the thread's id. A revert's has one of its
/// own, and belongs to the same thread as `from` or to one of its ancestors.
fn find(evidence: &Files<'_>, rollout: &str, from: &File) -> Result<Option<Part>, KeptError> {
    let is_it = |part: &&Part| rollout_id(&part.path) == Some(rollout);
    let namesakes = rollouts(evidence, &NativeId::new(rollout))?;
    let renamed = namesakes.first().filter(|first| !first.path.file_name().is_some_and(|name| name.contains('_')));
    if let Some(part) = namesakes.iter().find(is_it).or(renamed) {
        return Ok(Some(part.clone()));
    }
    let mut searched = HashSet::new();
    let mut next = Some(from.part.session.clone());
    while let Some(session) = next.take().filter(|session| searched.insert(session.clone())) {
        let parts = rollouts(evidence, &session)?;
        if let Some(part) = parts.iter().find(is_it) {
            return Ok(Some(part.clone()));
        }
        next = match parts.into_iter().next() {
            Some(first) if first == from.part => from.forked_from.clone(),
            Some(first) => File::load(evidence, first, 0)?.forked_from,
            None => None,
        };
    }
    Ok(None)
}

/// Corrects what was guessed from a message's first words, by the UI's copies of what was typed.
fn settle_prompts(entries: &mut [Entry<Link>]) {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let twins = entries.iter().filter_map(|entry| if let Mark::Typed(text) = mark(entry) { Some(text) } else { None });
    let typed: HashSet<String> = twins.map(|text| squeezed(text)).collect();
    // The twin of the last line may be still to come.
    let Some((_, entries)) = entries.split_last_mut().filter(|_| !typed.is_empty()) else { return };
    for entry in entries.iter_mut().filter(|entry| matches!(mark(entry), Mark::Unvouched)) {
        for event in &mut entry.events {
            match event.kind {
                EventKind::Context if typed.contains(&squeezed(&event.text)) => event.kind = EventKind::Prompt,
                EventKind::Prompt if event.text.starts_with('<') && !typed.contains(&squeezed(&event.text)) => {
                    event.kind = EventKind::Context;
                }
                _ => {}
            }
        }
    }
}

/// A compaction's summary is also written as an assistant message, just before it. That is no reply.
fn settle_summaries(entries: &mut [Entry<Link>]) {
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
fn settle_slow_commands(entries: &mut [Entry<Link>]) {
    let mut exit_codes = HashMap::new();
    for entry in entries.iter_mut().rev().filter(|entry| !entry.superseded) {
        match mark(entry) {
            Mark::EndPolled { call_id, exit_code } => _ = exit_codes.insert(call_id.clone(), *exit_code),
            Mark::EndReported(call_id) if exit_codes.contains_key(call_id) => entry.events.clear(),
            _ => {}
        }
        for call in entry.events.iter_mut().filter(|event| event.kind == EventKind::ToolCall) {
            call.exit_code = call.call_id.as_ref().and_then(|id| exit_codes.remove(id));
        }
    }
}

/// Whether a rollback counts this line. It does not count words that were spoken, or added to an answer.
fn begins_turn(entry: &Entry<Link>) -> bool {
    match mark(entry) {
        Mark::Input => true,
        Mark::Unvouched => entry.events.iter().any(|event| event.kind == EventKind::Prompt),
        _ => false,
    }
}

/// A legacy rollback retires the last prompts that are still live, and all that followed them.
fn roll_back(entries: &mut [Entry<Link>]) {
    let mut live: Vec<usize> = Vec::new();
    let mut prompts: Vec<usize> = Vec::new();
    for index in 0..entries.len() {
        let entry = &entries[index];
        if !entry.events.iter().any(|event| event.live) {
            continue;
        }
        if let Mark::RolledBack { turns } = *mark(entry) {
            let first = prompts.drain(prompts.len().saturating_sub(turns)..).next();
            live.drain(first.unwrap_or(live.len())..).for_each(|retired| entries[retired].set_live(false));
        } else if begins_turn(entry) {
            prompts.push(live.len());
        }
        live.push(index);
    }
}
