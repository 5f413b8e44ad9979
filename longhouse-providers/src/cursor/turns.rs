//! A store's second account of the conversation, made for the screen: turns and their steps.
//!
//! It adds what the messages lack: exact times (in stores from about autumn 2026), which prompts
//! no person typed, and the shell commands that the person ran.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem::take;

use jiff::Timestamp;
use longhouse_core::{Event, EventKind};

use super::clock::from_millis;
use super::graph::{Graph, Root, root};
use crate::common::protobuf::{ProtoMessage, Value};

const AGENT_TURN: u32 = 1;
const SHELL_TURN: u32 = 2;

const USER_MESSAGE: u32 = 1;
const STEPS: u32 = 2;
const REQUEST: u32 = 3;

/// What the person sent, without the wrappers that the model sees.
#[derive(Clone, Copy)]
pub(super) struct UserMessage<'a>(pub(super) ProtoMessage<'a>);

impl<'a> UserMessage<'a> {
    pub(super) fn sent_at(self) -> Option<Timestamp> {
        from_millis(self.0.varint(25))
    }

    fn text(self) -> &'a str {
        self.0.text(1).unwrap_or_default().trim()
    }

    fn is_simulated(self) -> bool {
        self.0.varint(5).is_some_and(|set| set != 0)
    }
}

/// A reply, a thought or a tool call.
pub(super) struct Step<'a> {
    kind: EventKind,
    /// Its text, or the id of a call.
    key: &'a str,
    pub(super) start: Option<Timestamp>,
    pub(super) end: Option<Timestamp>,
}

impl<'a> Step<'a> {
    pub(super) fn of(node: ProtoMessage<'a>) -> Option<Self> {
        let mut fields = node.fields().flatten();
        let (Some((field, Value::Bytes(inner))), None) = (fields.next(), fields.next()) else { return None };
        // The numbers of the fields that hold each kind of step's key, start and end.
        let (kind, key, start, end) = match field {
            1 => (EventKind::Reply, 1, 2, 3),
            2 => (EventKind::ToolCall, 57, 59, 60),
            3 => (EventKind::Reasoning, 1, 3, 4),
            _ => return None,
        };
        let inner = ProtoMessage::parse(inner).ok()?;
        let time = |field| from_millis(inner.varint(field));
        Some(Self { kind, key: inner.text(key).unwrap_or_default().trim(), start: time(start), end: time(end) })
    }
}

/// One turn of the agent. Each field is emptied once it has been matched with a message.
struct Turn<'a> {
    sent: Option<UserMessage<'a>>,
    /// The shell commands that the person ran before it.
    commands: Vec<Option<String>>,
    steps: Vec<Step<'a>>,
}

/// A root's turns, to be matched with its messages in order.
#[derive(Default)]
pub(super) struct Turns<'a> {
    turns: Vec<Turn<'a>>,
    by_request: HashMap<&'a str, usize>,
    by_text: HashMap<&'a str, VecDeque<usize>>,
    current: Option<usize>,
    /// The times of the current turn's steps.
    times: HashMap<EventKind, HashMap<&'a str, VecDeque<Timestamp>>>,
    /// The shell commands after the last turn. `None` is one that cannot be read.
    last_commands: Vec<Option<String>>,
}

impl<'a> Turns<'a> {
    pub(super) fn of(graph: &Graph<'a>, root: Root<'a>) -> Self {
        let mut turns = Self::default();
        let mut expanded = HashSet::new();
        let mut expand = |id: &'a [u8]| graph.node(id).filter(|_| expanded.insert(id));
        for id in root.node.repeated(root::TURNS) {
            let Some(turn) = expand(id) else { continue };
            if let Some(shell) = turn.message(SHELL_TURN) {
                turns.last_commands.push(shell_command(graph, shell));
            } else if let Some(turn) = turn.message(AGENT_TURN) {
                let sent = UserMessage(turn.bytes(USER_MESSAGE).and_then(&mut expand).unwrap_or_default());
                let steps = turn.repeated(STEPS).filter_map(|id| Step::of(expand(id)?)).collect();
                turns.by_request.extend(turn.text(REQUEST).map(|request| (request, turns.turns.len())));
                turns.by_text.entry(sent.text()).or_default().push_back(turns.turns.len());
                turns.turns.push(Turn { sent: Some(sent), commands: take(&mut turns.last_commands), steps });
            }
        }
        turns
    }

    /// Enters the turn that a message began, if it began one, and completes its prompt from that turn.
    /// Returns the commands that came before. A turn that a notification woke has no prompt.
    pub(super) fn begin(&mut self, request: Option<&str>, prompt: Option<&mut Event>) -> Vec<Option<String>> {
        let by_request = request.and_then(|request| self.by_request.get(request).copied());
        let position = by_request.or_else(|| self.next_with_text(&prompt.as_ref()?.text));
        if position != self.current && (position.is_some() || prompt.is_some()) {
            self.enter(position);
        }
        let Some(turn) = position.map(|position| &mut self.turns[position]) else { return Vec::new() };
        if let Some(prompt) = prompt
            && let Some(sent) = turn.sent.take()
        {
            prompt.at = sent.sent_at().or(prompt.at);
            if sent.is_simulated() {
                prompt.kind = EventKind::Context;
            }
        }
        take(&mut turn.commands)
    }

    fn next_with_text(&mut self, text: &str) -> Option<usize> {
        let candidates = self.by_text.get_mut(text)?;
        std::iter::from_fn(|| candidates.pop_front()).find(|&position| self.turns[position].sent.is_some())
    }

    fn enter(&mut self, position: Option<usize>) {
        self.current = position;
        self.times = HashMap::new();
        let Some(position) = position else { return };
        for step in take(&mut self.turns[position].steps) {
            self.add_time(step.kind, step.key, step.start);
            if step.kind == EventKind::ToolCall {
                self.add_time(EventKind::ToolResult, step.key, step.end);
            }
        }
    }

    fn add_time(&mut self, kind: EventKind, key: &'a str, at: Option<Timestamp>) {
        self.times.entry(kind).or_default().entry(key).or_default().extend(at);
    }

    /// Gives an event of the current turn the time of its step.
    pub(super) fn set_time(&mut self, event: &mut Event) {
        let key = event.call_id.as_ref().unwrap_or(&event.text).trim();
        let times = self.times.get_mut(&event.kind).and_then(|steps| steps.get_mut(key));
        event.at = times.and_then(VecDeque::pop_front).or(event.at);
    }

    /// The commands that `begin` has not returned.
    pub(super) fn finish(self) -> impl Iterator<Item = Option<String>> {
        self.turns.into_iter().flat_map(|turn| turn.commands).chain(self.last_commands)
    }
}

/// The command and then its output. The fields of these two blobs are not documented, so all their text is taken.
fn shell_command(graph: &Graph<'_>, turn: ProtoMessage<'_>) -> Option<String> {
    let [command, output] = [1, 2].map(|field| graph.node(turn.bytes(field)?));
    let fields = command?.fields().chain(output.unwrap_or_default().fields()).flatten();
    let texts =
        fields.filter_map(|(_, value)| if let Value::Bytes(text) = value { str::from_utf8(text).ok() } else { None });
    Some(texts.collect::<Vec<_>>().join("\n"))
}
