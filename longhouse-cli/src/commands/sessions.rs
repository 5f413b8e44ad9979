use longhouse_archive::Filter;

use crate::context::Context;
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::library::Library;
use crate::output::{self, sessions};

const DEFAULT_LIMIT: usize = 20;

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
    let library = context.library()?;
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
