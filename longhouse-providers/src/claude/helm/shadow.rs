//! What a session that we did not start waits for. The registry says that it waits, and for what kind of thing. The
//! transcript has the call.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use camino::Utf8Path;
use longhouse_core::control::{Question, Wait, WaitKind};
use serde_json::Value;

use super::pause::describe;
use super::registry::Entry;
use crate::common::json::{list, text};

/// How much of the transcript's end is searched for the call.
const TAIL_BYTES: u64 = 1 << 20;

/// While one of these runs, the request is a subagent's, whose call is in another transcript.
const AGENT_TOOLS: [&str; 3] = ["Agent", "Task", "Workflow"];

/// `None` if the registry gives no reason.
pub(super) fn wait(entry: &Entry, transcript: Option<&Utf8Path>) -> Option<Wait> {
    let reason = entry.waiting_for.as_deref()?;
    let is_permission = reason == "permission prompt";
    // The call can reach the transcript after the dialog has opened, so the id cannot come from it.
    let id = format!("dialog-{}", entry.status_updated_at.as_u64().unwrap_or_default());
    let tail = transcript.filter(|_| !entry.shows_command_dialog()).and_then(|path| read_tail(path).ok());
    let call = first_open_call(&tail.unwrap_or_default()).filter(|call| !AGENT_TOOLS.contains(&text(&call["name"])));
    Some(match call.map(|call| describe(id.clone(), text(&call["name"]), &call["input"], None)) {
        Some(wait) if is_permission || wait.kind != WaitKind::Permission => wait,
        _ if is_permission => Wait::permission(id, "a tool", "Its terminal shows the request."),
        _ => Wait::questions(id, vec![Question::new(format!("It waits at its terminal: {reason}."), Vec::new())]),
    })
}

fn read_tail(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).map(|_| tail)
}

/// The first call of the latest response that has no result. Calls that need permission run in order.
fn first_open_call(tail: &[u8]) -> Option<Value> {
    let records = tail.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let (mut answered, mut response, mut open) = (Vec::new(), None, None);
    for record in records.filter(|record| record["isSidechain"] != true) {
        let message = &record["message"];
        let blocks = list(&message["content"]);
        match text(&record["type"]) {
            "user" if blocks.iter().any(|block| block["type"] == "tool_result") => {
                answered.extend(blocks.iter().map(|block| block["tool_use_id"].clone()));
            }
            "user" if record["isMeta"] != true => break,
            "assistant" if *response.get_or_insert_with(|| message["id"].clone()) != message["id"] => break,
            "assistant" => {
                let is_open = |block: &&Value| block["type"] == "tool_use" && !answered.contains(&block["id"]);
                open = blocks.iter().find(is_open).cloned().or(open);
            }
            _ => {}
        }
    }
    open
}
