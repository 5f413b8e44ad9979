//! The records of a session file. Minor fields stay raw, so that an odd one costs only itself.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::common::wire::{Str, TextOr};

pub(super) type Raw<'a> = Option<&'a RawValue>;
pub(super) type Blocks<'a> = TextOr<'a, Block<'a>>;

/// As much of an early record as tells whose file it is in.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Opening<'a> {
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
}

/// `input` excludes the cache, and `output` includes reasoning.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tokens<'a> {
    pub(super) input: Option<u64>,
    pub(super) output: Option<u64>,
    pub(super) cache_read: Option<u64>,
    pub(super) cache_write: Option<u64>,
    /// pi's share of `cache_write` that lasts an hour.
    pub(super) cache_write_1h: Option<u64>,
    /// omp's form of the same.
    pub(super) cttl: Option<CacheLifetimes>,
    #[serde(borrow)]
    pub(super) cost: Raw<'a>,
}

#[derive(Deserialize)]
pub(super) struct CacheLifetimes {
    pub(super) ephemeral1h: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Cost {
    pub(super) total: f64,
    /// Without it, `total` is only the CLI's own estimate.
    #[serde(default)]
    pub(super) total_from_provider: bool,
}

/// The `details` of an edit's result. omp lists each file when one call changed several.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Edit<'a> {
    #[serde(borrow)]
    pub(super) path: Option<Str<'a>>,
    pub(super) diff: Option<Str<'a>>,
    pub(super) is_error: bool,
    pub(super) per_file_results: Vec<Edit<'a>>,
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
