//! Another provider's conversation as a rollout.
//!
//! It is paginated, since `codex migrate-rollouts` would write a legacy one again and drop our marks.

use longhouse_control::{NewSession, PlainMessage, Result, SessionWriter, async_trait, named_uuid};
use longhouse_core::{Environment, RestoreStep};
use serde_json::{Value, json};

use super::restore::CARRIED_SANDBOX;
use crate::common::json::json_lines;

const EVENT: &str = "event_msg";

pub(super) struct Writer;

#[async_trait]
impl SessionWriter for Writer {
    async fn compose(&self, environment: &Environment, session: &NewSession) -> Result<RestoreStep> {
        let time = format!("{:.3}", session.at);
        let root = super::root(environment);
        // It names no model, so the person's own goes on. Without a model provider, Codex would refuse it.
        let mut header = json!({
            "id": session.id,
            "session_id": session.id,
            "timestamp": time,
            "cwd": session.folder,
            "originator": "longhouse",
            "cli_version": env!("CARGO_PKG_VERSION"),
            "source": "cli",
            "model_provider": super::helm::model_provider(&root, &session.args)?,
            "history_mode": "paginated",
            "git": {"branch": session.branch},
        });
        if session.asks {
            header[CARRIED_SANDBOX] = json!("read-only");
        }
        let mut payloads = vec![("session_meta", header)];
        let turns = session.messages.chunk_by(|_, next| matches!(next, PlainMessage::Assistant(_)));
        for (number, messages) in turns.enumerate() {
            let turn = named_uuid(&format!("{} {number}", session.id));
            payloads.push((EVENT, json!({"type": "task_started", "turn_id": turn})));
            for (index, message) in messages.iter().enumerate() {
                let (for_model, for_person) = items(message, &format!("{turn}-{index}"));
                payloads.push(("response_item", for_model));
                let completed = json!({
                    "type": "item_completed",
                    "thread_id": session.id,
                    "turn_id": turn,
                    "item": for_person,
                    "completed_at_ms": session.at.as_millisecond(),
                });
                payloads.push((EVENT, completed));
            }
            payloads.push((EVENT, json!({"type": "task_complete", "turn_id": turn})));
        }
        let record = |(ordinal, (kind, payload)): (usize, (&str, Value))| json!({"timestamp": time, "ordinal": ordinal, "type": kind, "payload": payload, "carried": true});
        let records: Vec<_> = payloads.into_iter().enumerate().map(record).collect();
        let path =
            format!("sessions/{}-{}.jsonl", session.at.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S"), session.id);
        Ok(RestoreStep::Write { root, path: path.into(), bytes: json_lines(&records).into() })
    }
}

/// A message as the model is sent it, and as the terminal UI shows it.
fn items(message: &PlainMessage, id: &str) -> (Value, Value) {
    match message {
        PlainMessage::User(text) => (
            json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}),
            json!({"type": "UserMessage", "id": id, "content": [{"type": "text", "text": text, "text_elements": []}]}),
        ),
        PlainMessage::Assistant(text) => (
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}),
            json!({"type": "AgentMessage", "id": id, "content": [{"type": "Text", "text": text}]}),
        ),
    }
}
