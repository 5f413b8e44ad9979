//! The stream of a configured agent: every message of a session, from the moment that it was opened.
//!
//! Each line has `at`, the time, and one of these:
//!
//! | key | value |
//! | --- | --- |
//! | `opened` | the session's id, folder and model, and the agent's answer to `initialize`. Each run begins with one |
//! | `sent`, `received` | a JSON-RPC message, byte for byte |
//! | `garbage` | a line from the agent that is no message |
//! | `failure` | why Longhouse gave up on the agent |

use longhouse_core::{
    Event, EventKind, Evidence, GapReason, KeptError, NativeId, Output, Record, Renderer, Unreadable,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::rpc_error;
use super::updates::{self, Decoder, Standard, Update};
use crate::common::wire::{Raw, Str, time, try_parse};

/// How a run begins.
#[derive(Deserialize, Serialize)]
pub(super) struct Opened {
    pub(super) session: NativeId,
    pub(super) cwd: String,
    pub(super) model: Option<String>,
    #[serde(default)]
    pub(super) agent: Value,
}

#[derive(Deserialize)]
pub(super) struct Line<'a> {
    #[serde(borrow)]
    at: Option<Str<'a>>,
    pub(super) opened: Option<Opened>,
    sent: Option<Message<'a>>,
    received: Option<Message<'a>>,
    garbage: Option<String>,
    failure: Option<String>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: Raw<'a>,
    method: Option<Str<'a>>,
    params: Raw<'a>,
    result: Raw<'a>,
    error: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notification<'a> {
    session_id: Option<NativeId>,
    #[serde(borrow)]
    update: Update<'a>,
}

/// The renderer of streams. It reports no tokens: agents give `usage` for a request, a turn or the whole session,
/// and do not say which.
pub(super) struct Messages;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    decoder: Decoder,
    /// The id of the request that started the open turn.
    prompt: Option<u64>,
}

impl Renderer for Messages {
    const VERSION: u32 = 1;
    type State = State;
    type Link = ();

    fn decode(&self, record: &Record<'_>, state: &mut State, out: &mut Output<'_, ()>) -> Result<(), Unreadable> {
        let line: Line<'_> = record.json()?;
        out.happened_at(time(line.at.as_deref()));
        if let Some(opened) = line.opened {
            state.end_turn(out);
            let facts = out.facts();
            facts.is_session = true;
            facts.cwd.get_or_insert(opened.cwd);
            facts.model = opened.model.or(facts.model.take());
        } else if let Some(message) = line.sent {
            state.take_sent(&message, out);
        } else if let Some(message) = line.received {
            state.take_received(&message, &record.part.session, out)?;
        } else if let Some(garbage) = line.garbage {
            state.decoder.end_message(out);
            out.gap(GapReason::Malformed, format!("the agent printed what is no message: {garbage:.200}"));
        } else if let Some(failure) = line.failure {
            state.end_turn(out);
            out.event(EventKind::Notice, failure).is_error = true;
        } else {
            return Err(Unreadable::malformed("a line of the stream holds no message"));
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut events = Vec::new();
        for part in evidence.parts(evidence.session())? {
            events.extend(updates::join(evidence.entries(&part)?.into_iter().flat_map(|entry| entry.events)));
        }
        Ok(events)
    }
}

impl State {
    fn end_turn(&mut self, out: &mut Output<'_, ()>) {
        self.decoder.end_turn(out);
        self.prompt = None;
    }

    fn take_sent(&mut self, message: &Message<'_>, out: &mut Output<'_, ()>) {
        if message.method.as_deref() == Some("session/prompt") {
            self.end_turn(out);
            self.prompt = try_parse(message.id);
            let params: Value = try_parse(message.params).unwrap_or_default();
            out.event(EventKind::Prompt, params["prompt"][0]["text"].as_str().unwrap_or_default());
        }
    }

    fn take_received(
        &mut self,
        message: &Message<'_>,
        session: &NativeId,
        out: &mut Output<'_, ()>,
    ) -> Result<(), Unreadable> {
        match message.method.as_deref() {
            Some("session/update") => {
                let params = message.params.map_or("null", |json| json.get());
                let Notification { session_id, update } = serde_json::from_str(params)?;
                // Some agents echo the prompt.
                if session_id.is_none_or(|id| id == *session) && &*update.session_update != "user_message_chunk" {
                    self.decoder.decode(&update, &Standard, out);
                }
            }
            None if self.prompt.is_some() && try_parse(message.id) == self.prompt => {
                self.end_turn(out);
                let result: Value = try_parse(message.result).unwrap_or_default();
                if let Some(error) = try_parse::<Value>(message.error) {
                    out.event(EventKind::Notice, rpc_error::describe(&error)).is_error = true;
                } else if let Some(reason) = result["stopReason"].as_str().filter(|reason| *reason != "end_turn") {
                    out.event(EventKind::Notice, format!("the turn ended: {reason}")).is_error = reason != "cancelled";
                }
            }
            _ => {}
        }
        Ok(())
    }
}
