//! What an agent's updates say of the turn that is running.

use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;

use super::client::Event;
use crate::acp::updates::command_in;
use crate::common::console::arguments;
use crate::common::json::{list, text};

/// A longer message is cut here. The archive has all of it.
const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// Beyond this, the oldest call without a result is forgotten.
const MAX_OPEN_CALLS: usize = 256;

/// A tool call, as far as its updates have described it.
#[derive(Clone, Default)]
pub(super) struct ToolCall {
    id: String,
    kind: String,
    pub(super) title: String,
    pub(super) input: Value,
    pub(super) content: Value,
    has_started: bool,
}

impl ToolCall {
    /// An update holds only the fields that have changed.
    pub(super) fn update(&mut self, update: &Value) {
        for (field, key) in [(&mut self.kind, "kind"), (&mut self.title, "title")] {
            if let Some(value) = update[key].as_str() {
                value.clone_into(field);
            }
        }
        if update["content"].is_array() {
            self.content = update["content"].clone();
        }
        if !update["rawInput"].is_null() {
            self.input = update["rawInput"].clone();
        } else if !self.has_started
            && let [streamed] = self.texts()[..]
            && streamed.ends_with('}')
            && let Ok(input @ Value::Object(_)) = serde_json::from_str(streamed)
        {
            // Some agents stream the arguments as the call's text.
            self.input = input;
        }
    }

    pub(super) fn name(&self) -> &str {
        if matches!(&*self.kind, "" | "other") { &self.title } else { &self.kind }
    }

    pub(super) fn command(&self) -> Option<String> {
        let input = serde_json::value::to_raw_value(&self.input).ok().filter(|_| self.kind == "execute")?;
        command_in(Some(&input))
    }

    /// Its arguments, as a person would read them.
    pub(super) fn arguments(&self) -> String {
        if self.input.is_null() { String::new() } else { arguments(&self.input) }
    }

    pub(super) fn texts(&self) -> Vec<&str> {
        list(&self.content).iter().filter_map(|item| item["content"]["text"].as_str()).collect()
    }
}

pub(super) struct Turn {
    /// The id of our `session/prompt`.
    pub(super) request: u64,
    pub(super) started_at: Timestamp,
    /// When the agent last showed that it is at work.
    pub(super) active_at: Instant,
    pub(super) is_acknowledged: bool,
    /// The agent's last message.
    pub(super) reply: String,
    pub(super) last_chunk: String,
    message_id: Value,
    is_message_open: bool,
    calls: Vec<ToolCall>,
}

impl Turn {
    pub(super) fn new(request: u64) -> Self {
        let now = Timestamp::now();
        Self {
            request,
            started_at: Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now),
            active_at: Instant::now(),
            is_acknowledged: false,
            reply: String::new(),
            last_chunk: String::new(),
            message_id: Value::Null,
            is_message_open: false,
            calls: Vec::new(),
        }
    }

    pub(super) fn is_in_tool(&self) -> bool {
        !self.calls.is_empty()
    }

    pub(super) fn call(&self, id: &str) -> Option<&ToolCall> {
        self.calls.iter().find(|call| call.id == id)
    }

    pub(super) fn add_chunk(&mut self, update: &Value, events: &mut Vec<Event>) {
        let Some(chunk) = update["content"]["text"].as_str().filter(|chunk| !chunk.is_empty()) else { return };
        if self.message_id != update["messageId"] {
            self.end_message(events);
            self.message_id = update["messageId"].clone();
        }
        if !self.is_message_open {
            self.reply.clear();
            self.is_message_open = true;
        }
        if self.reply.len() < MAX_MESSAGE_BYTES {
            self.reply.push_str(chunk);
        }
        chunk.clone_into(&mut self.last_chunk);
    }

    pub(super) fn end_message(&mut self, events: &mut Vec<Event>) {
        if std::mem::take(&mut self.is_message_open) {
            events.push(Event::Said(self.reply.clone()));
        }
    }

    /// Returns whether the update ends its call.
    pub(super) fn update_call(&mut self, update: &Value, events: &mut Vec<Event>) -> bool {
        let (id, status) = (text(&update["toolCallId"]), text(&update["status"]));
        let mut call = match self.calls.iter().position(|call| call.id == id) {
            Some(place) => self.calls.remove(place),
            // An update can be the first that is heard of a call, but a late one of an ended call has no arguments.
            None if update["sessionUpdate"] != "tool_call" && update["rawInput"].is_null() => return false,
            None => {
                self.end_message(events);
                ToolCall { id: id.to_owned(), ..ToolCall::default() }
            }
        };
        let starts = !call.has_started && !matches!(status, "" | "pending");
        call.has_started |= starts;
        call.update(update);
        if starts {
            let input = call.command().unwrap_or_else(|| call.arguments());
            events.push(Event::ToolStarted { name: call.name().to_owned(), input });
        }
        if matches!(status, "completed" | "failed" | "cancelled") {
            events.push(Event::ToolEnded);
            return true;
        }
        if self.calls.len() == MAX_OPEN_CALLS {
            self.calls.remove(0);
        }
        self.calls.push(call);
        false
    }
}
