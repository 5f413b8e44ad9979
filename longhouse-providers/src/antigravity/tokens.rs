//! What each response spent. Newer logs have the counts, and the database has always had them.

use std::collections::VecDeque;

use longhouse_core::{NativeId, Usage};
use serde::{Deserialize, Serialize};

use super::payload;
use super::step::Out;
use crate::common::protobuf::ProtoMessage;

/// How many of the last responses are remembered, to tell a repeated record from an equal response.
const MAX_REMEMBERED: usize = 64;

/// The fields of a generation's `chat_model`, and of the usage in that.
mod field {
    pub(super) const USAGE: u32 = 4;
    pub(super) const START: u32 = 9;
    pub(super) const MODEL_ID: u32 = 19;
    pub(super) const MODEL_NAME: u32 = 21;

    pub(super) const INPUT: u32 = 2;
    pub(super) const OUTPUT: u32 = 3;
    pub(super) const CACHE_WRITE: u32 = 4;
    pub(super) const CACHE_READ: u32 = 5;
    pub(super) const THINKING_OUTPUT: u32 = 9;
    pub(super) const REPLY_OUTPUT: u32 = 10;
    pub(super) const RESPONSE_ID: u32 = 11;
}

/// Names the responses of one log or database.
///
/// A log and the database share no id and no clock, so a response is known by its counts, which both
/// have. Responses with equal counts are numbered in order.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Meter {
    recent: VecDeque<Seen>,
}

#[derive(Serialize, Deserialize)]
struct Seen {
    counts: [u64; 3],
    record: String,
    number: u64,
}

impl Meter {
    /// Reports a response. `record` identifies it within its own log or database, so that a repeat counts once.
    pub(super) fn report(
        &mut self,
        session: &NativeId,
        record: String,
        model: Option<&str>,
        usage: Usage,
        out: &mut Out<'_>,
    ) {
        let counts = [usage.input, usage.output, usage.cache_read];
        let mut equals = self.recent.iter().filter(|seen| seen.counts == counts);
        let number = match equals.clone().find(|seen| seen.record == record) {
            Some(seen) => seen.number,
            None => {
                let number = equals.next_back().map_or(0, |seen| seen.number + 1);
                if self.recent.len() >= MAX_REMEMBERED {
                    self.recent.pop_front();
                }
                self.recent.push_back(Seen { counts, record, number });
                number
            }
        };
        let [input, output, cached] = counts;
        out.response(format!("{session} {input} {output} {cached} {number}"), model, usage);
    }

    /// A row of `gen_metadata`, whose key is `row`.
    pub(super) fn generation(&mut self, session: &NativeId, row: &str, data: &[u8], out: &mut Out<'_>) {
        let Some(chat) = ProtoMessage(data).message(1) else { return };
        let Some(counts) = chat.message(field::USAGE) else { return };
        let count = |number| counts.varint(number).unwrap_or(0);
        let output = count(field::OUTPUT).max(count(field::THINKING_OUTPUT).saturating_add(count(field::REPLY_OUTPUT)));
        let usage = Usage::new(count(field::INPUT), output, count(field::CACHE_READ))
            .with_cache_writes(count(field::CACHE_WRITE), 0);
        if usage.total() > 0 {
            out.happened_at(chat.message(field::START).and_then(|start| payload::time(start.message(4)?)));
            let record = counts.text(field::RESPONSE_ID).filter(|id| !id.is_empty()).unwrap_or(row);
            self.report(session, record.to_owned(), model(chat).as_deref(), usage, out);
        }
    }
}

/// The id is often an internal one, such as `gemini-3-flash-a` for Gemini 3.5 Flash. So the name
/// that the person saw comes first, spelled as its vendor spells ids and without its effort.
fn model(chat: ProtoMessage<'_>) -> Option<String> {
    let text = |number| chat.text(number).filter(|text| !text.is_empty());
    let Some(name) = text(field::MODEL_NAME) else { return text(field::MODEL_ID).map(str::to_owned) };
    let id = name.split(" (").next()?.trim().to_lowercase().replace(' ', "-");
    Some(if id.starts_with("claude") { id.replace('.', "-") } else { id })
}
