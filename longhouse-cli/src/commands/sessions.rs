use std::time::{Duration, Instant};

use longhouse_archive::{Archive, Filter};

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::library::Library;
use crate::output::{self, sessions};

const DEFAULT_LIMIT: usize = 20;
const LONG_IMPORT: Duration = Duration::from_secs(1);

#[derive(clap::Args, Debug, Default, PartialEq)]
pub(crate) struct Args {
    /// List subagents too
    #[arg(long)]
    all: bool,
    /// List the hidden sessions, and only them
    #[arg(long)]
    hidden: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let mut filter = args.filter.filter(context.machine.registry(), DEFAULT_LIMIT)?;
    (filter.subagents, filter.hidden) = (args.all, args.hidden);
    let library = match context.host {
        None if !context.json => match list_early(context, &filter)? {
            Some(archive) => Box::new(archive),
            None => return Ok(()),
        },
        _ => context.library()?,
    };
    let found = library.sessions(&filter)?;
    if context.json {
        output::json(&found)?;
    } else if !found.is_empty() {
        output::page(&sessions::listing(&*library, &found)?)?;
    } else if args.filter.is_narrowing() || args.hidden {
        output::note("no session passes these filters");
    } else if context.host.is_some() && !has_hidden(&*library)? {
        output::note("the host has no session of yours yet");
    } else if has_hidden(&*library)? {
        output::note("every session is hidden; `longhouse sessions --hidden` lists them");
    } else {
        output::print(&welcome(context))?;
    }
    Ok(())
}

/// Catches up. An import takes the newest files first, so a long one need not be waited for: as soon as it
/// fills the listing, that is printed. Returns the archive if it never came to that.
fn list_early(context: &Context, filter: &Filter) -> Outcome<Option<Archive>> {
    let (mut next_look, mut printed) = (Instant::now() + LONG_IMPORT, None);
    let archive = context.archive_meanwhile(|bar| {
        if printed.is_none() && Instant::now() >= next_look {
            next_look = Instant::now() + LONG_IMPORT / 4;
            printed = bar.aside(|| print_if_full(context, filter)).transpose();
        }
    })?;
    Ok(printed.transpose()?.is_none().then_some(archive))
}

fn print_if_full(context: &Context, filter: &Filter) -> Outcome<Option<()>> {
    let committed = context.open()?;
    let found = committed.sessions(filter)?;
    if Some(found.len()) != filter.limit {
        return Ok(None);
    }
    output::print(&sessions::listing(&committed, &found)?)?;
    output::note("these are from the newest files, and the rest is still being imported; Ctrl-C loses nothing");
    Ok(Some(()))
}

fn has_hidden(library: &dyn Library) -> Outcome<bool> {
    let mut filter = Filter::default();
    (filter.hidden, filter.limit) = (true, Some(1));
    Ok(!library.sessions(&filter)?.is_empty())
}

fn welcome(context: &Context) -> String {
    let providers: Vec<_> = context.machine.registry().iter().map(|provider| provider.id().as_str()).collect();
    let text = format!(
        "No sessions yet.\n\n\
         Longhouse looked under {home} for the history of: {providers}.\n\
         Use one of them as you always do, then run `longhouse` again. If a variable has moved\n\
         a provider's storage, set it here too.\n\n\
         What is imported stays in {data}, even after the provider deletes it.\n\
         `longhouse demo` shows a made-up history, and `longhouse doctor` says what is missing.\n\
         `longhouse --help` lists the commands.\n",
        home = context.machine.environment().home(),
        providers = providers.join(", "),
        data = context.machine.data_folder(),
    );
    output::text::harmless(&text)
}
