//! An MCP server in the settings of OpenCode or a fork.

use longhouse_control::{McpServer, Syntax, UserSetting};
use longhouse_core::Environment;
use serde_json::json;

use super::flavour::Flavour;

impl Flavour {
    pub(crate) fn mcp_setting(self, environment: &Environment, server: &McpServer) -> UserSetting {
        let file = environment.folder("XDG_CONFIG_HOME", ".config").join(format!("{0}/{0}.json", self.name));
        let file = Some(file.with_extension("jsonc")).filter(|commented| commented.exists()).unwrap_or(file);
        let command = [vec![server.command.to_string()], server.args.clone()].concat();
        let mut entry = json!({"type": "local", "command": command});
        if !server.env.is_empty() {
            entry["environment"] = json!(server.env);
        }
        UserSetting::new(file, Syntax::Jsonc, &["mcp", &server.name], entry)
    }
}
