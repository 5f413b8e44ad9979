//! The protobuf in a conversation's database. It has no published schema, so only prompts,
//! responses and generic results are read, and any other step is a gap.

use jiff::Timestamp;
use longhouse_core::{EventKind, Record, Unreadable};
use serde::Deserialize;

use super::database::Blob;
use super::step::{Output, Pairing, Role, Step, say};
use crate::common::arguments::Arguments;
use crate::common::protobuf::{Message, Value};

/// The fields of a step.
mod field {
    pub(super) const METADATA: u32 = 5;
    pub(super) const USER_INPUT: u32 = 19;
    pub(super) const RESPONSE: u32 = 20;
    pub(super) const RESULT: u32 = 140;
}

const STATUS_ERROR: i64 = 7;
/// How deep a workspace's URI is looked for.
const SEARCH_DEPTH: usize = 4;

#[derive(Deserialize)]
struct StepRow {
    idx: u64,
    step_type: Option<i64>,
    status: Option<i64>,
    step_payload: Option<Blob>,
}

pub(super) fn decode(record: &Record<'_>, pairing: &mut Pairing, out: &mut Output<'_>) -> Result<(), Unreadable> {
    out.facts().is_session = true;
    let row: StepRow = record.json()?;
    let index = row.idx;
    out.link(Step { index, at: None, role: Role::Other });
    let bytes = row.step_payload.map(|blob| blob.hex).unwrap_or_default();
    let damaged = |_| Unreadable::malformed(format!("step {index} of the database is not valid protobuf"));
    let step = Message::parse(&bytes).map_err(damaged)?;
    let body = |number| step.bytes(number).map(Message::parse).transpose().map_err(damaged);
    out.happened_at(created_at(step));

    if let Some(text) = body(field::USER_INPUT)?.and_then(typed_text) {
        pairing.restart_at(index);
        say(EventKind::Prompt, text, out);
    } else if let Some(response) = body(field::RESPONSE)? {
        decode_response(index, response, pairing, out);
        out.link(Step { index, at: None, role: Role::Response });
    } else if let Some(text) = body(field::RESULT)?.and_then(|result| result.message(2)?.text(1)) {
        pairing.answer(index, text.to_owned(), row.status == Some(STATUS_ERROR), out);
    } else {
        out.unknown("database step", &row.step_type.unwrap_or_default().to_string());
    }
    Ok(())
}

fn typed_text(input: Message<'_>) -> Option<&str> {
    input.text(2).or_else(|| input.message(3)?.text(1))
}

fn decode_response(index: u64, response: Message<'_>, pairing: &mut Pairing, out: &mut Output<'_>) {
    let (reply, thinking, calls) = (response.text(1), response.text(3), response.repeated(7).map(Message));
    say(EventKind::Reasoning, thinking.unwrap_or_default(), out);
    say(EventKind::Reply, reply.unwrap_or_default(), out);
    let calls = calls.map(|call| {
        let (tool, arguments) = (call.text(2), call.text(3));
        (tool.unwrap_or_default(), Arguments::parse(arguments.unwrap_or_default()))
    });
    pairing.call(index, calls, out);
}

/// In whole seconds, as in the logs.
fn created_at(step: Message<'_>) -> Option<Timestamp> {
    let seconds = step.message(field::METADATA)?.message(1)?.varint(1).filter(|seconds| *seconds > 0)?;
    Timestamp::from_second(seconds.try_into().ok()?).ok()
}

/// The first `file://` URI in a trajectory's metadata.
pub(super) fn workspace_uri(metadata: &[u8]) -> Option<&str> {
    find_uri(metadata, SEARCH_DEPTH)
}

fn find_uri(bytes: &[u8], depth: usize) -> Option<&str> {
    if bytes.starts_with(b"file://") {
        return str::from_utf8(bytes).ok();
    }
    let depth = depth.checked_sub(1)?;
    Message(bytes).fields().flatten().find_map(|(_, value)| match value {
        Value::Bytes(inner) => find_uri(inner, depth),
        _ => None,
    })
}
