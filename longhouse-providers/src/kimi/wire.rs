//! The shapes of Kimi Code's records. Each kind has a few of a struct's fields.

use serde::Deserialize;
use serde_json::Value;

use crate::common::wire::{Count, Raw, Str, TextOr, or_default};

/// A line of `wire.jsonl`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(borrow, rename = "type")]
    pub(super) kind: Str<'a>,
    pub(super) message: Raw<'a>,
    pub(super) event: Raw<'a>,
    #[serde(rename = "protocol_version")]
    pub(super) protocol_version: Raw<'a>,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) time: Option<i64>,
    #[serde(default, rename = "created_at", deserialize_with = "or_default")]
    pub(super) created_at: Option<i64>,
}

/// The fields of the rarer kinds of line.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Details {
    #[serde(deserialize_with = "or_default")]
    pub(super) model: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) model_alias: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) usage: Tokens,
    #[serde(deserialize_with = "or_default")]
    pub(super) system_prompt: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) cwd: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) reason: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) path: String,
    pub(super) count: Count,
    pub(super) environment_disclosure: Value,
    /// A file's state before its first edit of a turn.
    pub(super) entry: Value,
    pub(super) error: Value,
    pub(super) error_message: Value,
    /// Text, or in early releases a whole message.
    pub(super) summary: Value,
    pub(super) context_summary: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Tokens {
    pub(super) input_other: Count,
    pub(super) input_cache_read: Count,
    pub(super) input_cache_creation: Count,
    pub(super) output: Count,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub(super) role: String,
    pub(super) content: Vec<ContentPart>,
    #[serde(default)]
    pub(super) tool_calls: Vec<Value>,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) origin: Origin,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) tool_call_id: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) is_error: bool,
}

/// Where a message of the user's role came from. Without a `kind`, it was typed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Origin {
    pub(super) kind: Option<String>,
    pub(super) name: String,
    pub(super) trigger: String,
    pub(super) phase: String,
    /// It was sent while a turn ran.
    pub(super) in_turn: bool,
    /// One for each part at the start of the content that is a skill's text.
    pub(super) skill_activations: Vec<Value>,
    pub(super) skill_name: String,
    pub(super) plugin_id: String,
    pub(super) command_name: String,
    #[serde(alias = "commandArgs")]
    pub(super) skill_args: String,
}

#[derive(Deserialize)]
pub(super) struct ContentPart {
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default, alias = "think")]
    pub(super) text: String,
}

/// Something that happened in a step, which is one request to the model and its tool calls.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LoopEvent<'a> {
    #[serde(borrow, rename = "type")]
    pub(super) kind: Str<'a>,
    pub(super) part: Option<ContentPart>,
    pub(super) tool_call_id: Option<String>,
    pub(super) name: Option<String>,
    pub(super) args: Raw<'a>,
    pub(super) result: Option<ToolResult<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolResult<'a> {
    #[serde(borrow, default)]
    pub(super) output: TextOr<'a, ContentPart>,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) is_error: bool,
}

/// `state.json`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SessionState {
    #[serde(deserialize_with = "or_default")]
    pub(super) cwd: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) work_dir: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) title: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) custom_title: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) forked_from: Option<String>,
}
