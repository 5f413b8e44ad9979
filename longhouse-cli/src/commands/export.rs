use camino::Utf8PathBuf;
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, text};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either
    id: String,
    /// What to write
    #[arg(long)]
    format: Format,
    /// The folder to write into [default: one named after the session]
    #[arg(long, value_name = "PATH")]
    out: Option<Utf8PathBuf>,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Format {
    /// The provider's exact files, with any secrets in them
    Raw,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let archive = context.archive()?;
    let session = archive.session(&args.id)?;
    let Format::Raw = args.format;
    let folder = args.out.clone().unwrap_or_else(|| format!("longhouse-{}", session.id).into());
    let files = archive.export_raw(&session, &folder)?;
    if context.json {
        return Ok(output::json(&json!({ "files": files }))?);
    }
    Ok(output::print(&files.iter().map(|file| text::harmless(file.as_str()) + "\n").collect::<String>())?)
}
