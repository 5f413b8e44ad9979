//! Makes one thread of a conversation's sources, each of which can lack steps that another has.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::mem;

use longhouse_core::{Event, EventKind, Evidence, GapReason, KeptError};

use super::decode::Conversations;
use super::layout::Kind;
use super::step::{Step, StepKind, call_id};

type Entry = longhouse_core::Entry<Step>;

pub(super) fn arrange(evidence: &Evidence<'_, Conversations>) -> Result<Vec<Event>, KeptError> {
    let mut sources = Sources::read(evidence)?;
    let mut steps = order(merge(sources.logged, sources.rewritten, content_key), sources.stored);
    convert_to_results(&mut steps);
    end_background_commands(&mut steps);

    // An output file is named by its step's number. A rewind reuses numbers, so it goes with the live step.
    let mut events = Vec::new();
    for entry in steps {
        let live_index = index_of(&entry).filter(|_| entry.events.iter().all(|event| event.live));
        events.extend(entry.events);
        events.extend(live_index.and_then(|index| sources.outputs.remove(&index)).into_iter().flatten());
    }
    events.extend(sources.outputs.into_values().flatten().chain(sources.others));
    Ok(interleave(events, sources.commands))
}

#[derive(Default)]
struct Sources {
    /// The steps of all the logs, each once, in the order written.
    logged: Vec<Entry>,
    /// Steps that a log no longer holds.
    rewritten: Vec<Entry>,
    /// The steps of the database.
    stored: Vec<Entry>,
    outputs: BTreeMap<u64, Vec<Event>>,
    commands: Vec<Event>,
    others: Vec<Event>,
}

impl Sources {
    fn read(evidence: &Evidence<'_, Conversations>) -> Result<Self, KeptError> {
        let mut parts = evidence.parts(evidence.session())?;
        parts.sort_by_cached_key(Kind::of);
        let mut sources = Self::default();
        for part in parts {
            let entries = evidence.entries(&part)?;
            let events = match Kind::of(&part) {
                Some(Kind::FullLog | Kind::ShortLog) => {
                    let (old, current) = entries.into_iter().partition(|entry| entry.superseded);
                    sources.logged = merge(mem::take(&mut sources.logged), without_repeats(current), identity);
                    sources.rewritten = merge(mem::take(&mut sources.rewritten), without_repeats(old), identity);
                    continue;
                }
                Some(Kind::Database) => {
                    sources.stored.extend(entries.into_iter().map(with_gap));
                    continue;
                }
                Some(Kind::Output(index)) => sources.outputs.entry(index).or_default(),
                Some(Kind::History) => &mut sources.commands,
                _ => &mut sources.others,
            };
            events.extend(entries.into_iter().flat_map(|entry| entry.events));
        }
        Ok(sources)
    }
}

/// Gives a step of the database that was not decoded its gap. It is shown only where the logs lack the step.
fn with_gap(mut entry: Entry) -> Entry {
    if let Some(Step { kind: StepKind::Undecoded(step_type), .. }) = entry.link {
        let mut gap = entry.remark(EventKind::Gap, format!("unknown database step type {step_type}"));
        gap.reason = Some(GapReason::UnknownKind);
        gap.live = !entry.superseded;
        entry.events.push(gap);
    }
    entry
}

fn index_of(entry: &Entry) -> Option<u64> {
    entry.link.as_ref().map(|step| step.index)
}

/// What a step has in common with its copy in another log. A prompt or an error can share its
/// number with another step.
fn identity(entry: &Entry) -> impl Hash + Eq + use<> {
    entry
        .link
        .as_ref()
        .map(|step| (step.index, step.at, matches!(step.kind, StepKind::Input), matches!(step.kind, StepKind::Error)))
}

/// A step's identity and all that it says.
fn content_key(entry: &Entry) -> impl Hash + Eq + use<> {
    let mut hasher = blake3::Hasher::new();
    for event in &entry.events {
        hasher.update(event.text.as_bytes()).update(&[0]);
    }
    (identity(entry), hasher.finalize())
}

/// A log has been seen to repeat its first 30 lines, which must not read as a rewind.
fn without_repeats(mut log: Vec<Entry>) -> Vec<Entry> {
    let mut seen = HashSet::new();
    log.retain(|entry| entry.link.is_none() || seen.insert(content_key(entry)));
    log
}

/// Adds to `base` the entries of `other` that it lacks, keeping the order of both.
fn merge<K: Hash + Eq>(base: Vec<Entry>, other: Vec<Entry>, key: fn(&Entry) -> K) -> Vec<Entry> {
    if base.is_empty() || other.is_empty() {
        return if base.is_empty() { other } else { base };
    }
    let mut copies = HashMap::<K, VecDeque<usize>>::new();
    for (position, entry) in base.iter().enumerate() {
        copies.entry(key(entry)).or_default().push_back(position);
    }
    let mut merged = Vec::with_capacity(base.len());
    let mut base = base.into_iter().enumerate().peekable();
    let time = |entry: &Entry| entry.link.as_ref().and_then(|step| step.at);
    for entry in other {
        let copy = copies.get_mut(&key(&entry)).and_then(VecDeque::pop_front);
        let comes_first = |(position, own): &(usize, Entry)| match copy {
            Some(copy) => *position <= copy,
            None => time(own).is_some_and(|at| Some(at) < time(&entry)),
        };
        // A damaged line is too much like any other to say where the logs agree.
        while let Some((_, own)) = base.next_if(|next| entry.link.is_some() && comes_first(next)) {
            merged.push(own);
        }
        if copy.is_none() {
            merged.push(entry);
        }
    }
    merged.extend(base.map(|(_, own)| own));
    merged
}

