//! Another provider's conversation as a transcript.

use longhouse_control::{NewSession, PlainMessage, Result, SessionWriter, async_trait, named_uuid};
use longhouse_core::{Environment, RestoreStep};
use serde_json::{Value, json};

use super::layout::PROJECTS;
use crate::common::json::json_lines;

/// Claude Code adds a hash to a longer name. It resumes a session from any project's folder, so that is left off.
const MAX_SLUG_CHARS: usize = 200;

pub(super) struct Writer;

#[async_trait]
impl SessionWriter for Writer {
    async fn compose(&self, environment: &Environment, session: &NewSession) -> Result<RestoreStep> {
        let title = |title| json!({"type": "custom-title", "customTitle": title, "sessionId": session.id});
        let mut records = Vec::from_iter(session.title.as_ref().map(title));
        let mut parent = None;
        for (number, message) in session.messages.iter().enumerate() {
            let uuid = named_uuid(&format!("{} {number}", session.id));
            let mut record = record_of(message, &uuid, session.asks);
            record["parentUuid"] = json!(parent.replace(uuid.clone()));
            record["uuid"] = json!(uuid);
            record["sessionId"] = json!(session.id);
            record["timestamp"] = json!(format!("{:.3}", session.at));
            record["cwd"] = json!(session.folder);
            record["gitBranch"] = json!(session.branch.as_deref().unwrap_or("HEAD"));
            record["isSidechain"] = json!(false);
            record["carried"] = json!(true);
            records.push(record);
        }
        let path = format!("{PROJECTS}/{}/{}.jsonl", slug(session.folder.as_str()), session.id);
        Ok(RestoreStep::Write { root: super::root(environment), path: path.into(), bytes: json_lines(&records).into() })
    }
}

/// A reply names no model, so the person's own goes on.
fn record_of(message: &PlainMessage, uuid: &str, asks: bool) -> Value {
    let content = |text: &str| json!([{"type": "text", "text": text}]);
    match message {
        PlainMessage::User(text) => {
            let mut record = json!({"type": "user", "message": {"role": "user", "content": content(text)}});
            if asks {
                record["permissionMode"] = json!("default");
            }
            record
        }
        PlainMessage::Assistant(text) => json!({"type": "assistant", "message": {
            "id": uuid,
            "type": "message",
            "role": "assistant",
            "content": content(text),
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }}),
    }
}

fn slug(folder: &str) -> String {
    let letter = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    folder.encode_utf16().take(MAX_SLUG_CHARS).map(letter).collect()
}
