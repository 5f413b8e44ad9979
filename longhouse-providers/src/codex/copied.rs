//! Finds the end of the parent's history that a legacy fork, or a subagent, begins with.

use jiff::{SignedDuration, Timestamp};
use longhouse_core::NativeId;
use serde::{Deserialize, Serialize};

use super::wire::Payload;
use crate::common::uuid::is_uuid;
use crate::common::wire::try_parse;

/// A copy is written in one burst, so a longer pause than this ends it.
const PAUSE: SignedDuration = SignedDuration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub(super) struct CopiedHistory {
    /// A subagent's copy is not shown. A fork's is.
    hidden: bool,
    end_ordinal: Option<u64>,
    /// The latest time in the copy so far. `None` once an ordinal or a turn id gives a better way to find its end.
    burst_at: Option<Timestamp>,
}

impl CopiedHistory {
    pub(super) fn new(hidden: bool, end_ordinal: Option<u64>, at: Option<Timestamp>) -> Self {
        Self { hidden, end_ordinal, burst_at: at.filter(|_| end_ordinal.is_none()) }
    }

    pub(super) fn is_hidden(&self) -> bool {
        self.hidden
    }

    /// Whether the copied history has ended by this line, so that the line is the thread's own.
    pub(super) fn ends_at(
        &mut self,
        payload: &Payload<'_>,
        ordinal: Option<u64>,
        at: Option<Timestamp>,
        thread: &NativeId,
    ) -> bool {
        if let (Some(end), Some(ordinal)) = (self.end_ordinal, ordinal)
            && ordinal >= end
        {
            return true;
        }
        // Version 7 ids sort by time, so a turn that sorts after the thread was begun in it.
        if let Some(turn) = started_turn(payload).filter(|turn| is_uuid_v7(turn) && is_uuid_v7(thread.as_str())) {
            self.burst_at = None;
            return turn > thread.as_str();
        }
        let Some((before, at)) = self.burst_at.zip(at) else { return false };
        self.burst_at = Some(before.max(at));
        at.duration_since(before) > PAUSE
    }
}

fn started_turn<'a>(payload: &Payload<'a>) -> Option<&'a str> {
    match payload {
        Payload::EventMsg(report) if matches!(&*report.kind, "task_started" | "turn_started") => {
            try_parse(report.turn_id)
        }
        _ => None,
    }
}

fn is_uuid_v7(id: &str) -> bool {
    is_uuid(id) && id.as_bytes()[14] == b'7'
}
