use camino::Utf8PathBuf;
use longhouse_core::{Agent, ProviderId};
use serde::Serialize;

use crate::context::{self, Context};
use crate::failure::{Failure, Outcome};
use crate::filter;
use crate::output::table::{Column, table};
use crate::output::text::name_of;
use crate::output::{self, style};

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

#[derive(Serialize)]
struct Listed<'a> {
    provider: &'a ProviderId,
    #[serde(flatten)]
    agent: &'a Agent,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let only = args.provider.as_deref().map(|name| filter::provider(name, context.machine.registry())).transpose()?;
    let folder = args.project.canonicalize_utf8().ok().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| Failure::bad_usage(format!("{} is not a folder", args.project)))?;
    let found = context.machine.agents(&folder, only.as_ref());
    found.iter().for_each(|(_, found)| context::warn_of(&found.problems));
    let listed = found.iter().flat_map(|(provider, found)| found.agents.iter().map(|agent| Listed { provider, agent }));
    if context.json {
        return Ok(output::json(&listed.collect::<Vec<_>>())?);
    }
    Ok(output::print(&table(COLUMNS, &listed.map(row).collect::<Vec<_>>()))?)
}

fn row(Listed { provider, agent }: Listed<'_>) -> [String; 5] {
    let about = agent.description.clone().or_else(|| agent.mode.clone()).unwrap_or_default();
    [provider.to_string(), agent.name.clone(), name_of(&agent.origin), agent.model.clone().unwrap_or_default(), about]
}
