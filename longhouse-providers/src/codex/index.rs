//! The lines of the two files that all threads share: their titles, and the prompt history.

use longhouse_core::{EventKind, Record, Unreadable};
use serde::Deserialize;

use super::decode::{NAMED_IN_INDEX, Out};
use crate::common::wire::{Raw, Str, time_from_seconds, try_parse};

/// A line of `session_index.jsonl`. A title alone makes no session, and naming one is not activity.
pub(super) fn title(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    #[derive(Deserialize)]
    struct TitleLine<'a> {
        #[serde(borrow)]
        thread_name: Str<'a>,
    }
    out.facts().offer_title(NAMED_IN_INDEX, &record.json::<TitleLine>()?.thread_name);
    Ok(())
}

/// A line of `history.jsonl`, which outlives the rollout. Commands alone, such as `/quit`, make no session.
pub(super) fn history_line(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    #[derive(Deserialize)]
    struct HistoryLine<'a> {
        #[serde(borrow)]
        ts: Raw<'a>,
        #[serde(borrow)]
        text: Str<'a>,
    }
    let HistoryLine { ts, text } = record.json()?;
    let slash_word = text.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
    let is_command = text.starts_with('!') || slash_word.is_some_and(|word| !word.contains('/'));
    out.facts().is_session |= !is_command;
    out.happened_at(time_from_seconds(try_parse(ts)));
    out.event(if is_command { EventKind::Command } else { EventKind::Prompt }, text);
    Ok(())
}
