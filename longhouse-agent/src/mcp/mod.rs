//! The archive and its sessions as tools for an agent, over the Model Context Protocol.

mod catalogue;
mod input;
mod launch;
mod peers;
mod reply;
mod scope;
mod tools;

use std::fmt::Display;
use std::io;
use std::sync::Arc;

use longhouse_archive::Archive;
use longhouse_core::SessionId;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::launch::server_for_launch;
pub use self::scope::ToolScope;
use crate::{Machine, Mask, Service};

const INSTRUCTIONS: &str = "The history of this user's coding-agent sessions, from every CLI. Use recall to learn how \
                            something was done or decided before.";

/// What a tool says to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolReply {
    /// Masked, bounded and framed as data; or else the mistake.
    pub text: String,
    /// Whether the call failed.
    pub is_error: bool,
}

impl ToolReply {
    /// Calls one of the tools that read, on an archive as it is.
    pub fn from_archive(archive: &Archive, mask: &Mask, scope: &ToolScope, tool: &str, arguments: Value) -> Self {
        Self::new(tools::answer(archive, mask, scope, tool, arguments))
    }

    /// Calls `peers`, `send`, `reply` or `inbox` as the session `caller`, whose identity must have been
    /// proved. With none, only `peers` works. A task of this runtime offers a busy session its message later.
    pub async fn from_peers(
        service: &Service,
        caller: Option<&SessionId>,
        scope: ToolScope,
        tool: &str,
        arguments: Value,
    ) -> Self {
        Self::new(peers::call(service, caller, scope, tool, arguments).await)
    }

    /// Whether a tool is one of [those](Self::from_peers).
    pub fn comes_from_peers(tool: &str) -> bool {
        peers::NAMES.contains(&tool)
    }

    /// A call that failed.
    pub fn failure(error: impl Display) -> Self {
        Self { text: reply::failure(&error), is_error: true }
    }

    fn new(outcome: Result<Value, impl Display>) -> Self {
        outcome.map_or_else(Self::failure, |data| Self { text: reply::framed(&data), is_error: false })
    }
}

/// Serves MCP on this process's standard input and output, until the client closes them.
///
/// It blocks, on a runtime of its own. Every reply is masked and bounded. The settings can widen `scope`.
pub fn serve_mcp(machine: Machine, scope: ToolScope) -> io::Result<()> {
    serve_mcp_from(machine.clone(), scope.clone(), move |tool, arguments| {
        ToolReply::new(tools::call(&machine, scope.clone(), tool, arguments))
    })
}

/// Like [`serve_mcp`], but `read` answers the tools that read the archive, as by asking a host, and
/// must keep to the scope itself.
pub fn serve_mcp_from(
    machine: Machine,
    scope: ToolScope,
    read: impl Fn(&str, Value) -> ToolReply + Send + Sync + 'static,
) -> io::Result<()> {
    let answer = move |tool: &str, arguments| match ToolReply::comes_from_peers(tool) {
        true => ToolReply::new(peers::call_from_inside(&machine, scope.clone(), tool, arguments)),
        false => read(tool, arguments),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        match (Server { answer: Arc::new(answer) }).serve((input::json_lines(), tokio::io::stdout())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    });
    // A read of the standard input cannot be cancelled, so it must not be waited for.
    runtime.shutdown_background();
    served
}

type Answer = dyn Fn(&str, Value) -> ToolReply + Send + Sync;

struct Server {
    answer: Arc<Answer>,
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
        let names: Vec<_> = catalogue::tools().into_iter().map(|tool| tool.name).collect();
        if !names.contains(&request.name) {
            return Err(ErrorData::invalid_params(format!("no such tool; give one of {}", names.join(", ")), None));
        }
        let answer = self.answer.clone();
        let call = move || answer(&request.name, request.arguments.unwrap_or_default().into());
        let outcome = tokio::task::spawn_blocking(call).await;
        // A mistake goes back as a result, where the model can read it and try again.
        let reply = outcome.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let result = if reply.is_error { CallToolResult::error } else { CallToolResult::success };
        Ok(result(vec![ContentBlock::text(reply.text)]).into())
    }
}
