//! `history.jsonl`: a line for everything typed in the terminal, in any session.
//!
//! Claude Code deletes transcripts after 30 days but keeps this file, so it is often all that is
//! left of a session from before the first import.

use longhouse_core::{EventKind, Record, Unreadable};
use serde::Deserialize;

use super::Out;
use super::loose::{Scalar, Text};
use crate::common::wire::time_from_millis;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct HistoryLine<'a> {
    display: Text<'a>,
    timestamp: Scalar<i64>,
    project: Text<'a>,
}

/// Commands make no event: a session in which someone only typed `/exit` is not worth listing.
pub(super) fn decode(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let line: HistoryLine = record.json()?;
    if let Some(prompt) = line.display.text().filter(|text| !text.trim_start().starts_with(['/', '!'])) {
        let facts = out.facts();
        facts.is_session = true;
        if facts.cwd.is_none() {
            facts.cwd = line.project.text().map(str::to_owned);
        }
        out.happened_at(time_from_millis(line.timestamp.value));
        out.event(EventKind::Prompt, prompt);
    }
    Ok(())
}