/// Sorts steps by number, with each abandoned branch before the prompt that replaced it.
fn order(mut logged: Vec<Entry>, stored: Vec<Entry>) -> Vec<Entry> {
    let mut thread = Thread::default();
    let mut keys = Vec::with_capacity(logged.len());
    let mut index = 0;
    for position in 0..logged.len() {
        let entry = &logged[position];
        // A damaged line stays after the step before it.
        index = index_of(entry).unwrap_or(index);
        if let Some(step) = entry.link.as_ref().filter(|_| !entry.superseded) {
            let undone = thread.add(step, position);
            for position in undone.into_values().flatten() {
                logged[position].set_live(false);
            }
        }
        keys.push(thread.sort_key(index));
    }

    let numbers: BTreeSet<u64> = logged.iter().filter_map(index_of).collect();
    let unlogged = stored.into_iter().filter(|entry| thread.lacks(entry, &numbers));
    let unlogged = unlogged.map(|entry| (thread.sort_key(index_of(&entry).unwrap_or(u64::MAX)), entry));
    let mut steps: Vec<_> = keys.into_iter().zip(logged).chain(unlogged).collect();
    steps.sort_by_key(|(key, _)| *key);
    steps.into_iter().map(|(_, entry)| entry).collect()
}

#[derive(Default)]
struct Thread {
    /// The positions of the live steps, by number.
    live: BTreeMap<u64, Vec<usize>>,
    /// The number at which each rewind that still stands began, with the position of its prompt.
    rewinds: Vec<(u64, usize)>,
}

impl Thread {
    /// Returns the steps that this one undoes: a prompt that reuses a live number is a rewind.
    fn add(&mut self, step: &Step, position: usize) -> BTreeMap<u64, Vec<usize>> {
        let mut undone = BTreeMap::new();
        if matches!(step.kind, StepKind::Input) && self.live.contains_key(&step.index) {
            undone = self.live.split_off(&step.index);
            self.rewinds.truncate(self.rewinds.partition_point(|(start, _)| *start < step.index));
            self.rewinds.push((step.index, position));
        }
        self.live.entry(step.index).or_default().push(position);
        undone
    }

    fn sort_key(&self, index: u64) -> (usize, u64) {
        let earlier = &self.rewinds[..self.rewinds.partition_point(|(start, _)| *start <= index)];
        (earlier.last().map_or(0, |(_, rewind)| *rewind), index)
    }

    /// Whether a step of the database adds to the logs. They skip some steps by design, so one that
    /// cannot be decoded is a gap only beyond their ends.
    fn lacks(&self, stored: &Entry, logged: &BTreeSet<u64>) -> bool {
        let Some(index) = index_of(stored) else { return true };
        if stored.events.iter().all(|event| event.kind == EventKind::Gap) {
            logged.range(..=index).next().is_none() || logged.range(index..).next().is_none()
        } else if stored.superseded {
            !logged.contains(&index)
        } else {
            !self.live.contains_key(&index)
        }
    }
}

/// Turns an error or an unknown step into a result, where it stands in the place of one.
fn convert_to_results(steps: &mut [Entry]) {
    let mut awaited = HashSet::new();
    for Entry { link, events, .. } in steps {
        let Some(Step { index, kind, .. }) = link else { continue };
        if matches!(kind, StepKind::Input | StepKind::Response) {
            awaited = events.iter().filter_map(|call| call.call_id.clone()).collect();
        } else if matches!(kind, StepKind::Result | StepKind::Error | StepKind::Unknown { .. })
            && let Some(call) = awaited.take(&call_id(*index))
            && let Some(event) = events.first_mut()
        {
            event.kind = EventKind::ToolResult;
            event.call_id = Some(call);
            event.reason = None;
            if let StepKind::Unknown { text, failed } = kind {
                event.text = mem::take(text);
                event.is_error = *failed;
            }
        }
    }
}

/// Gives the result of a command that moved to the background the exit code that a later message reports.
fn end_background_commands(steps: &mut [Entry]) {
    let mut exit_codes = HashMap::new();
    for Entry { link, events, .. } in steps.iter_mut().rev() {
        match link {
            Some(Step { kind: StepKind::TaskEnd { index, exit_code }, .. }) => {
                exit_codes.insert(*index, *exit_code);
            }
            Some(Step { kind: StepKind::Result, index, .. }) => {
                if let (Some(code), Some(result)) = (exit_codes.remove(index), events.first_mut()) {
                    result.exited(code);
                }
            }
            _ => {}
        }
    }
}

/// Places the commands, which have no step number, by their time.
fn interleave(events: Vec<Event>, commands: Vec<Event>) -> Vec<Event> {
    let mut merged = Vec::with_capacity(events.len() + commands.len());
    let mut commands = commands.into_iter().peekable();
    for event in events {
        while let Some(command) = commands.next_if(|command| command.at < event.at) {
            merged.push(command);
        }
        merged.push(event);
    }
    merged.extend(commands);
    merged
}
