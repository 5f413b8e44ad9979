//! Token counts. Cursor keeps none as a rule, so they are estimated from the length of each turn.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::{NativeId, Part, Response, Tier, Usage};
use serde::{Deserialize, Serialize};

use super::Out;
use super::layout::Kind;

const CHARS_PER_TOKEN: u64 = 4;

/// Adds up the present turn, and reports it again as it grows.
///
/// A turn is named after its prompt, so a store and a transcript give it one id and it counts once.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Meter {
    /// How often each prompt, by digest, has begun a turn.
    prompts: BTreeMap<String, u32>,
    turn: Option<String>,
    at: Option<Timestamp>,
    input_chars: u64,
    output_chars: u64,
}

impl Meter {
    pub(super) fn begin_turn(&mut self, chat: &NativeId, prompt: &str, at: Option<Timestamp>) {
        let stem = Response::turn_stem(chat, prompt);
        let repeat = self.prompts.entry(stem.clone()).or_default();
        *repeat += 1;
        // What comes before the first prompt is sent with it.
        if self.turn.replace(format!("{stem}{repeat}")).is_some() {
            self.input_chars = 0;
            self.output_chars = 0;
        }
        self.at = at;
    }

    pub(super) fn is_first_turn(&self) -> bool {
        self.prompts.len() == 1 && self.prompts.values().all(|turns| *turns == 1)
    }

    pub(super) fn count_input(&mut self, text: &str) {
        self.input_chars += text.chars().count() as u64;
    }

    pub(super) fn count_output(&mut self, text: &str) {
        self.output_chars += text.chars().count() as u64;
    }

    /// Reports the turn so far, once the model has said anything in it.
    pub(super) fn report_estimate(&self, part: &Part, out: &mut Out<'_>) {
        if self.output_chars > 0 {
            // Of two reports of one turn, the archive keeps that with more output. One extra token makes
            // the store's win over an equal transcript's, since the store also has the model and the results.
            let tie_break = u64::from(Kind::of_part(part) == Some(Kind::Store));
            let [input, output] = [self.input_chars, self.output_chars].map(|chars| chars.div_ceil(CHARS_PER_TOKEN));
            self.report(Usage::new(input, output + tie_break, 0), Tier::Estimated, out);
        }
    }

    /// Reports Cursor's own count for the turn, which replaces any estimate.
    pub(super) fn report_count(&self, usage: Usage, out: &mut Out<'_>) {
        self.report(usage, Tier::TurnEnded, out);
    }

    fn report(&self, usage: Usage, tier: Tier, out: &mut Out<'_>) {
        let Some(turn) = &self.turn else { return };
        let model = out.facts().model.clone();
        let response = out.response(turn, model.as_deref(), usage);
        response.tier = tier;
        response.at = self.at;
    }
}
