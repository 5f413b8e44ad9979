use std::os::unix::process::CommandExt;

use camino::Utf8PathBuf;
use longhouse_agent::restore::{Launch, Resume};
use longhouse_agent::service::{self, Service};
use longhouse_archive::{Archive, Session};
use longhouse_host::client::Client;
use serde_json::json;

use super::elsewhere::Found;
use super::launch;
use super::restore::{as_restored, failure, tell_level, tell_limits};
use crate::context::{Context, block_on};
use crate::failure::{Failure, Outcome};
use crate::filter::FilterArgs;
use crate::output::{self, text};
use crate::picker;

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// A Longhouse id, a provider's id, or the start of either [default: pick from a list]
    id: Option<String>,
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
    if let (Some(host), Args { id: Some(id), detach: true, accept_messages: false, folder: None, .. }, []) =
        (&context.host, args, &args.more[..])
    {
        return launch::announce(context, &host.post(&Client::session_path(id, "/resume"), &json!({}))?);
    }
    context.require_no_host("any `resume` but `resume ID --detach`")?;
    let archive = context.archive()?;
    let Some(id) = choose(context, &archive, args)? else { return Ok(()) };
    let (session, folder) = match Found::new(context, context.open()?, &id)? {
        found if found.is_from_elsewhere() => bring_here(context, &found, args)?,
        found => (found.session, args.folder.clone()),
    };
    let service = Service::new(context.machine.clone())?;
    let explain = |error| match error {
        service::Error::Restore(error) => failure("resume", &archive, &session, error),
        other => other.into(),
    };
    block_on(async {
        let resume = service.plan_resume(session.id.as_str(), folder).await.map_err(explain)?;
        tell_what_is_restored(&resume);
        let only_prints = args.print || context.json;
        if args.detach || !(only_prints || args.unmanaged) && service.resumes_as_helm(&session.summary.provider) {
            let terminal = launch::terminal(args.detach)?;
            let helm = service.resumption(resume).await.map_err(explain)?;
            let helm = helm.args(&args.more).accepting_messages(args.accept_messages);
            return launch::start(context, &service, helm, terminal).await;
        }
        let mut own = resume.prepare(&archive).map_err(|error| explain(error.into()))?;
        own.arguments.extend(service.own_command_args(&resume, &args.more)?);
        if context.json {
            return Ok(output::json(&json!({ "session": session, "restored": resume.restores(), "launch": own }))?);
        }
        if args.print {
            return Ok(output::print(&(shell_line(&own)? + "\n"))?);
        }
        let error = own.command().exec();
        Err(Failure::failed(format!("cannot start {}: {error}", own.program)))
    })
}

/// Gives this machine a session of its own with the same native id, and says in which folder it goes on.
fn bring_here(context: &Context, found: &Found, args: &Args) -> Outcome<(Session, Option<Utf8PathBuf>)> {
    found.require_no_owner()?;
    let fail = |error| failure("resume", &found.archive, &found.session, error);
    let resume = Resume::plan(&found.archive, &found.session, args.folder.as_deref()).map_err(fail)?;
    // A copy here that differs lacks turns that were made there.
    resume.restore.check().map_err(|reason| fail(reason.into()))?;
    output::note(&format!("bringing the session here from {}", found.session.machine));
    tell_limits(&resume.restore);
    resume.prepare(&found.archive).map_err(fail)?;
    Ok((as_restored(context, &found.session)?, Some(resume.folder().to_owned())))
}

fn tell_what_is_restored(resume: &Resume) {
    if resume.restores() {
        output::note(&format!("restoring what {} no longer has", resume.restore.session.summary.provider));
        tell_limits(&resume.restore);
    } else {
        tell_level(&resume.restore);
    }
    for path in &resume.restore.collisions {
        output::warn(&format!("{path} is not as it was kept; going on from it as it is"));
    }
}

/// `None` if the person left the picker.
fn choose(context: &Context, archive: &Archive, args: &Args) -> Outcome<Option<String>> {
    if let Some(id) = &args.id {
        if args.filter != FilterArgs::default() {
            return Err(Failure::bad_usage("filters narrow the picker").hint("give an id or filters, not both"));
        }
        return Ok(Some(id.clone()));
    }
    if !picker::has_terminal() {
        return Err(Failure::bad_usage("the picker needs a terminal").hint("give an id; `longhouse` lists them"));
    }
    let sessions = archive.sessions(&args.filter.filter(context.machine.registry(), 0)?)?;
    if sessions.is_empty() {
        let why = if args.filter.is_narrowing() { "no session passes these filters" } else { "there are no sessions" };
        return Err(Failure::failed(why));
    }
    Ok(picker::pick(context.open()?, sessions)?.map(|session| session.id.to_string()))
}

/// For a POSIX shell. A word that a terminal would obey cannot be printed as it is, so it is refused.
fn shell_line(launch: &Launch) -> Outcome<String> {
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
