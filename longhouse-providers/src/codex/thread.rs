//! Puts a thread together from its files, and decides what is live.
//!
//! A revert or a fork starts a new file whose header names a base: the start of an earlier file,
//! which may have a base of its own. The live thread is the chain behind the newest file.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Entry, Event, EventKind, Evidence, KeptError, NativeId, Part, Role};

use super::corrections;
use super::decode::{Link, Mark, Rollouts, mark};
use super::header::Base;
use super::rollout_file::rollout_id;
use super::source::HISTORY;

pub(super) fn arrange(evidence: &Evidence<'_, Rollouts>) -> Result<Vec<Event>, KeptError> {
    let own = rollouts(evidence, evidence.session())?;
    let Some(newest) = own.last() else { return prompts_from_history(evidence) };
    let (own_chain, inherited): (Vec<_>, Vec<_>) =
        chain(evidence, newest)?.into_iter().partition(|file| file.part.session == *evidence.session());

    let mut entries = Vec::new();
    for file in inherited.into_iter().rev() {
        entries.extend(file.entries.into_iter().take(file.live_entries).map(|mut entry| {
            entry.events.retain(|event| event.live);
            for event in entry.events.iter_mut() {
                event.from_parent = true;
            }
            entry
        }));
    }
    let mut own_chain: HashMap<_, _> = own_chain.into_iter().map(|file| (file.part.name.clone(), file)).collect();
    for part in &own {
        let mut file = match own_chain.remove(&part.name) {
            Some(file) => file,
            // A file outside the chain was reverted whole.
            None => DecodedRollout::load(evidence, part.clone(), 0)?,
        };
        file.entries[file.live_entries..].iter_mut().for_each(|entry| entry.set_live(false));
        entries.extend(file.entries);
    }
    roll_back(&mut entries);
    Ok(entries.into_iter().flat_map(|entry| entry.events).collect())
}

/// A session's rollouts, oldest first.
fn rollouts(evidence: &Evidence<'_, Rollouts>, session: &NativeId) -> Result<Vec<Part>, KeptError> {
    Ok(evidence.parts(session)?.into_iter().filter(|part| part.role == Role::Transcript).collect())
}

fn prompts_from_history(evidence: &Evidence<'_, Rollouts>) -> Result<Vec<Event>, KeptError> {
    let history = evidence.parts(evidence.session())?.into_iter().find(|part| part.name == HISTORY);
    let Some(history) = history else { return Ok(Vec::new()) };
    Ok(evidence.entries(&history)?.into_iter().flat_map(|entry| entry.events).collect())
}

struct DecodedRollout {
    part: Part,
    entries: Vec<Entry<Link>>,
    /// How many entries come before the cut that a later file made.
    live_entries: usize,
    base: Option<Base>,
    forked_from: Option<NativeId>,
}

impl DecodedRollout {
    /// Decodes a file that is live up to the ordinal `end`.
    fn load(evidence: &Evidence<'_, Rollouts>, part: Part, end: u64) -> Result<Self, KeptError> {
        let mut entries = evidence.entries(&part)?;
        corrections::apply(&mut entries);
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

/// The newest file, then its base, and so on.
fn chain(evidence: &Evidence<'_, Rollouts>, newest: &Part) -> Result<Vec<DecodedRollout>, KeptError> {
    let mut chain = Vec::new();
    let mut seen = HashSet::new();
    let mut end = u64::MAX;
    let mut next = Some(newest.clone());
    while let Some(part) = next.take() {
        seen.insert((part.session.clone(), part.name.clone()));
        let mut file = DecodedRollout::load(evidence, part, end)?;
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
fn find(evidence: &Evidence<'_, Rollouts>, rollout: &str, from: &DecodedRollout) -> Result<Option<Part>, KeptError> {
    let has_id = |part: &&Part| rollout_id(&part.path) == Some(rollout);
    let of_thread = rollouts(evidence, &NativeId::new(rollout))?;
    let renamed = of_thread.first().filter(|first| !first.path.file_name().is_some_and(|name| name.contains('_')));
    if let Some(part) = of_thread.iter().find(has_id).or(renamed) {
        return Ok(Some(part.clone()));
    }
    let mut searched = HashSet::new();
    let mut next = Some(from.part.session.clone());
    while let Some(session) = next.take().filter(|session| searched.insert(session.clone())) {
        let parts = rollouts(evidence, &session)?;
        if let Some(part) = parts.iter().find(has_id) {
            return Ok(Some(part.clone()));
        }
        next = match parts.into_iter().next() {
            Some(first) if first == from.part => from.forked_from.clone(),
            Some(first) => DecodedRollout::load(evidence, first, 0)?.forked_from,
            None => None,
        };
    }
    Ok(None)
}

/// Whether a rollback counts this line. It does not count words that were spoken, or added to an answer.
fn begins_turn(entry: &Entry<Link>) -> bool {
    match mark(entry) {
        Mark::Input => true,
        Mark::UnknownAuthor => entry.events.iter().any(|event| event.kind == EventKind::Prompt),
        _ => false,
    }
}

/// A legacy rollback abandons the last prompts that are still live, and all that followed them.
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
            if let Some(first) = first {
                for undone in live.drain(first..) {
                    entries[undone].set_live(false);
                }
            }
        } else if begins_turn(entry) {
            prompts.push(live.len());
        }
        live.push(index);
    }
}
