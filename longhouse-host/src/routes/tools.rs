//! The MCP tools, for a server that runs beside an agent on another machine.

use longhouse_agent::{Mask, ToolReply, ToolScope};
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
    /// The main checkout of the one repository that may be read; by default, all may. A session's token
    /// reads that session's repository, whatever this says.
    repository: Option<String>,
}

fn scope(call: &Call, repository: Option<String>) -> Result<ToolScope> {
    let token = call.token()?;
    if let Some(own) = &token.session {
        let session = call.service(async |service| service.session(own.as_str()).await)?;
        return Ok(ToolScope::of_session(&session).widened_by(call.machine()?.config()));
    }
    let machine = call.app.store.linked(token)?.map(|link| link.machine);
    Ok(repository.map_or(ToolScope::AllProjects, |root| ToolScope::Repository { root, machine }))
}

fn call_tool(call: &Call, input: ToolCall) -> Result {
    if input.mask.len() > MAX_PATTERNS {
        return Err(ApiError::invalid(format!("`mask` may have {MAX_PATTERNS} patterns")));
    }
    let scope = scope(call, input.repository)?;
    if ToolReply::comes_from_peers(&input.tool) {
        let (caller, arguments) = (call.token()?.session.as_ref(), input.arguments.into());
        let reply = call
            .service(async |service| Ok(ToolReply::from_peers(service, caller, scope, &input.tool, arguments).await));
        return json(&reply?);
    }
    let mask = call.machine()?.mask()?.and(Mask::new(&input.mask).map_err(ApiError::invalid)?);
    call.archive(|archive| json(&ToolReply::from_archive(archive, &mask, &scope, &input.tool, input.arguments.into())))
}
