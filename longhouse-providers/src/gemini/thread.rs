//! Replays a session's changes to find its thread.
//!
//! The log tracks the history that the model is sent, which is not quite the conversation. To compact that history
//! or to mask old output, the CLI writes what it keeps again under new ids, and removes all the originals. The
//! conversation keeps the originals instead. Only what is taken off the history's end was undone.

use std::collections::{HashMap, HashSet};

use longhouse_core::{Event, EventKind, Evidence, Framing, KeptError};

use super::decode::Chats;

/// What a record does to the history.
pub(super) enum Change {
    /// Adds a message, or a new version of one.
    Write(Written),
    /// Makes these messages the whole history.
    Replace(Vec<Written>),
    /// Removes the messages with these ids.
    Remove(Vec<String>),
    /// Removes the message with this id, and all that follow it.
    Rewind(String),
    /// Begins another history, and undoes nothing.
    Restart,
}

/// One version of a message.
pub(super) struct Written {
    pub(super) id: String,
    /// How many of the record's events are its own.
    pub(super) events: usize,
    /// A copy has the digest of its original.
    pub(super) digest: blake3::Hash,
    pub(super) may_be_copy: bool,
    /// Whether the message before it is a compaction's summary. One that the model gave no tags looks like a prompt.
    pub(super) follows_summary: bool,
}

struct Message {
    events: Vec<Event>,
    digest: blake3::Hash,
    may_be_copy: bool,
    is_in_history: bool,
}

#[derive(Default)]
struct Thread {
    /// Every message, in the order of their first versions. The other fields hold positions in it.
    messages: Vec<Message>,
    /// A copy's id leads to its original.
    by_id: HashMap<String, usize>,
    /// What the CLI would load from the present file.
    history: Vec<usize>,
}

pub(super) fn arrange(evidence: &Evidence<'_, Chats>) -> Result<Vec<Event>, KeptError> {
    let mut thread = Thread::default();
    for part in evidence.parts(evidence.session())? {
        thread.take_history();
        for mut entry in evidence.entries(&part)? {
            // A file of the older form is written anew at each change, so its generations are its log.
            if part.framing == Framing::Whole && entry.link.is_some() {
                entry.set_live(true);
                entry.superseded = false;
            }
            match entry.link.filter(|_| !entry.superseded) {
                Some(Change::Write(written)) => thread.write(written, entry.events),
                Some(Change::Replace(messages)) => thread.replace(messages, entry.events),
                Some(Change::Remove(ids)) => {
                    let removed = ids.iter().filter_map(|id| thread.by_id.get(id).copied()).collect();
                    thread.remove(&removed);
                }
                Some(Change::Rewind(id)) => thread.rewind(&id),
                Some(Change::Restart) => drop(thread.take_history()),
                None => thread.add_aside(entry.events),
            }
        }
    }
    Ok(without_repeated_results(thread.messages.into_iter().flat_map(|message| message.events)))
}

impl Thread {
    fn take_history(&mut self) -> Vec<usize> {
        self.history.iter().for_each(|&position| self.messages[position].is_in_history = false);
        std::mem::take(&mut self.history)
    }

    fn add_to_history(&mut self, position: usize) {
        if !std::mem::replace(&mut self.messages[position].is_in_history, true) {
            self.history.push(position);
        }
    }

    /// Adds events that no change can refer to, such as a gap.
    fn add_aside(&mut self, events: Vec<Event>) {
        let digest = blake3::Hash::from_bytes([0; 32]);
        self.messages.push(Message { events, digest, may_be_copy: false, is_in_history: false });
    }

    fn write(&mut self, written: Written, events: Vec<Event>) {
        let Written { id, digest, may_be_copy, follows_summary, .. } = written;
        if id.is_empty() {
            return self.add_aside(events);
        }
        let position = *self.by_id.entry(id).or_insert(self.messages.len());
        if let Some(message) = self.messages.get_mut(position) {
            message.digest = digest;
            message.merge(events);
        } else {
            if follows_summary && let Some(summary) = self.messages.last_mut() {
                let prompts = summary.events.iter_mut().filter(|event| event.kind == EventKind::Prompt);
                prompts.for_each(|event| event.kind = EventKind::Compaction);
            }
            self.messages.push(Message { events, digest, may_be_copy, is_in_history: false });
        }
        self.add_to_history(position);
    }

