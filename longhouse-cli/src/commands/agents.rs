use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Agent, ProviderId};
use serde::{Deserialize, Serialize};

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

#[derive(Serialize, Deserialize)]
struct Listed {
    provider: ProviderId,
    #[serde(flatten)]
    agent: Agent,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let only = args.provider.as_deref().map(|name| filter::provider(name, context.machine.registry())).transpose()?;
    let listed: Vec<Listed> = match &context.host {
        Some(host) => {
            let folder = camino::absolute_utf8(&args.project).map_err(Failure::bad_usage)?;
            let provider = only.map(|only| only.to_string()).unwrap_or_default();
            host.get("/api/agents", &[("folder", folder.into()), ("provider", provider)])?
        }
        None => here(context, &args.project, only.as_ref())?,
    };
    if context.json {
        return Ok(output::json(&listed)?);
    }
    Ok(output::print(&table(COLUMNS, &listed.into_iter().map(row).collect::<Vec<_>>()))?)
}

fn here(context: &Context, project: &Utf8Path, only: Option<&ProviderId>) -> Outcome<Vec<Listed>> {
    let folder = project.canonicalize_utf8().ok().filter(|folder| folder.is_dir());
    let folder = folder.ok_or_else(|| Failure::bad_usage(format!("{project} is not a folder")))?;
    let mut listed = Vec::new();
    for (provider, found) in context.machine.agents(&folder, only) {
        context::warn_of(&found.problems);
        listed.extend(found.agents.into_iter().map(|agent| Listed { provider: provider.clone(), agent }));
    }
    Ok(listed)
}

fn row(Listed { provider, agent }: Listed) -> [String; 5] {
    let about = agent.description.or(agent.mode).unwrap_or_default();
    [provider.to_string(), agent.name, name_of(&agent.origin), agent.model.unwrap_or_default(), about]
}
