//! An MCP server as most CLIs' settings describe it.

use longhouse_control::McpServer;
use serde_json::{Value, json};

/// `{command, args}`, with `env` if the server has any variables.
pub fn mcp_entry(server: &McpServer) -> Value {
    let mut entry = json!({"command": server.command, "args": server.args});
    if !server.env.is_empty() {
        entry["env"] = json!(server.env);
    }
    entry
}
