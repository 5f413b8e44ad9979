//! The MCP tools, for a server that runs beside an agent on another machine. The token decides their scope.

use longhouse::mcp::ToolScope;
use longhouse::{Backend, CallTool, GetSession, ToolReply};

use crate::TokenKind::{Coordination, Machine, Owner, Reader};
use crate::http::{Access, Call, Result, Route};

pub(super) fn routes() -> Vec<Route> {
    vec![Route::handled_by(Access::Tokens(&[Owner, Machine, Reader, Coordination]), call_tool)]
}

fn call_tool(call: &Call, request: CallTool) -> Result<ToolReply> {
    let (token, backend) = (call.token()?, call.backend()?.cancelled_by(call.cancellation.clone()));
    let scope = match (&token.session, request.repository.clone()) {
        (Some(own), _) => {
            ToolScope::of_session(&backend.session(GetSession::new(own))?).widened_by(backend.machine().config())
        }
        (None, Some(root)) => {
            ToolScope::Repository { root, machine: call.app.store.linked(token)?.map(|link| link.machine) }
        }
        (None, None) => ToolScope::AllProjects,
    };
    Ok(backend.call_tool_as(token.session.as_ref(), scope, request)?)
}
