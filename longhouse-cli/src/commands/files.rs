use camino::{Utf8Path, Utf8PathBuf};
use longhouse::{FindFile, ShortIds};
use longhouse_archive::FileHit;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::filter::FilterArgs;
use crate::limit::Limit;
use crate::output::table::{Column, table};
use crate::output::text::fit_path;
use crate::output::{self, sessions, style, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A file or a folder, or the end of a file's path; it need not exist any more
    path: Utf8PathBuf,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let limit = Limit::new(&args.filter.filters(), 0);
    let filters = limit.plus_one(args.filter.filters());
    let find = |path, also| context.longhouse.files(FindFile { path, also, filters: filters.clone(), offset: 0 });
    let typed =
        camino::absolute_utf8(&args.path).map_err(|error| Failure::bad_usage(format!("{:?}: {error}", args.path)))?;
    let mut hits = find(typed.clone(), with_links_followed(&typed))?;
    if hits.is_empty() && args.path.is_relative() && !args.path.exists() {
        hits = find(args.path.clone(), None)?;
        if !hits.is_empty() {
            output::note(&format!("there is no {} here, so every path that ends with it was looked for", args.path));
        }
    }
    let has_more = limit.cut(&mut hits);
    if context.json {
        output::json(&hits)?;
    } else if hits.is_empty() {
        output::note(&format!("no session is known to have changed or read {}", args.path));
    } else {
        output::page(&listing(&context.short_ids(hits.iter().map(|hit| &hit.session)), &hits))?;
        limit.note_if(has_more);
    }
    Ok(())
}

/// `None` if that is the same path. Its end need not exist.
fn with_links_followed(path: &Utf8Path) -> Option<Utf8PathBuf> {
    let real =
        path.ancestors().find_map(|above| Some(above.canonicalize_utf8().ok()?.join(path.strip_prefix(above).ok()?)));
    real.filter(|real| real != path)
}

fn listing(ids: &ShortIds, hits: &[FileHit]) -> String {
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
        [
            ids.of(session).to_owned(),
            units::age(session.summary.last_activity_at),
            session.summary.provider.to_string(),
            did.to_owned(),
            files,
            sessions::title(session),
        ]
    };
    let columns = [
        Column::text("ID", style::ID),
        Column::text("ACTIVE", style::FAINT).optional(2),
        Column::text("PROVIDER", style::PLAIN).optional(1),
        Column::text("DID", style::STRONG),
        Column::text("FILE", style::ACCENT).shortened_by(fit_path),
        Column::text("TITLE", style::PLAIN),
    ];
    table(columns, &hits.iter().map(row).collect::<Vec<_>>())
}
