//! The shapes of Grok's records.

use std::collections::BTreeMap;

use jiff::Timestamp;
use longhouse_core::{NativeId, Unreadable};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::common::wire::{Count, or_default, time_from_millis};

/// A line of `updates.jsonl`.
#[derive(Deserialize)]
pub(super) struct Line<'a> {
    /// When it was written, in seconds. A fork's copies are written anew.
    #[serde(default)]
    pub(super) timestamp: Count,
    #[serde(borrow)]
    pub(super) params: Option<Notification<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Notification<'a> {
    pub(super) session_id: Option<String>,
    #[serde(borrow)]
    pub(super) update: &'a RawValue,
    #[serde(rename = "_meta", default, deserialize_with = "or_default")]
    meta: Origin,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Origin {
    event_id: Option<String>,
    agent_timestamp_ms: Count,
}

impl<'a> Notification<'a> {
    /// Reads a line. Early releases wrote the notification with nothing around it.
    pub(super) fn parse(line: &'a [u8]) -> Result<Self, Unreadable> {
        let Line { timestamp, params } = serde_json::from_slice(line)?;
        let mut notification = params.map_or_else(|| serde_json::from_slice(line), Ok)?;
        let millis = &mut notification.meta.agent_timestamp_ms.0;
        *millis = millis.or(timestamp.0.map(|seconds| seconds.saturating_mul(1000)));
        Ok(notification)
    }

    pub(super) fn at(&self) -> Option<Timestamp> {
        time_from_millis(self.meta.agent_timestamp_ms.0?.try_into().ok())
    }

    /// Whether it was copied from another session. An event's id is that of its session, a dash and a count.
    pub(super) fn is_inherited_by(&self, session: &NativeId) -> bool {
        let origin = self.meta.event_id.as_deref().and_then(|id| id.rsplit_once('-'));
        origin.is_some_and(|(origin, _)| origin != session.as_str())
    }

    pub(super) fn extension(&self) -> serde_json::Result<Extension> {
        serde_json::from_str(self.update.get())
    }
}

/// An update of one of Grok's own kinds, each of which has a few of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Extension {
    #[serde(rename = "sessionUpdate")]
    pub(super) kind: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) prompt_id: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) usage: Option<TurnUsage>,
    #[serde(deserialize_with = "or_default")]
    pub(super) child_session_id: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) checkpoint_file: String,
    pub(super) target_prompt_index: Count,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TurnUsage {
    #[serde(flatten)]
    pub(super) total: Counts,
    pub(super) model_usage: BTreeMap<String, Counts>,
    /// How many of the requests were the session's own.
    pub(super) num_turns: Count,
}

/// The input includes what was read from the cache or written to it, and the output includes reasoning.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Counts {
    pub(super) input_tokens: Count,
    pub(super) output_tokens: Count,
    pub(super) cached_read_tokens: Count,
    pub(super) cache_creation_tokens: Count,
    pub(super) model_calls: Count,
    pub(super) cost_usd_ticks: Count,
}

/// The `_meta` of a chunk from the user's side.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PromptMeta {
    pub(super) prompt_index: Option<u64>,
    pub(super) model_id: Option<String>,
    /// A slash command that Grok ran itself.
    pub(super) host_turn: bool,
    pub(super) hide_from_scrollback: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Summary {
    #[serde(deserialize_with = "or_default")]
    pub(super) info: SummaryInfo,
    #[serde(deserialize_with = "or_default")]
    pub(super) session_summary: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) generated_title: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) created_at: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) parent_session_id: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) session_kind: String,
    #[serde(deserialize_with = "or_default")]
    pub(super) head_branch: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(super) git_remotes: Vec<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct SummaryInfo {
    pub(super) cwd: Option<String>,
}
