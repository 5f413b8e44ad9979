use longhouse::mcp::{self, ToolScope};

use crate::context::{Context, Target};
use crate::failure::{Failure, Outcome};
use crate::place::absolute;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Let the agent read every project, and not only the repository of this folder
    #[arg(long)]
    all_projects: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let scope = if args.all_projects { ToolScope::AllProjects } else { ToolScope::of_folder(&absolute(".".into())?) };
    let host = matches!(context.target, Target::Host(_)).then(|| context.longhouse.clone());
    mcp::serve(context.machine.clone(), scope, host).map_err(Failure::failed)
}
