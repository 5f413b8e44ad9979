//! The protobuf in a conversation's database. It has no published schema, so only prompts,
//! responses and some results are read. Any other step is a gap, unless the logs make up for it.

use jiff::Timestamp;
use longhouse_core::{EventKind, Record, Unreadable};
use serde::Deserialize;

use super::database::Blob;
use super::step::{Out, Pairing, Step, StepKind, add_text};
use crate::common::protobuf::{ProtoMessage, Value};

/// The fields of a step.
mod field {
    pub(super) const METADATA: u32 = 5;
    pub(super) const VIEW_FILE: u32 = 14;
    pub(super) const USER_INPUT: u32 = 19;
    pub(super) const RESPONSE: u32 = 20;
    pub(super) const RUN_COMMAND: u32 = 28;
    pub(super) const MCP_TOOL: u32 = 47;
    pub(super) const RESULT: u32 = 140;
}

const CODE_ACTION: i64 = 5;
/// The types of step that hold nothing of the conversation: one that no log has, and the list of other conversations.
const BOOKKEEPING: [i64; 2] = [23, 98];
const STATUS_DONE: i64 = 3;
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

pub(super) fn decode(record: &Record<'_>, pairing: &mut Pairing, out: &mut Out<'_>) -> Result<(), Unreadable> {
    out.facts().is_session = true;
    let row: StepRow = record.json()?;
    let index = row.idx;
    out.link(Step { index, at: None, kind: StepKind::Other });
    let bytes = row.step_payload.map(|blob| blob.hex).unwrap_or_default();
    let damaged = |_| Unreadable::malformed(format!("step {index} of the database is not valid protobuf"));
    let step = ProtoMessage::parse(&bytes).map_err(damaged)?;
    let body = |number| step.bytes(number).map(ProtoMessage::parse).transpose().map_err(damaged);
    out.happened_at(step.message(field::METADATA).and_then(|metadata| time(metadata.message(1)?)));
    let kind = row.step_type.unwrap_or_default();
    let failed = row.status == Some(STATUS_ERROR);

    if let Some(text) = body(field::USER_INPUT)?.and_then(typed_text) {
        pairing.restart_at(index);
        add_text(EventKind::Prompt, text, out);
    } else if let Some(response) = body(field::RESPONSE)? {
        decode_response(index, response, pairing, out);
        out.link(Step { index, at: None, kind: StepKind::Response });
    } else if let Some(text) = body(field::RESULT)?.and_then(|result| result.message(2)?.text(1)) {
        pairing.add_result(index, text, failed, None, out);
    } else if let Some(command) = body(field::RUN_COMMAND)? {
        let combined = command.message(21).and_then(|output| output.text(1)).map(str::to_owned);
        let output = combined.unwrap_or_else(|| [4, 5].map(|stream| command.text(stream).unwrap_or_default()).concat());
        // A negative code is written in two's complement.
        pairing.add_result(index, &output, failed, command.varint(6).map(u64::cast_signed), out);
    } else if let Some(text) = body(field::VIEW_FILE)?.and_then(|file| file.text(4)) {
        pairing.add_result(index, text, failed, None, out);
    } else if let Some(text) = body(field::MCP_TOOL)?.and_then(|tool| tool.text(3)) {
        pairing.add_result(index, text, failed, None, out);
    } else if kind == CODE_ACTION && row.status == Some(STATUS_DONE) && pairing.awaits(index) {
        pairing.add_result(index, "", false, None, out);
    } else if !BOOKKEEPING.contains(&kind) {
        out.link(Step { index, at: None, kind: StepKind::Undecoded(kind) });
    }
    Ok(())
}

fn typed_text(input: ProtoMessage<'_>) -> Option<&str> {
    input.text(2).or_else(|| input.message(3)?.text(1))
}

fn decode_response(index: u64, response: ProtoMessage<'_>, pairing: &mut Pairing, out: &mut Out<'_>) {
    let reply = response.text(1);
    let thinking = response.text(3);
    let calls = response.repeated(7).map(ProtoMessage);
    add_text(EventKind::Reasoning, thinking.unwrap_or_default(), out);
    add_text(EventKind::Reply, reply.unwrap_or_default(), out);
    let calls = calls.map(|call| {
        let tool = call.text(2);
        let arguments = call.text(3);
        (tool.unwrap_or_default(), arguments.unwrap_or("{}"))
    });
    pairing.add_calls(index, calls, out);
}

/// A protobuf timestamp in whole seconds, as in the logs.
pub(super) fn time(timestamp: ProtoMessage<'_>) -> Option<Timestamp> {
    let seconds = timestamp.varint(1).filter(|seconds| *seconds > 0)?;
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
    ProtoMessage(bytes).fields().flatten().find_map(|(_, value)| match value {
        Value::Bytes(inner) => find_uri(inner, depth),
        _ => None,
    })
}
