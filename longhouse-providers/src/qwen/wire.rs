//! The records of a session file. Minor fields stay raw, so that an odd one costs only itself.

use serde::Deserialize;

use crate::common::wire::{Raw, Str};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Line<'a> {
    #[serde(rename = "type", borrow)]
    pub(super) kind: Str<'a>,
    pub(super) subtype: Option<Str<'a>>,
    pub(super) uuid: Option<Str<'a>>,
    pub(super) parent_uuid: Option<Str<'a>>,
    pub(super) message: Option<Content<'a>>,
    pub(super) system_payload: Raw<'a>,
    pub(super) tool_call_result: Raw<'a>,
    pub(super) usage_metadata: Raw<'a>,
    pub(super) model: Raw<'a>,
    pub(super) timestamp: Raw<'a>,
    pub(super) session_id: Raw<'a>,
    pub(super) agent_id: Raw<'a>,
    pub(super) cwd: Raw<'a>,
    pub(super) git_branch: Raw<'a>,
    /// `real_user` for what a person typed. Early releases have none.
    pub(super) provenance: Raw<'a>,
    /// For a subagent, how a later message came to it.
    pub(super) external_input_kind: Raw<'a>,
    /// On a record that a fork copied.
    pub(super) forked_from: Raw<'a>,
}

#[derive(Deserialize)]
pub(super) struct Content<'a> {
    #[serde(borrow)]
    pub(super) parts: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ForkedFrom {
    pub(super) session_id: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CallOutcome<'a> {
    #[serde(borrow)]
    pub(super) status: Raw<'a>,
    pub(super) result_display: Raw<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AgentMeta {
    pub(super) description: Option<String>,
    pub(super) parent_agent_id: Option<String>,
}
