//! The events of `events.jsonl`. The CLI ships their schema as `schemas/session-events.schema.json`.
//!
//! Minor fields stay raw, so that an odd one costs only itself.

use serde::Deserialize;

use crate::common::wire::{Raw, Str};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(rename = "type", borrow)]
    pub(super) kind: Str<'a>,
    pub(super) id: Option<Str<'a>>,
    pub(super) timestamp: Raw<'a>,
    /// The subagent whose event it is.
    pub(super) agent_id: Raw<'a>,
    pub(super) ephemeral: Raw<'a>,
    pub(super) data: Raw<'a>,
}

/// The `data` of any event that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Data<'a> {
    #[serde(borrow)]
    pub(super) content: Option<Str<'a>>,
    pub(super) message: Option<Str<'a>>,
    pub(super) summary: Option<Str<'a>>,
    pub(super) summary_content: Option<Str<'a>>,
    pub(super) reasoning_text: Option<Str<'a>>,
    pub(super) tool_requests: Option<Vec<ToolRequest<'a>>>,
    pub(super) tool_call_id: Option<Str<'a>>,
    pub(super) tool_name: Option<Str<'a>>,
    pub(super) result: Option<ToolResult<'a>>,
    pub(super) arguments: Raw<'a>,
    pub(super) success: Raw<'a>,
    pub(super) error: Raw<'a>,
    pub(super) shell_execution: Raw<'a>,
    pub(super) is_user_requested: Raw<'a>,
    /// All that marks a subagent's event in releases that have no `agentId`.
    pub(super) parent_tool_call_id: Raw<'a>,
    pub(super) source: Raw<'a>,
    pub(super) is_autopilot_continuation: Raw<'a>,
    pub(super) attachments: Raw<'a>,
    pub(super) info_type: Raw<'a>,
    pub(super) session_id: Raw<'a>,
    pub(super) context: Raw<'a>,
    pub(super) branch: Raw<'a>,
    pub(super) model: Raw<'a>,
    pub(super) selected_model: Raw<'a>,
    pub(super) new_model: Raw<'a>,
    pub(super) usage: Raw<'a>,
    pub(super) tool_usage: Raw<'a>,
    pub(super) output_tokens: Raw<'a>,
    pub(super) compaction_tokens_used: Raw<'a>,
    pub(super) model_metrics: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolRequest<'a> {
    #[serde(borrow)]
    pub(super) tool_call_id: Option<Str<'a>>,
    #[serde(default)]
    pub(super) name: Str<'a>,
    pub(super) arguments: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolResult<'a> {
    /// What the model was given.
    #[serde(borrow)]
    pub(super) content: Option<Str<'a>>,
    /// What the person was shown. For an edit it is a diff.
    pub(super) detailed_content: Raw<'a>,
}

/// Where the CLI runs.
#[derive(Default, Deserialize)]
pub(super) struct Place {
    pub(super) cwd: Option<String>,
    pub(super) branch: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Workspace {
    pub(super) cwd: Option<String>,
    pub(super) name: Option<String>,
    /// What earlier releases call a name that the person did not give.
    pub(super) summary: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Attachment {
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(alias = "filePath")]
    pub(super) path: Option<String>,
}
