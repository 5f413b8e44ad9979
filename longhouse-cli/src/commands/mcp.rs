use longhouse_agent::{Machine, ToolReply, serve_mcp, serve_mcp_from};
use longhouse_host::client::Client;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Failure, Outcome};

pub(crate) fn run(context: &Context) -> Outcome {
    let machine = context.machine.clone();
    let served = match context.host.clone() {
        Some(host) => serve_mcp_from(machine.clone(), move |tool, arguments| ask(&host, &machine, tool, &arguments)),
        None => serve_mcp(machine),
    };
    served.map_err(Failure::failed)
}

/// The user's own patterns go along, because a text has to be masked before it is cut.
fn ask(host: &Client, machine: &Machine, tool: &str, arguments: &Value) -> ToolReply {
    let call = |machine: Machine| {
        let call = json!({ "tool": tool, "arguments": arguments, "mask": machine.config().mask.patterns });
        host.post("/api/tools", &call).unwrap_or_else(ToolReply::failure)
    };
    machine.reloaded().map_or_else(ToolReply::failure, call)
}
