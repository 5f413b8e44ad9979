use camino::Utf8PathBuf;
use longhouse::Restore;
use longhouse_core::control::Level;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, text};
use crate::place::absolute;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The folder to go on in, where the provider's importer needs one [default: the session's own]
    #[arg(long, value_name = "PATH")]
    folder: Option<Utf8PathBuf>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let folder = args.folder.as_deref().map(absolute).transpose()?;
    let report = context.longhouse.restore(Restore { id: args.id.clone(), dry_run: args.dry_run, folder })?;
    let session = &report.session;
    if !report.is_empty() {
        report.omitted.iter().for_each(|omission| output::note(&omission.to_string()));
        if report.level == Level::Unproven {
            output::warn(&format!("unproven: this has not been tried with the real {}", session.summary.provider));
        }
    }
    if context.json {
        return Ok(output::json(&report)?);
    }
    let (wrote, imported) = if args.dry_run { ("would write", "would import") } else { ("wrote", "imported") };
    let imports = report.imports.iter().map(|session| format!("{imported} {session}\n"));
    let files = report.files.iter().map(|file| format!("{wrote} {file}\n"));
    output::print(&text::harmless(&imports.chain(files).collect::<String>()))?;
    if report.is_empty() {
        output::note(&format!("nothing to restore: {} has all that can be put back", session.summary.provider));
    } else if !args.dry_run {
        output::note(&format!("`longhouse resume {}` goes on with it", context.short_ids([session]).of(session)));
    }
    Ok(())
}
