//! Starting omp, and learning its session.

use std::sync::Arc;

use longhouse_control::{Error, McpServer, Pipes, Program, Result, Run};
use longhouse_core::ErrorCode;
use serde_json::{Value, json};

use super::rpc::{self, Rpc};
use super::session::Session;
use crate::common::json::list;

/// The RPC mode of no older release has been tried.
pub(super) const OLDEST: [u32; 3] = [18, 0, 0];

/// These choose another mode, or keep no session.
const UNCONTROLLABLE: &[&str] =
    &["--mode", "-p", "--print", "--no-session", "--export", "--alias", "-h", "--help", "-v", "--version"];

pub(super) async fn start(run: Run) -> Result<Arc<Session>> {
    let mut flags = run.args().iter().take_while(|arg| *arg != "--").filter_map(|arg| arg.split('=').next());
    if let Some(flag) = flags.find(|flag| UNCONTROLLABLE.contains(flag)) {
        let reason = format!("omp cannot be controlled with {flag}; leave it out, or run `omp` itself");
        return Err(Error::refused(ErrorCode::Unsupported, reason));
    }
    let path = run.find_program("omp")?;
    run.require_version(&path, OLDEST).await?;

    let program = Program::new(path).args(["--mode", "rpc"]).args(mcp_extension(&run)?).args(run.args());
    let Pipes { process, stdin, stdout, .. } = run.spawn(&program)?;
    let session = Arc::new(Session::new(run, Rpc::new(stdin)));
    let listening = session.clone();
    tokio::spawn(async move { rpc::listen(stdout, &listening.rpc, |event| listening.handle_event(event)).await });

    let Ok(offered) = session.rpc.call(json!({"type": "get_available_commands"})).await else {
        // Its exit ends the run, with what it printed as the cause.
        process.exited().await;
        return std::future::pending().await;
    };
    let is_jobs = |command: &Value| command["name"] == "jobs" && command["source"] == "builtin";
    session.state().lists_jobs = list(&offered["commands"]).iter().any(is_jobs);
    session.identify().await?;
    Ok(session)
}

/// omp has no flag for an MCP server, but reads the `.mcp.json` in an extension's folder.
fn mcp_extension(run: &Run) -> Result<Option<String>> {
    let servers = run.mcp_servers();
    if servers.is_empty() {
        return Ok(None);
    }
    let entry = |it: McpServer| (it.name, json!({"command": it.command, "args": it.args, "env": it.env}));
    let config = json!({"mcpServers": servers.into_iter().map(entry).collect::<Value>()});
    let file = run.write_private(".mcp.json", config.to_string().as_bytes())?;
    Ok(file.parent().map(|folder| format!("--extension={folder}")))
}
