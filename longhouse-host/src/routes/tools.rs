//! The MCP tools, for a server that runs beside an agent on another machine.

use longhouse_agent::{Mask, ToolReply};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::TokenKind::{Coordination, Machine, Owner};
use crate::http::{Access, ApiError, Call, Result, Route, json};

const MAX_PATTERNS: usize = 100;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/tools", Access::Tokens(&[Owner, Machine, Coordination]), call_tool)
            .about("Call an MCP tool. The reply is masked and bounded", "ToolReply"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ToolCall {
    /// `search_sessions`, `get_session_detail`, `recall`, `tail` or `peers`; with a session's token,
    /// also `send`, `reply` or `inbox`.
    tool: String,
    /// As MCP gives them.
    #[serde(default)]
    arguments: Map<String, Value>,
    /// At most 100 regular expressions for secrets, beside the host's own, for the tools that read transcripts.
    #[serde(default)]
    mask: Vec<String>,
}

fn call_tool(call: &Call, input: ToolCall) -> Result {
    if input.mask.len() > MAX_PATTERNS {
        return Err(ApiError::invalid(format!("`mask` may have {MAX_PATTERNS} patterns")));
    }
    if ToolReply::comes_from_peers(&input.tool) {
        let (caller, arguments) = (call.token()?.session.as_ref(), input.arguments.into());
        let reply =
            call.service(async |service| Ok(ToolReply::from_peers(service, caller, &input.tool, arguments).await));
        return json(&reply?);
    }
    let mask = call.machine()?.mask()?.and(Mask::new(&input.mask).map_err(ApiError::invalid)?);
    call.archive(|archive| json(&ToolReply::from_archive(archive, &mask, &input.tool, input.arguments.into())))
}
