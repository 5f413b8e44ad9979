use camino::Utf8PathBuf;
use longhouse_agent::{Machine, ToolReply, ToolScope, serve_mcp, serve_mcp_from};
use longhouse_host::client::Client;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Let the agent read every project, and not only the repository of this folder
    #[arg(long)]
    all_projects: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let machine = context.machine.clone();
    let scope = if args.all_projects { ToolScope::AllProjects } else { ToolScope::of_folder(&current_folder()?) };
    let served = match context.host.clone() {
        Some(host) => serve_mcp_from(machine.clone(), scope.clone(), move |tool, arguments| {
            ask(&host, &machine, scope.clone(), tool, &arguments)
        }),
        None => serve_mcp(machine, scope),
    };
    served.map_err(Failure::failed)
}

fn current_folder() -> Outcome<Utf8PathBuf> {
    camino::absolute_utf8(".").map_err(|error| {
        Failure::failed(format!("the current folder cannot be named: {error}")).hint("start the server in a repository")
    })
}

/// The user's own patterns go along, because a text has to be masked before it is cut.
fn ask(host: &Client, machine: &Machine, scope: ToolScope, tool: &str, arguments: &Value) -> ToolReply {
    let call = |machine: Machine| {
        let mut call = json!({ "tool": tool, "arguments": arguments, "mask": machine.config().mask.patterns });
        if let ToolScope::Repository { root, .. } = scope.widened_by(machine.config()) {
            call["repository"] = json!(root);
        }
        host.post("/api/tools", &call).unwrap_or_else(ToolReply::failure)
    };
    machine.reloaded().map_or_else(ToolReply::failure, call)
}
