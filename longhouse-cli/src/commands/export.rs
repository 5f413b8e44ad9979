use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse::{Export, ExportFormat, GetSession, Mask, Selection};
use longhouse_archive::Error;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, text};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(flatten)]
    shared: Shared,
    /// What to write [default: what the ending of --out says, or else md]
    #[arg(long)]
    format: Option<Format>,
    /// Include the branches that were rewound or undone
    #[arg(long)]
    branches: bool,
    /// Only prompts and replies
    #[arg(long)]
    prose: bool,
    /// Start at this turn, counted from 1, or at the event with this locator
    #[arg(long, value_name = "TURN|LOCATOR")]
    from: Option<String>,
    /// End with this turn, or with the event that has this locator
    #[arg(long, value_name = "TURN|LOCATOR")]
    to: Option<String>,
    /// Include the subagents that it started
    #[arg(long)]
    subagents: bool,
}

impl Args {
    fn selection(&self) -> Selection {
        let Self { branches, prose, subagents, .. } = *self;
        Selection { branches, prose, from: self.from.clone(), to: self.to.clone(), subagents }
    }
}

// A session that leaves the archive, and where it goes.
#[derive(clap::Args, Debug)]
pub(super) struct Shared {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// Where to write, instead of the standard output; nothing is overwritten
    #[arg(long, short, value_name = "PATH")]
    pub(super) out: Option<Utf8PathBuf>,
    /// Leave keys, tokens and passwords in
    #[arg(long)]
    unmasked: bool,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    /// Markdown
    #[value(alias = "markdown")]
    Md,
    /// One web page that needs no other file
    Html,
    /// What `show --json` prints
    Json,
    /// The provider's exact files, with any secrets in them, in the folder --out
    Raw,
}

impl Format {
    pub(super) fn of_ending(ending: &str) -> Option<Self> {
        match ending.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "txt" => Some(Self::Md),
            "html" | "htm" => Some(Self::Html),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

impl Shared {
    pub(super) fn load(&self, context: &Context) -> Outcome<Export> {
        Ok(context.longhouse.export(&self.id, self.mask(context)?.as_ref())?)
    }

    fn mask(&self, context: &Context) -> Outcome<Option<Mask>> {
        Ok((!self.unmasked).then(|| context.machine.mask()).transpose()?)
    }
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let out = args.shared.out.as_deref();
    let format = match (args.format, out.and_then(Utf8Path::extension)) {
        (Some(format), _) => format,
        (None, Some(ending)) => Format::of_ending(ending).ok_or_else(|| {
            Failure::bad_usage(format!("an export cannot be a .{ending:.20} file"))
                .hint("end the name in .md, .html or .json, or give --format")
        })?,
        (None, None) if context.json => Format::Json,
        (None, None) => Format::Md,
    };
    let format = match format {
        Format::Raw if args.prose || args.from.is_some() || args.to.is_some() => {
            return Err(Failure::bad_usage("a raw export is whole files, so it takes no --prose, --from or --to")
                .hint("give --format md, html or json"));
        }
        Format::Raw => return raw(context, &args.shared),
        Format::Json => ExportFormat::Json,
        Format::Md => ExportFormat::Markdown,
        Format::Html => ExportFormat::Html,
    };
    let (mask, home) = (args.shared.mask(context)?, context.machine.environment().home());
    let write = |out: &mut dyn FnMut(&str) -> io::Result<()>| {
        context.longhouse.write_export(&args.shared.id, &args.selection(), mask.as_ref(), format, Some(home), out)
    };
    let is_json = format == ExportFormat::Json;
    let folder = context.machine.data_folder();
    match out {
        Some(path) => save_once_whole(context, path, |file| {
            write(&mut |piece| file.write_all(piece.as_bytes()))?;
            if is_json {
                file.write_all(b"\n")?;
            }
            Ok(())
        }),
        None if is_json => output::spooled(&folder, output::json_pieces, |out| write(&mut |piece| out.write(piece))),
        None if context.json => output::spooled(&folder, output::json_pieces, |out| {
            output::json_text_pieces(&mut |piece| out.write(piece), write)
        }),
        None => output::spooled(&folder, output::print_pieces, |out| write(&mut |piece| out.write(piece))),
    }
}

fn raw(context: &Context, args: &Shared) -> Outcome {
    let session = context.longhouse.session(GetSession::new(&args.id))?;
    let folder = args.out.clone().unwrap_or_else(|| format!("longhouse-{}", session.id).into());
    let files = context.longhouse.export_raw(session.id.as_str(), &folder)?;
    if !args.unmasked && !context.json {
        output::note("raw files are exact, so any secrets are still in them");
    }
    list(context, &files)
}

/// Like [`save`]. The document is first made in a file with no name, so one that fails or is interrupted leaves nothing.
fn save_once_whole(
    context: &Context,
    path: &Utf8Path,
    write: impl FnOnce(&mut dyn Write) -> longhouse::Result<()>,
) -> Outcome {
    if path.symlink_metadata().is_ok() {
        return Err(Error::Exists(path.to_owned()).into());
    }
    let failure = |source| file_failure(path, source);
    let folder = path.parent().filter(|folder| !folder.as_str().is_empty()).unwrap_or(".".into());
    let mut draft = BufWriter::with_capacity(64 << 10, tempfile::tempfile_in(folder).map_err(failure)?);
    write(&mut draft).map_err(|error| match error.cause::<io::Error>() {
        Some(cause) if error.kind == longhouse::ErrorKind::Failed => failure(io::Error::other(cause.to_string())),
        _ => error.into(),
    })?;
    draft.rewind().map_err(failure)?;
    save(context, path, draft.get_ref())
}

/// Writes a new file that only its owner can read, and prints its name.
pub(super) fn save(context: &Context, path: &Utf8Path, mut document: impl Read) -> Outcome {
    let failure = |source| file_failure(path, source);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path).map_err(failure)?;
    if let Err(error) = io::copy(&mut document, &mut file) {
        // Half a document would stand in the way of the next attempt.
        let _ = fs::remove_file(path);
        return Err(failure(error));
    }
    list(context, &[path.to_owned()])
}

fn file_failure(path: &Utf8Path, source: io::Error) -> Failure {
    match source.kind() {
        ErrorKind::AlreadyExists => Error::Exists(path.to_owned()).into(),
        _ => Error::Io { path: path.to_owned(), source }.into(),
    }
}

fn list(context: &Context, files: &[Utf8PathBuf]) -> Outcome {
    if context.json {
        return Ok(output::json(&json!({ "files": files }))?);
    }
    Ok(output::print(&files.iter().map(|file| text::harmless(file.as_str()) + "\n").collect::<String>())?)
}
