//! The records of a session file. Minor fields stay raw, so that an odd one costs only itself.

use serde::Deserialize;

use crate::common::wire::{Raw, Str, TextOr};

pub(super) type Blocks<'a> = TextOr<'a, Block<'a>>;

/// As much of an early record as tells whose file it is in.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LeadingRecord<'a> {
    #[serde(rename = "type", borrow)]
    pub(super) kind: Str<'a>,
    pub(super) id: Raw<'a>,
    pub(super) cwd: Raw<'a>,
    pub(super) parent_session: Raw<'a>,
    pub(super) model: Raw<'a>,
}

/// A record's place in the tree, for when the rest of it cannot be read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Envelope<'a> {
    #[serde(borrow)]
    pub(super) id: Option<Str<'a>>,
    pub(super) parent_id: Option<Str<'a>>,
}

/// A record of any type.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(rename = "type", borrow)]
    pub(super) kind: Str<'a>,
    pub(super) id: Option<Str<'a>>,
    pub(super) parent_id: Option<Str<'a>>,
    pub(super) timestamp: Raw<'a>,
    pub(super) message: Option<Message<'a>>,
    pub(super) summary: Option<Str<'a>>,
    #[serde(default)]
    pub(super) content: Blocks<'a>,
    pub(super) system_prompt: Option<Str<'a>>,
    pub(super) custom_type: Raw<'a>,
    pub(super) details: Raw<'a>,
    pub(super) cwd: Raw<'a>,
    pub(super) parent_session: Raw<'a>,
    pub(super) title: Raw<'a>,
    pub(super) name: Raw<'a>,
    pub(super) model: Raw<'a>,
    pub(super) model_id: Raw<'a>,
    pub(super) provider: Raw<'a>,
    pub(super) role: Raw<'a>,
    pub(super) service_tier: Raw<'a>,
    pub(super) usage: Raw<'a>,
}

/// A message of any role.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message<'a> {
    #[serde(borrow)]
    pub(super) role: Str<'a>,
    #[serde(default)]
    pub(super) content: Blocks<'a>,
    pub(super) summary: Option<Str<'a>>,
    #[serde(alias = "code")]
    pub(super) command: Option<Str<'a>>,
    pub(super) output: Option<Str<'a>>,
    pub(super) attribution: Raw<'a>,
    pub(super) synthetic: Raw<'a>,
    pub(super) sections: Raw<'a>,
    pub(super) files: Raw<'a>,
    pub(super) model: Raw<'a>,
    pub(super) provider: Raw<'a>,
    pub(super) disabled_features: Raw<'a>,
    pub(super) response_id: Raw<'a>,
    pub(super) usage: Raw<'a>,
    pub(super) stop_reason: Raw<'a>,
    pub(super) error_message: Raw<'a>,
    pub(super) tool_call_id: Raw<'a>,
    pub(super) tool_name: Raw<'a>,
    pub(super) is_error: Raw<'a>,
    pub(super) details: Raw<'a>,
    pub(super) nested_calls: Raw<'a>,
}

#[derive(Deserialize)]
pub(super) struct Block<'a> {
    #[serde(rename = "type", borrow, default)]
    pub(super) kind: Str<'a>,
    pub(super) text: Option<Str<'a>>,
    pub(super) thinking: Option<Str<'a>>,
    pub(super) redacted: Raw<'a>,
    pub(super) id: Raw<'a>,
    pub(super) name: Raw<'a>,
    pub(super) arguments: Raw<'a>,
    /// How a nested call went.
    pub(super) status: Raw<'a>,
    /// The vendor's own form of a server's tool use.
    pub(super) block: Raw<'a>,
}

/// The calls that a pi tool made itself.
#[derive(Deserialize)]
pub(super) struct NestedCalls<'a> {
    #[serde(borrow)]
    pub(super) calls: Vec<Block<'a>>,
}

/// A file that the person attached with `@` in omp.
#[derive(Deserialize)]
pub(super) struct Mention<'a> {
    #[serde(borrow)]
    pub(super) path: Str<'a>,
    #[serde(default)]
    pub(super) content: Str<'a>,
}

/// The `details` of omp's `skill-prompt`.
#[derive(Deserialize)]
pub(super) struct Skill {
    pub(super) name: String,
    pub(super) args: Option<String>,
    pub(super) prompt: Option<String>,
}
