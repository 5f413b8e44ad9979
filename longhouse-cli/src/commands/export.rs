use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse::{Export, GetSession, Mask, Selection};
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

    fn load(&self, context: &Context) -> Outcome<Export> {
        let mask = self.shared.mask(context)?;
        let export = context.longhouse.export_selection(&self.shared.id, &self.selection(), mask.as_ref())?;
        Ok(export.with_home(context.machine.environment().home()))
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
    let load = || args.load(context);
    let document = match format {
        Format::Raw if args.prose || args.from.is_some() || args.to.is_some() => {
            return Err(Failure::bad_usage("a raw export is whole files, so it takes no --prose, --from or --to")
                .hint("give --format md, html or json"));
        }
        Format::Raw => return raw(context, &args.shared),
        Format::Json if out.is_none() => return Ok(output::json(&load()?)?),
        Format::Json => serde_json::to_string(&load()?).map_err(Failure::failed)? + "\n",
        Format::Md => load()?.markdown(),
        Format::Html => load()?.html(),
    };
    match out {
        Some(path) => save(context, path, &document),
        None if context.json => Ok(output::json(&json!({ "text": document }))?),
        None => Ok(output::print(&document)?),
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

/// Writes a new file that only its owner can read, and prints its name.
pub(super) fn save(context: &Context, path: &Utf8Path, document: &str) -> Outcome {
    let failure = |source: std::io::Error| match source.kind() {
        ErrorKind::AlreadyExists => Error::Exists(path.to_owned()),
        _ => Error::Io { path: path.to_owned(), source },
    };
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path).map_err(failure)?;
    if let Err(error) = file.write_all(document.as_bytes()) {
        // Half a document would stand in the way of the next attempt.
        let _ = fs::remove_file(path);
        return Err(failure(error).into());
    }
    list(context, &[path.to_owned()])
}

fn list(context: &Context, files: &[Utf8PathBuf]) -> Outcome {
    if context.json {
        return Ok(output::json(&json!({ "files": files }))?);
    }
    Ok(output::print(&files.iter().map(|file| text::harmless(file.as_str()) + "\n").collect::<String>())?)
}
