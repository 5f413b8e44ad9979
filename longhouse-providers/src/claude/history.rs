//! `history.jsonl`: a line for everything typed in the terminal, in any session.
//!
//! Claude Code deletes transcripts after 30 days but keeps this file, so it is often all that is
//! left of a session from before the first import.

use std::collections::BTreeMap;

use longhouse_core::{Checkpoint, EventKind, NativeId, Part, Record, RecordSink, SourceError, Unreadable};
use memchr::memmem::FinderRev;
use serde::Deserialize;

use super::Out;
use super::layout::HISTORY;
use super::loose::{Scalar, Text};
use crate::common::wire::time_from_millis;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Typed<'a> {
    display: Text<'a>,
    timestamp: Scalar<i64>,
    project: Text<'a>,
    session_id: Text<'a>,
}

/// Commands make no event: a session in which someone only typed `/exit` is not worth listing.
pub(super) fn decode(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let typed: Typed = record.json()?;
    if let Some(prompt) = typed.display.text().filter(|text| !text.trim_start().starts_with(['/', '!'])) {
        let facts = out.facts();
        facts.is_session = true;
        facts.cwd = facts.cwd.take().or_else(|| typed.project.text().map(str::to_owned));
        out.happened_at(time_from_millis(typed.timestamp.0));
        out.event(EventKind::Prompt, prompt);
    }
    Ok(())
}

/// Offers the lines of each session that has gained some since `from`.
pub(super) fn offer(
    bytes: &[u8],
    from: Option<&Checkpoint>,
    sink: &mut dyn RecordSink,
) -> Result<Checkpoint, SourceError> {
    let (seen, added) = bytes.split_at(from.and_then(|from| unchanged_length(bytes, from)).unwrap_or(0));
    let mut changed: BTreeMap<_, Vec<u8>> = attributed(added).map(|(session, _)| (session, Vec::new())).collect();
    for (session, line) in attributed(seen).chain(attributed(added)) {
        if let Some(lines) = changed.get_mut(&session) {
            lines.extend_from_slice(line);
        }
    }
    for (session, lines) in changed {
        sink.file(&Part::index(NativeId::new(session), HISTORY), &mut lines.as_slice())?;
    }
    Ok(checkpoint(&bytes[..memchr::memrchr(b'\n', bytes).map_or(0, |newline| newline + 1)]))
}

/// The length and hash of the whole lines that have been offered.
fn checkpoint(lines: &[u8]) -> Checkpoint {
    Checkpoint([&(lines.len() as u64).to_le_bytes()[..], blake3::hash(lines).as_bytes()].concat())
}

fn unchanged_length(bytes: &[u8], from: &Checkpoint) -> Option<usize> {
    let length = usize::try_from(u64::from_le_bytes(*from.0.first_chunk()?)).ok()?;
    (checkpoint(bytes.get(..length)?) == *from).then_some(length)
}

/// Each line that names a session, with its line ending.
fn attributed(bytes: &[u8]) -> impl Iterator<Item = (String, &[u8])> {
    // Quotes within a JSON string are escaped, so this can only be the key. Finding it is much
    // faster than parsing, and keeps a damaged line with its session.
    const KEY: &[u8] = br#""sessionId":""#;
    let key = FinderRev::new(KEY);
    bytes.split_inclusive(|byte| *byte == b'\n').filter_map(move |line| {
        let session = match key.rfind(line).map(|start| &line[start + KEY.len()..]) {
            Some(value) => str::from_utf8(&value[..memchr::memchr(b'"', value)?]).ok()?.to_owned(),
            None => serde_json::from_slice::<Typed>(line).ok()?.session_id.0?.into(),
        };
        (!session.is_empty()).then_some((session, line))
    })
}
