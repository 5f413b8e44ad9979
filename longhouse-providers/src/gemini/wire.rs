//! The records of a session file. Minor fields stay raw, so that an odd one costs only itself.

use serde::Deserialize;

use crate::common::wire::{Count, Raw, Str};

/// Any line of the log. A file of the older form is one header, with all of its `messages`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    /// Only a message has one.
    #[serde(borrow)]
    pub(super) id: Raw<'a>,
    #[serde(rename = "$rewindTo")]
    pub(super) rewind_to: Option<String>,
    #[serde(rename = "$patch")]
    pub(super) patch: Option<Patch>,
    /// New values for fields of the header.
    #[serde(rename = "$set")]
    pub(super) set: Option<Box<Line<'a>>>,
    pub(super) session_id: Raw<'a>,
    pub(super) start_time: Raw<'a>,
    pub(super) kind: Raw<'a>,
    pub(super) summary: Raw<'a>,
    pub(super) messages: Option<Vec<Raw<'a>>>,
}

/// Its `updates` and `orderIds` only bring the log in line with what the model is sent, as by masking old output.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Patch {
    #[serde(default)]
    pub(super) remove_ids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message<'a> {
    #[serde(borrow, default)]
    pub(super) id: Str<'a>,
    #[serde(rename = "type")]
    pub(super) kind: Str<'a>,
    pub(super) timestamp: Raw<'a>,
    pub(super) content: Raw<'a>,
    /// What was typed, where the model was sent something else.
    pub(super) display_content: Raw<'a>,
    pub(super) thoughts: Option<Vec<Thought<'a>>>,
    pub(super) tool_calls: Option<Vec<ToolCall<'a>>>,
    pub(super) tokens: Raw<'a>,
    pub(super) model: Raw<'a>,
}

#[derive(Deserialize)]
pub(super) struct Thought<'a> {
    #[serde(borrow)]
    pub(super) subject: Option<Str<'a>>,
    pub(super) description: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolCall<'a> {
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
    #[serde(default)]
    pub(super) name: Str<'a>,
    pub(super) args: Raw<'a>,
    pub(super) result: Raw<'a>,
    pub(super) result_display: Raw<'a>,
    pub(super) status: Raw<'a>,
    /// When it was last written, which for a call with a result is when it ended.
    pub(super) timestamp: Raw<'a>,
    /// The session of the subagent that it ran.
    pub(super) agent_id: Raw<'a>,
}

/// `input` includes `cached`. `thoughts` is not a part of `output`, nor `tool` of `input`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tokens {
    pub(super) input: Count,
    pub(super) output: Count,
    pub(super) cached: Count,
    pub(super) thoughts: Count,
    pub(super) tool: Count,
}
