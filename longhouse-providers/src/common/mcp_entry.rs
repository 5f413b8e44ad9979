//! An MCP server as most CLIs' settings describe it.

use camino::Utf8PathBuf;
use longhouse_control::{McpServer, Syntax, UserSetting};
use serde_json::{Value, json};

/// `{command, args}`, with `env` if the server has any variables.
pub fn mcp_entry(server: &McpServer) -> Value {
    let mut entry = json!({"command": server.command, "args": server.args});
    if !server.env.is_empty() {
        entry["env"] = json!(server.env);
    }
    entry
}

/// That entry in the table `mcpServers` of a settings file.
pub fn mcp_setting(file: Utf8PathBuf, syntax: Syntax, server: &McpServer) -> UserSetting {
    UserSetting::new(file, syntax, &["mcpServers", &server.name], mcp_entry(server))
}
