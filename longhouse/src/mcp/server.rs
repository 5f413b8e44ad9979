//! The MCP server on the standard input and output.

use std::io;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use super::{ToolScope, blame, catalogue, input, peers, reply, repository};
use crate::{CallTool, Cancellation, Local, Longhouse, Machine, Result, ToolReply};

const INSTRUCTIONS: &str = "The history of this user's coding-agent sessions, from every CLI. Use recall to learn how \
                            something was done or decided before.";

/// Serves MCP on this process's standard input and output, until the client closes them. The settings can widen `scope`.
///
/// With a `host`, the tools that read transcripts ask that. The tools for messages always work on this machine.
pub fn serve(machine: Machine, scope: ToolScope, host: Option<Longhouse>) -> io::Result<()> {
    let server = Server(Arc::new(Tools { machine, scope, host }));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        match server.serve((input::json_lines(), tokio::io::stdout())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    });
    // A read of the standard input cannot be cancelled, so it must not be waited for.
    runtime.shutdown_background();
    served
}

struct Server(Arc<Tools>);

struct Tools {
    machine: Machine,
    scope: ToolScope,
    host: Option<Longhouse>,
}

impl Tools {
    /// It follows the settings as they are now, since a server can run for days.
    fn call(&self, mut request: CallTool, cancellation: Cancellation) -> Result<ToolReply> {
        let machine = self.machine.reloaded()?;
        let scope = self.scope.clone().widened_by(machine.config());
        if request.tool == blame::NAME {
            request.arguments = repository::ask_git(&scope, request.arguments)?;
        }
        let is_for_peers = peers::NAMES.contains(&request.tool.as_str());
        if let Some(host) = self.host.as_ref().filter(|_| !is_for_peers) {
            // The person's own patterns go along, because a text has to be masked before it is cut.
            request.mask.clone_from(&machine.config().mask.patterns);
            if let ToolScope::Repository { root, .. } = scope {
                request.repository = Some(root);
            }
            cancellation.check()?;
            return host.call_tool(request);
        }
        let local = Local::new(machine).cancelled_by(cancellation);
        let scope = scope.on(local.with_archive(|archive| Ok(archive.machine_id()?))?);
        let caller = match is_for_peers {
            true => local.with_service(async |service| Ok(service.control().own_session().await))?,
            false => None,
        };
        local.call_tool_as(caller.as_ref().map(|run| &run.session.id), scope, request)
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("longhouse", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(catalogue::tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let names: Vec<_> = catalogue::tools().into_iter().map(|tool| tool.name).collect();
        if !names.contains(&request.name) {
            return Err(ErrorData::invalid_params(format!("no such tool; give one of {}", names.join(", ")), None));
        }
        let tools = self.0.clone();
        let arguments = request.arguments.unwrap_or_default();
        let request = CallTool { tool: request.name.into(), arguments, ..CallTool::default() };
        let cancellation = Cancellation::default();
        let of_call = cancellation.clone();
        let call = tokio::task::spawn_blocking(move || tools.call(request, of_call).unwrap_or_else(reply::failed));
        let Some(outcome) = context.ct.run_until_cancelled(call).await else {
            cancellation.cancel();
            return Err(ErrorData::internal_error("the call was cancelled", None));
        };
        let reply = outcome.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let result = if reply.is_error { CallToolResult::error } else { CallToolResult::success };
        Ok(result(vec![ContentBlock::text(reply.text)]).into())
    }
}
