use std::os::unix::process::CommandExt;

use camino::Utf8PathBuf;
use longhouse::{Filters, ListSessions, Resume, ResumeAs};
use longhouse_agent::restore::ResumeCommand;
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Mode};

use super::{attach, launch};
use crate::cockpit;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::filter::FilterArgs;
use crate::output::{self, text};
use crate::place::absolute;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either [default: pick from a list]
    id: Option<String>,
    /// Go on in this other provider, as a new session that holds the conversation
    #[arg(long = "as", value_name = "PROVIDER", conflicts_with_all = ["print", "unmanaged"])]
    successor: Option<String>,
    /// With --as, the most bytes of the conversation to carry [default: 150000, or 12000 for a brief]
    #[arg(long, value_name = "BYTES", requires = "successor")]
    budget: Option<usize>,
    /// Go on in this folder [default: the one that it last ran in]
    #[arg(long, value_name = "PATH")]
    folder: Option<Utf8PathBuf>,
    /// Get the session ready, and print the provider's own command (so does --json, without --detach)
    #[arg(long)]
    print: bool,
    /// Run it with no terminal, and return once it can take input
    #[arg(long, conflicts_with_all = ["print", "unmanaged"])]
    detach: bool,
    /// Let other agents' messages start turns even while permission checks are off
    #[arg(long, conflicts_with_all = ["print", "unmanaged"])]
    accept_messages: bool,
    /// Start the provider's own command, which Longhouse then only observes
    #[arg(long)]
    unmanaged: bool,
    /// More arguments for the provider's CLI
    #[arg(last = true, value_name = "PROVIDER ARGS")]
    more: Vec<String>,
    #[command(flatten)]
    filter: FilterArgs,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let local = if args.detach { None } else { Some(context.local("a resume without --detach")?) };
    let Some(id) = choose(context, args)? else { return Ok(()) };
    let folder = args.folder.as_deref().map(absolute).transpose()?;
    if let Some(provider) = &args.successor {
        let (budget, accept_messages) = (args.budget, args.accept_messages);
        let request =
            ResumeAs { folder, budget, args: args.more.clone(), accept_messages, ..ResumeAs::new(id, provider) };
        return run_as(context, request, args.detach);
    }
    let request = Resume { id, folder, machine: None, args: args.more.clone(), accept_messages: args.accept_messages };
    let Some(local) = local else { return launch::announce(context, &context.longhouse.resume(request)?) };

    let resume = local.plan_resume(request)?;
    if !(args.print || context.json || args.unmanaged) && resume.can_be_controlled()? {
        return attach::leave(resume.in_terminal(launch::terminal()?)?);
    }
    let own = resume.own_command()?;
    if context.json {
        return Ok(output::json(&own)?);
    }
    if args.print {
        return Ok(output::print(&(shell_line(&own.launch)? + "\n"))?);
    }
    let error = own.launch.to_command().exec();
    Err(Failure::failed(format!("cannot start {}: {error}", own.launch.program)))
}

fn run_as(context: &Context, request: ResumeAs, detach: bool) -> Outcome {
    if context.json && !detach {
        return Err(Failure::bad_usage("with --as, --json prints the new session").hint("add --detach"));
    }
    let provider = ProviderId::new(request.provider.to_lowercase());
    launch::warn_if_unproven(context, &provider, Mode::Helm, Action::DetachedLaunch);
    let tell = |notes: &[String]| notes.iter().for_each(|note| output::note(note));
    let carried = if detach {
        context.longhouse.resume_as(request)?
    } else {
        let carry = context.local("a resume without --detach")?.plan_resume_as(request)?;
        if carry.has_terminal() {
            let size = launch::terminal()?;
            tell(carry.notes());
            return attach::leave(carry.in_terminal(size)?);
        }
        output::note(&format!("{provider} has no terminal UI here, so it runs detached."));
        carry.detached()?
    };
    tell(&carried.notes);
    Ok(context.print(&carried, || format!("{}\n", carried.session.id))?)
}

/// `None` if the person left the picker.
fn choose(context: &Context, args: &Args) -> Outcome<Option<String>> {
    if let Some(id) = &args.id {
        if args.filter != FilterArgs::default() {
            return Err(Failure::bad_usage("filters narrow the picker").hint("give an id or filters, not both"));
        }
        return Ok(Some(id.clone()));
    }
    if !cockpit::has_terminal() {
        return Err(Failure::bad_usage("the picker needs a terminal").hint("give an id; `longhouse` lists them"));
    }
    let filters = args.filter.filters();
    let filters = Filters { limit: filters.limit.or(Some(0)), ..filters };
    let sessions = context.longhouse.sessions(ListSessions { filters, ..ListSessions::default() })?;
    if sessions.is_empty() {
        let why = if args.filter.filters().is_narrowing() {
            "no session passes these filters"
        } else {
            "there are no sessions"
        };
        return Err(Failure::failed(why));
    }
    Ok(cockpit::pick(context, sessions)?.map(|id| id.to_string()))
}

/// For a POSIX shell. A word that a terminal would obey cannot be printed as it is, so it is refused.
fn shell_line(launch: &ResumeCommand) -> Outcome<String> {
    let unset = launch.unset.iter().filter(|name| std::env::var_os(name).is_some()).flat_map(|name| ["-u", name]);
    let set: Vec<_> = launch.set.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let mut words: Vec<&str> = unset.chain(set.iter().map(String::as_str)).collect();
    if !words.is_empty() {
        words.insert(0, "env");
    }
    words.push(launch.program.as_str());
    words.extend(launch.arguments.iter().map(String::as_str));
    let line = longhouse_agent::shell_line(&launch.folder, &words);
    if text::harmless(&line) != line {
        return Err(Failure::failed("the command holds control characters").hint("use --json"));
    }
    Ok(line)
}
