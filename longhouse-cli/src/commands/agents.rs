use camino::Utf8PathBuf;
use longhouse::{ListAgents, ProviderAgent};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::style;
use crate::output::table::{Column, table};
use crate::output::text::name_of;
use crate::place::absolute;

const COLUMNS: [Column; 5] = [
    Column::text("PROVIDER", style::ACCENT),
    Column::text("AGENT", style::STRONG),
    Column::text("FROM", style::PLAIN),
    Column::text("MODEL", style::PLAIN),
    Column::text("ABOUT", style::PLAIN),
];

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Only this provider's
    #[arg(long)]
    provider: Option<String>,
    /// The folder that the session would start in
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    project: Utf8PathBuf,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let request = ListAgents { provider: args.provider.clone(), folder: Some(absolute(&args.project)?) };
    let agents = context.longhouse.agents(request)?;
    Ok(context.print(&agents, || table(COLUMNS, &agents.iter().cloned().map(row).collect::<Vec<_>>()))?)
}

fn row(ProviderAgent { provider, agent, .. }: ProviderAgent) -> [String; 5] {
    let about = agent.description.or(agent.mode).unwrap_or_default();
    [provider.to_string(), agent.name, name_of(&agent.origin), agent.model.unwrap_or_default(), about]
}