    fn replace(&mut self, messages: Vec<Written>, events: Vec<Event>) {
        let listed = messages.iter().filter_map(|message| self.by_id.get(&message.id));
        let listed: HashSet<usize> = listed.copied().collect();
        let removed = self.history.iter().copied().filter(|position| !listed.contains(position)).collect();
        let mut events = events.into_iter();
        for message in messages {
            let own = events.by_ref().take(message.events).collect();
            self.write(message, own);
        }
        self.remove(&removed);
    }

    fn rewind(&mut self, id: &str) {
        let first = self.by_id.get(id).and_then(|first| self.history.iter().rposition(|position| position == first));
        for position in self.history.split_off(first.unwrap_or(self.history.len())) {
            let message = &mut self.messages[position];
            message.is_in_history = false;
            message.events.iter_mut().for_each(|event| event.live = false);
        }
    }

    fn remove(&mut self, removed: &HashSet<usize>) {
        let Some(last) = self.history.iter().rposition(|position| removed.contains(position)) else { return };
        let mut history = self.take_history();
        let later = history.split_off(last + 1);
        if later.is_empty() {
            for &position in history.iter().rev().take_while(|position| removed.contains(position)) {
                self.messages[position].abandon_unless_aside();
            }
        }
        let (gone, kept): (Vec<_>, Vec<_>) = history.into_iter().partition(|position| removed.contains(position));
        let later = self.resolve_copies(later, &gone);
        kept.into_iter().chain(later).for_each(|position| self.add_to_history(position));
    }

    /// Replaces each of the `later` messages that copies a `removed` one with its original.
    fn resolve_copies(&mut self, mut later: Vec<usize>, removed: &[usize]) -> Vec<usize> {
        let mut originals = HashMap::<blake3::Hash, Vec<usize>>::new();
        for &position in removed {
            originals.entry(self.messages[position].digest).or_default().push(position);
        }
        // A compaction keeps the history's end, so of equal messages the last ones are matched.
        let mut copies = HashMap::new();
        for position in later.iter_mut().rev() {
            let copy = &mut self.messages[*position];
            if copy.may_be_copy
                && let Some(original) = originals.get_mut(&copy.digest).and_then(Vec::pop)
            {
                let dropped = std::mem::take(&mut copy.events);
                if let Some(shown) = self.messages[original].events.first_mut() {
                    dropped.into_iter().for_each(|event| shown.replaces(event));
                }
                copies.insert(std::mem::replace(position, original), original);
            }
        }
        if !copies.is_empty() {
            self.by_id.values_mut().for_each(|position| *position = copies.get(position).copied().unwrap_or(*position));
        }
        later
    }
}

impl Message {
    /// Adds the events that a later version has and the earlier ones lacked.
    fn merge(&mut self, events: Vec<Event>) {
        let mut unmatched: Vec<usize> = (0..self.events.len()).collect();
        for mut event in events {
            let is_same =
                |&held: &usize| self.events[held].kind == event.kind && self.events[held].call_id == event.call_id;
            let Some(found) = unmatched.iter().position(is_same) else {
                self.events.push(event);
                continue;
            };
            let held = &mut self.events[unmatched.remove(found)];
            // Search takes it that an event which is not tentative is shown.
            if held.tentative && !event.tentative {
                std::mem::swap(held, &mut event);
                held.replaces(event);
            }
        }
    }

    /// Notices and the opening context leave the history at every turn, and were not undone.
    fn abandon_unless_aside(&mut self) {
        for event in self.events.iter_mut().filter(|event| event.kind != EventKind::Notice && event.searchable) {
            event.live = false;
        }
    }
}

/// A resume writes again, as a user's message, each result that only its response held.
fn without_repeated_results(events: impl Iterator<Item = Event>) -> Vec<Event> {
    let mut answered = HashSet::new();
    let is_new = |event: &Event| match (event.kind, &event.call_id) {
        (EventKind::ToolCall, Some(id)) => {
            answered.remove(id);
            true
        }
        (EventKind::ToolResult, Some(id)) => answered.insert(id.clone()) || !event.tentative,
        _ => true,
    };
    events.filter(is_new).collect()
}
