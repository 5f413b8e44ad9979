//! Longhouse's MCP server, as a Helm launch is given it.

use camino::Utf8Path;
use longhouse_control::McpServer;

use crate::Machine;

/// `None` if the settings say no, or this program is not `longhouse`.
///
/// A provider may start its servers with few variables, and ours must find the same archive, settings
/// and sources. So it gets those that name a place, and none that could hold a secret.
pub(crate) fn server_for_launch(machine: &Machine) -> Option<McpServer> {
    let program = machine.program().filter(|_| machine.config().helm_mcp != Some(false))?;
    let names_a_place = |&(name, value): &(&str, &str)| {
        let path = Utf8Path::new(value);
        path.is_absolute() && (name.starts_with("XDG_") || path.exists()) && !["PWD", "OLDPWD", "_"].contains(&name)
    };
    let environment = machine.environment();
    let server = McpServer::new("longhouse", program).args(["mcp"]);
    let server =
        environment.variables().filter(names_a_place).fold(server, |server, (name, value)| server.env(name, value));
    let data = camino::absolute_utf8(machine.data_folder()).ok()?;
    Some(server.env("HOME", environment.home().as_str()).env("LONGHOUSE_HOME", data))
}
