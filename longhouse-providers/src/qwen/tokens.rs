//! What each request spent.
//!
//! A reply and its telemetry give the same counts and share no id. Telemetry also covers summaries and subagents,
//! and a reply can lack it, so both are read and paired by their counts.

use std::collections::VecDeque;

use longhouse_core::{Billing, Response, Usage};
use serde::{Deserialize, Serialize};

use super::decode::Out;
use super::wire::Line;
use crate::common::wire::{Count, Raw, or_default, try_parse};

/// Only a background request comes between a reply and its telemetry.
const MAX_UNPAIRED: usize = 8;

/// The `uiEvent` of a `ui_telemetry` record.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Telemetry {
    #[serde(rename = "event.name")]
    pub(super) name: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) model: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) error_message: Option<String>,
    #[serde(deserialize_with = "or_default")]
    prompt_id: String,
    #[serde(deserialize_with = "or_default")]
    auth_type: String,
    input_token_count: Count,
    output_token_count: Count,
    cached_content_token_count: Count,
    thoughts_token_count: Count,
    total_token_count: Count,
}

impl Telemetry {
    pub(super) fn of(payload: Raw<'_>) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Payload {
            ui_event: Telemetry,
        }
        try_parse::<Payload>(payload).map(|payload| payload.ui_event)
    }

    /// The subagent that made the request. Its prompts' ids are `<session>#<agent>#<round>`.
    pub(super) fn agent(&self) -> Option<&str> {
        self.prompt_id.split('#').nth(1).filter(|agent| !agent.is_empty())
    }

    fn usage(&self) -> Usage {
        let counts = Counts {
            prompt_token_count: self.input_token_count,
            candidates_token_count: self.output_token_count,
            cached_content_token_count: self.cached_content_token_count,
            thoughts_token_count: self.thoughts_token_count,
            total_token_count: self.total_token_count,
        };
        counts.usage()
    }
}

/// A reply's `usageMetadata`. The prompt's count includes the cache.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Count,
    candidates_token_count: Count,
    cached_content_token_count: Count,
    thoughts_token_count: Count,
    total_token_count: Count,
}

impl Counts {
    /// Reasoning is a part of the candidates' count on OpenAI's API and not on Gemini's. The total tells which.
    fn usage(&self) -> Usage {
        let (prompt, candidates) = (self.prompt_token_count.or_zero(), self.candidates_token_count.or_zero());
        let cached = self.cached_content_token_count.or_zero();
        let unexplained = self.total_token_count.or_zero().saturating_sub(prompt).saturating_sub(candidates);
        let output = candidates.saturating_add(unexplained.min(self.thoughts_token_count.or_zero()));
        Usage::new(prompt.saturating_sub(cached), output, cached)
    }
}

/// The latest requests of which only one of the two records has been seen.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Meter {
    telemetry: VecDeque<Usage>,
    replies: VecDeque<Usage>,
}

impl Meter {
    pub(super) fn request(&mut self, line: &Line<'_>, telemetry: &Telemetry, out: &mut Out<'_>) {
        let is_relayed = telemetry.agent().is_some();
        if (is_relayed || is_first_of_pair(telemetry.usage(), &mut self.telemetry, &mut self.replies))
            && let Some(response) = report_request(line, telemetry, out)
        {
            response.relayed = is_relayed;
        }
    }

    pub(super) fn reply(&mut self, line: &Line<'_>, out: &mut Out<'_>) {
        let model = try_parse::<String>(line.model);
        if model.is_some() {
            out.facts().model.clone_from(&model);
        }
        if let Some(counts) = try_parse::<Counts>(line.usage_metadata)
            && is_first_of_pair(counts.usage(), &mut self.replies, &mut self.telemetry)
        {
            report(line, model, counts.usage(), out);
        }
    }
}

/// Takes these counts from those that the `other` kind of record left, or else leaves them in `own`.
fn is_first_of_pair(usage: Usage, own: &mut VecDeque<Usage>, other: &mut VecDeque<Usage>) -> bool {
    if let Some(position) = other.iter().rposition(|held| *held == usage) {
        other.remove(position);
        return false;
    }
    if own.len() == MAX_UNPAIRED {
        own.pop_front();
    }
    own.push_back(usage);
    true
}

pub(super) fn report_request<'o>(
    line: &Line<'_>,
    telemetry: &Telemetry,
    out: &'o mut Out<'_>,
) -> Option<&'o mut Response> {
    let response = report(line, telemetry.model.clone(), telemetry.usage(), out)?;
    response.billing = (telemetry.auth_type == "qwen-oauth").then_some(Billing::Subscription);
    Some(response)
}

/// Reports a record's tokens, unless a fork only copied it.
fn report<'o>(line: &Line<'_>, model: Option<String>, usage: Usage, out: &'o mut Out<'_>) -> Option<&'o mut Response> {
    let id = line.uuid.as_deref().filter(|_| line.forked_from.is_none() && usage.total() > 0)?;
    // A side request's model is not the session's.
    let response = out.response(id, None, usage);
    response.model = model;
    response.at = line.time();
    Some(response)
}
