//! The archive as tools for an agent, over the Model Context Protocol.

mod catalogue;
mod reply;
mod tools;

use std::io;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::Machine;

const INSTRUCTIONS: &str = "The history of this user's coding-agent sessions, from every CLI. Use recall to learn how \
                            something was done or decided before.";

/// Serves MCP on this process's standard input and output, until the client closes them.
///
/// It blocks, on a runtime of its own. Every reply is masked and bounded.
pub fn serve_mcp(machine: Machine) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let served = runtime.block_on(async {
        match (Server { machine }).serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    });
    // A read of the standard input cannot be cancelled, so it must not be waited for.
    runtime.shutdown_background();
    served
}

struct Server {
    machine: Machine,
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
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let machine = self.machine.clone();
        let call = move || tools::call(&machine, &request.name, request.arguments.unwrap_or_default().into());
        let outcome = tokio::task::spawn_blocking(call).await;
        // A mistake goes back as a result, where the model can read it and try again.
        let result = match outcome.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
            Ok(data) => CallToolResult::success(vec![ContentBlock::text(reply::framed(&data))]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(reply::failure(&error))]),
        };
        Ok(result.into())
    }
}
