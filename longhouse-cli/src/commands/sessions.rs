use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use longhouse::{Backend, GetShortIds, ListSessions, Local, Session};

use crate::context::{Context, Target};
use crate::failure::Outcome;
use crate::filter::FilterArgs;
use crate::limit::Limit;
use crate::output::{self, Bar, sessions};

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
    /// Put the sessions of each branch together
    #[arg(long, value_enum)]
    by: Option<By>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
enum By {
    Branch,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    list(context, args)?;
    let is_own_history = matches!(context.target, Target::Here(_)) && context.notice.is_none();
    let is_first_screen = is_own_history && !context.json && *args == Args::default();
    if is_first_screen && let Some(risk) = longhouse_agent::setup::history_at_risk(&context.machine) {
        output::note(&format!("{risk}; `longhouse setup` keeps it in the background"));
    }
    Ok(())
}

fn list(context: &Context, args: &Args) -> Outcome {
    let filters = args.filter.filters();
    let limit = Limit::new(&filters, DEFAULT_LIMIT);
    let request = ListSessions {
        filters: limit.plus_one(filters),
        all: args.all,
        hidden: args.hidden,
        ..ListSessions::default()
    };
    if args.by == Some(By::Branch) {
        return list_by_branch(context, request, limit);
    }
    let (mut found, printed) = match &context.target {
        Target::Here(local) if !context.json => list_during_import(local, &request, limit)?,
        _ => (context.longhouse.sessions(request.clone())?, None),
    };
    let has_more = limit.cut(&mut found);
    if context.json {
        return Ok(output::json(&found)?);
    }
    // The rest of an import can show that two projects are one.
    let named = |session: &Session| (session.id.clone(), session.project.clone());
    match printed {
        Some(early) if early.iter().map(named).eq(found.iter().map(named)) => {
            limit.note_if(has_more);
            return Ok(());
        }
        // Files that were copied have times that say nothing of their sessions.
        Some(_) => output::note("the import is done, and these are the latest sessions"),
        None => {}
    }
    if !found.is_empty() {
        output::page(&sessions::listing(&context.short_ids(&found), &found))?;
        limit.note_if(has_more);
    } else if request.filters.is_narrowing() || args.hidden {
        output::note("no session passes these filters");
    } else if !context.longhouse.sessions(ListSessions { hidden: true, ..request })?.is_empty() {
        output::note("every session is hidden; `longhouse sessions --hidden` lists them");
    } else if matches!(context.target, Target::Host(_)) {
        output::note("the host has no session of yours yet");
    } else {
        output::print(&welcome(context))?;
    }
    Ok(())
}

/// The branch with the newest activity comes first. Two projects' branches of one name stay apart.
fn list_by_branch(context: &Context, request: ListSessions, limit: Limit) -> Outcome {
    let mut found = context.longhouse.sessions(request)?;
    let has_more = limit.cut(&mut found);
    let branch = |session: &Session| (session.project.clone(), session.summary.branch.clone());
    let newest_first: Vec<_> = found.iter().map(branch).collect();
    found.sort_by_cached_key(|session| {
        let own = branch(session);
        newest_first.iter().position(|other| *other == own)
    });
    if context.json {
        return Ok(output::json(&found)?);
    }
    if found.is_empty() {
        output::note("no session passes these filters");
    }
    let ids = context.short_ids(&found);
    let sections = found.chunk_by(|a, b| branch(a) == branch(b)).map(|group| sessions::of_branch(&ids, group));
    output::page(&sections.collect::<Vec<_>>().join("\n"))?;
    limit.note_if(has_more);
    Ok(())
}

/// An import takes the newest files first, so a long one need not be waited for: as soon as it fills the listing,
/// that is printed. Returns the final listing, and the one that was printed early.
fn list_during_import(
    local: &Local,
    request: &ListSessions,
    limit: Limit,
) -> Outcome<(Vec<Session>, Option<Vec<Session>>)> {
    let committed = Local::new(local.machine().clone()).catching_up(false);
    let printed = Arc::new(OnceLock::new());
    let (early, early_request) = (printed.clone(), request.clone());
    let (bar, next_look) = (Bar::default(), Mutex::new(Instant::now() + LONG_IMPORT));
    let local = local.clone().on_progress(move |progress| {
        bar.show(progress);
        let mut next_look = next_look.lock().unwrap_or_else(PoisonError::into_inner);
        if early.get().is_none() && Instant::now() >= *next_look && !matches!(progress, longhouse::Progress::Done) {
            *next_look = Instant::now() + LONG_IMPORT / 4;
            // Any failure comes again with the final listing.
            if let Ok(Some(found)) = bar.aside(|| print_if_full(&committed, &early_request, limit)) {
                early.get_or_init(|| found);
            }
        }
    });
    let found = local.sessions(request.clone())?;
    Ok((found, printed.get().cloned()))
}

fn print_if_full(committed: &Local, request: &ListSessions, limit: Limit) -> Outcome<Option<Vec<Session>>> {
    let mut found = committed.sessions(request.clone())?;
    if !limit.cut(&mut found) {
        return Ok(None);
    }
    output::print(&sessions::listing(&committed.short_ids(GetShortIds::of(&found))?, &found))?;
    output::note("these are from the newest files, and the rest is still being imported; Ctrl-C loses nothing");
    Ok(Some(found))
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
