//! The MCP tools that read, for a server that runs beside an agent on another machine.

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
            .about("Call an MCP tool that reads. The reply is masked and bounded", "ToolReply"),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ToolCall {
    /// `search_sessions`, `get_session_detail`, `recall` or `tail`.
    tool: String,
    /// As MCP gives them.
    #[serde(default)]
    arguments: Map<String, Value>,
    /// At most 100 regular expressions for secrets, beside the host's own.
    #[serde(default)]
    mask: Vec<String>,
}

fn call_tool(call: &Call, input: ToolCall) -> Result {
    if input.mask.len() > MAX_PATTERNS {
        return Err(ApiError::invalid(format!("`mask` may have {MAX_PATTERNS} patterns")));
    }
    let mask = call.machine()?.mask()?.and(Mask::new(&input.mask).map_err(ApiError::invalid)?);
    call.archive(|archive| json(&ToolReply::from_archive(archive, &mask, &input.tool, input.arguments.into())))
}
