use camino::{Utf8Path, Utf8PathBuf};
use longhouse_archive::FileHit;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::filter::FilterArgs;
use crate::library::Library;
use crate::output::table::{Column, table};
use crate::output::{self, sessions, style, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A file or a folder; it need not exist any more
    path: Utf8PathBuf,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let filter = args.filter.filter(context.machine.registry(), 0)?;
    let library = context.library()?;
    let mut hits = library.files(&spellings(&args.path)?, &filter)?;
    if hits.is_empty() && args.path.is_relative() && !args.path.exists() {
        hits = library.files(std::slice::from_ref(&args.path), &filter)?;
        if !hits.is_empty() {
            output::note(&format!("there is no {} here, so it was looked for in each session's folder", args.path));
        }
    }
    if context.json {
        output::json(&hits)?;
    } else if hits.is_empty() {
        output::note(&format!("no session is known to have changed or read {}", args.path));
    } else {
        output::page(&listing(&*library, &hits)?)?;
    }
    Ok(())
}

/// The path from the root, as it was typed and with its links followed.
fn spellings(path: &Utf8Path) -> Outcome<Vec<Utf8PathBuf>> {
    let typed = camino::absolute_utf8(path).map_err(|error| Failure::bad_usage(format!("{path:?}: {error}")))?;
    let real =
        typed.ancestors().find_map(|above| Some(above.canonicalize_utf8().ok()?.join(typed.strip_prefix(above).ok()?)));
    Ok(real.filter(|real| *real != typed).into_iter().chain([typed]).collect())
}

fn listing(library: &dyn Library, hits: &[FileHit]) -> Outcome<String> {
    let row = |FileHit { session, changed, read, paths, .. }: &FileHit| {
        let did = match (changed, read) {
            (true, true) => "changed, read",
            (true, false) => "changed",
            (false, _) => "read",
        };
        let cwd = session.summary.cwd.as_deref().unwrap_or_default();
        let files = match paths.first() {
            Some(only) if paths.len() == 1 => only.strip_prefix(cwd).unwrap_or(only).to_string(),
            _ => units::several(paths.len(), "file"),
        };
        Ok([
            library.short_id(session)?.to_owned(),
            units::age(session.summary.last_activity_at),
            session.summary.provider.to_string(),
            did.to_owned(),
            files,
            sessions::title(session),
        ])
    };
    let columns = [
        Column::text("ID", style::ID),
        Column::text("ACTIVE", style::FAINT).optional(2),
        Column::text("PROVIDER", style::PLAIN).optional(1),
        Column::text("DID", style::STRONG),
        Column::text("FILE", style::ACCENT),
        Column::text("TITLE", style::PLAIN),
    ];
    Ok(table(columns, &hits.iter().map(row).collect::<Outcome<Vec<_>>>()?))
}
