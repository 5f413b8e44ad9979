//! The commands. Each has a file, with its arguments and what it prints.

mod act;
mod agents;
pub(crate) mod alias;
mod attach;
mod blame;
mod completions;
mod connect;
mod demo;
mod diff;
mod doctor;
mod embed;
mod export;
mod files;
mod handoff;
mod help;
mod inject;
mod launch;
mod machines;
mod manual;
mod mcp;
mod move_host;
mod notify;
mod owner;
mod parse;
mod prices;
mod privacy;
mod proofs;
mod providers;
mod qualify;
mod recall;
mod rename;
mod repair;
mod report;
mod restore;
mod resume;
mod run;
mod search;
mod serve;
mod services;
mod sessions;
mod setup;
mod show;
mod status;
mod statusline;
mod sync;
mod tail;
mod token;
mod tripwires;
mod upkeep;
mod usage;
mod wall;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Args as _, FromArgMatches, Subcommand};
use longhouse::{Environment, Registry};

use self::launch::Launcher;
use crate::Providers;
use crate::context::{Context, Globals, only_here};
use crate::failure::{Failure, Outcome};

const ABOUT: &str = "One archive for every coding-agent CLI";

/// A command line, parsed.
pub(crate) struct Cli {
    command: Command,
    /// The filters of the listing, where they stand before another command.
    has_stray_filters: bool,
    globals: Globals,
    providers: Providers,
}

#[derive(Subcommand, Debug)]
// Building the arguments of every command would be a tenth of a listing's time.
#[command(defer = true)]
enum Command {
    /// List sessions, newest activity first
    #[command(alias = "ls")]
    Sessions(sessions::Args),
    /// Find sessions by their words
    Search(search::Args),
    /// Answer a question with passages from past sessions
    Recall(recall::Args),
    /// Let `recall` find by meaning, with a 23 MB model that is fetched once and runs here
    Embed(embed::Args),
    /// Print a session
    Show(show::Args),
    /// Print the last events of a session
    Tail(tail::Args),
    #[command(skip)]
    Launch(Launcher),
    /// Run one turn of a provider with no terminal, and print the reply; exit 1 unless it completes
    Run(run::Args),
    /// Show what waits for you, what runs, and what ran lately
    Wall(wall::Args),
    /// Show what a session is doing, and what can be done to it
    Status(status::Args),
    /// Start a turn in a session, now or once it is idle
    Send(act::SendArgs),
    /// Take back what `send --queue` holds
    Unqueue(act::UnqueueArgs),
    /// Add to the turn that a session is running
    Steer(act::TextArgs),
    /// Stop the turn that a session is running
    Interrupt(act::Target),
    /// Resolve a session's pending permission or question
    Answer(act::AnswerArgs),
    /// End the processes of some sessions, or of all
    Terminate(act::TerminateArgs),
    /// Add a file to a session as context, with no reply
    Inject(inject::Args),
    /// Wait until sessions are idle, blocked or ended; exit 4 on a timeout
    Wait(status::WaitArgs),
    /// Take a session off the wall and refuse new input to it; no process is ended
    Close(status::Args),
    /// Open a closed session again
    Reopen(status::Args),
    /// Show a running session in this terminal; Ctrl-\ leaves it running
    Attach(attach::Args),
    /// Go on with a session in its provider's CLI, restoring it first if need be
    Resume(resume::Args),
    /// Put a session that its provider deleted back where the provider looks
    Restore(restore::Args),
    /// List the sessions that changed or read a file or folder
    Files(files::Args),
    /// Name the session, prompt and edit behind each line of a file, or the sessions behind a commit
    Blame(blame::Args),
    /// Show what a session and its subagents changed
    Diff(diff::Args),
    /// Write up the last day or another period as Markdown, with its secrets masked
    Report(report::Args),
    /// Add up tokens and cost
    Usage(usage::Args),
    /// Check today's spending against your limits; exit 3 if one is passed
    Tripwires(tripwires::Args),
    /// Say where the prices come from
    Prices(prices::Args),
    /// Take a session out of listings and searches
    Hide(privacy::Args),
    /// Bring a hidden session back
    Unhide(privacy::Args),
    /// Remove sessions from the archive for good
    Forget(privacy::ForgetArgs),
    /// Give a session a title
    Rename(rename::Args),
    /// Write a session out, with its secrets masked
    Export(export::Args),
    /// Write a brief with which another agent can carry a session on
    Handoff(handoff::Args),
    /// Import what is new
    Sync(sync::Args),
    /// Keep the archive current, in the foreground or as a user service
    Watch(watch::Args),
    /// Let an agent search the archive: an MCP server on the standard input and output
    Mcp(mcp::Args),
    /// Print a provider's file without importing it
    Parse(parse::Args),
    /// Show each provider's storage, CLI and capabilities
    Providers(providers::Args),
    /// Prove what the installed CLIs can do, with no account and no tokens; exit 1 unless all holds
    Qualify(qualify::Args),
    /// List, audit or publish the proofs that `qualify` made
    #[command(subcommand)]
    Proofs(proofs::Command),
    /// List the agents that the providers can run as
    Agents(agents::Args),
    /// Show Longhouse's builds and processes, and the health of each adapter
    #[command(visible_alias = "health")]
    Services,
    /// Explain what is missing or wrong here, and the way out; exit 1 on a failure
    Doctor,
    /// Set up the background service, MCP, quota, notifications and shell aliases, or take that back
    Setup(setup::Args),
    /// Be Claude Code's status line, and keep the quota that it reports
    Statusline(statusline::Args),
    /// Look around a made-up history, in the terminal and on the web page
    Demo(demo::Args),
    /// Send a trial notification to the places that the settings name
    Notify,
    /// Preview a repair of the catalog, or apply it
    Repair(repair::Args),
    /// Hash all the evidence again; exit 1 on damage
    Verify,
    /// Make the summaries, totals and search index again from the evidence
    Rebuild,
    /// Copy the archive into a folder, even while it is in use
    Backup(upkeep::CopyArgs),
    /// Copy all that is sound in a damaged archive into a folder
    Salvage(upkeep::CopyArgs),
    /// Serve the web page and the API
    Serve(serve::Args),
    /// Make, list and revoke the host's tokens
    Token(token::Args),
    /// Add, list and remove the host's owners
    Owner(owner::Args),
    /// Copy this machine's SQLite host to PostgreSQL and a bucket, and verify the copy
    MoveHost(crate::storage::StorageArgs),
    /// Enrol this machine with a host, which then gets every session outside the excluded folders
    Connect(connect::Args),
    /// Undo `connect`; what was shipped stays on the host
    Disconnect(connect::DisconnectArgs),
    /// Import what is new, and send it to the host
    Ship,
    /// List a host's machines, with their lag
    Machines(machines::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Write a man page for each command into a folder
    Man {
        /// The folder, such as ~/.local/share/man/man1; earlier pages there are replaced
        folder: camino::Utf8PathBuf,
    },
}

impl Cli {
    /// The commands and their flags, with a launcher for each provider that has one.
    fn declaration(registry: &Registry) -> clap::Command {
        let command = Command::augment_subcommands(clap::Command::new("longhouse"));
        let command = Globals::augment_args(sessions::Args::augment_args(Launcher::declare(command, registry)));
        let long_about = format!("{ABOUT}\n\nWith no command, it imports what is new and lists recent sessions.");
        command.version(crate::context::build().to_string()).about(ABOUT).long_about(long_about).max_term_width(110)
    }

    pub(crate) fn parse(
        providers: Providers,
        words: impl IntoIterator<Item = impl Into<OsString> + Clone>,
    ) -> Result<Self, clap::Error> {
        let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
        // Only launchers, help and mistakes need the providers, which take a while to make.
        let no_providers = &Registry::default();
        if words.get(1).and_then(|word| word.to_str()).is_some_and(Command::has_subcommand)
            && let Ok(matches) = Self::declaration(no_providers).try_get_matches_from(&words)
        {
            return Self::from_matches(&matches, no_providers, providers);
        }
        let registry = &own_registry(providers);
        let matches = match Self::declaration(registry).try_get_matches_from(&words) {
            // The grouped help is made only when it is asked for.
            Err(error) if error.kind() == clap::error::ErrorKind::DisplayHelp => {
                let (launchers, absent) = (Launcher::examples(registry), Launcher::absent(registry));
                help::grouped(Self::declaration(registry), &launchers, &absent).try_get_matches_from(&words)?
            }
            parsed => parsed.map_err(|error| help::redirect(&error, Self::declaration(registry)).unwrap_or(error))?,
        };
        Self::from_matches(&matches, registry, providers)
    }

    fn from_matches(
        matches: &clap::ArgMatches,
        registry: &Registry,
        providers: Providers,
    ) -> Result<Self, clap::Error> {
        let listing = sessions::Args::from_arg_matches(matches)?;
        let has_stray_filters = matches.subcommand().is_some() && listing != sessions::Args::default();
        let command = match matches.subcommand() {
            None => Command::Sessions(listing),
            Some((name, _)) if Command::has_subcommand(name) => Command::from_arg_matches(matches)?,
            Some((name, matches)) => Command::Launch(Launcher::parse(name, matches, registry)?),
        };
        Ok(Self { command, has_stray_filters, globals: Globals::from_arg_matches(matches)?, providers })
    }

    pub(crate) fn run(self) -> ExitCode {
        let (globals, providers) = (self.globals.clone(), self.providers);
        let prints_lines = matches!(self.command, Command::Tail(_) | Command::Wall(_) | Command::Watch(_));
        match self.run_with(|| Context::new(Environment::from_process()?, providers, &globals)) {
            Ok(()) => ExitCode::SUCCESS,
            // A report that tells of its own failure, as that of a turn does, stays the only value.
            Err(failure) => failure.report(globals.json && (prints_lines || !crate::output::has_printed_json())),
        }
    }

    /// `demo` and `doctor` work even where the person's own context cannot be made.
    fn run_with(self, context: impl FnOnce() -> Outcome<Context>) -> Outcome {
        if self.has_stray_filters {
            return Err(
                Failure::bad_usage("filters go after the command").hint("as in `longhouse search leak --since 2w`")
            );
        }
        if self.globals.host.is_some() && self.command.needs_this_machine() {
            return Err(only_here("this command"));
        }
        match self.command {
            Command::Demo(args) => demo::run(self.providers, &self.globals, &args),
            Command::Doctor => doctor::run(context(), self.globals.json),
            Command::Setup(args) => setup::run(context, self.globals.json, &args),
            Command::Statusline(args) => statusline::run(self.providers, self.globals.json, &args),
            Command::Completions(args) => {
                completions::run(Self::declaration(&own_registry(self.providers)), &args, context)
            }
            Command::Man { folder } => {
                let registry = &own_registry(self.providers);
                manual::pages(help::with_examples(Self::declaration(registry), &Launcher::examples(registry)), &folder)
            }
            command => {
                let context = context()?;
                let outcome = command.run(&context);
                // The command may have ended a run, or one may have ended since the last.
                if let Err(error) = context.machine.discard_excluded_runs() {
                    crate::output::warn(&error.to_string());
                }
                outcome
            }
        }
    }
}

/// The person's settings can add launchers. Help is given even with no home.
fn own_registry(providers: Providers) -> Registry {
    providers(&Environment::from_process().unwrap_or_else(|_| Environment::new("/")))
}

impl Command {
    /// Whether it works on this terminal or this disk, and so refuses `--host`.
    fn needs_this_machine(&self) -> bool {
        use Command::*;
        let uses_files = matches!(self, Parse(_) | Backup(_) | Salvage(_) | Owner(_) | MoveHost(_) | Demo(_));
        let uses_link = matches!(self, Connect(_) | Disconnect(_) | Ship);
        let uses_files = uses_files || matches!(self, Setup(_) | Statusline(_));
        uses_files || uses_link || matches!(self, Attach(_) | Watch(_) | Serve(_) | Qualify(_))
    }

    fn run(self, context: &Context) -> Outcome {
        match self {
            Command::Demo(_) | Command::Doctor | Command::Completions(_) | Command::Man { .. } => {
                unreachable!("they need no context, or make their own")
            }
            Command::Setup(_) | Command::Statusline(_) => unreachable!("they make their own context, if any"),
            Command::Sessions(args) => sessions::run(context, &args),
            Command::Search(args) => search::run(context, &args),
            Command::Recall(args) => recall::run(context, &args),
            Command::Embed(args) => embed::run(context, &args),
            Command::Show(args) => show::run(context, &args),
            Command::Tail(args) => tail::run(context, &args),
            Command::Launch(launcher) => launch::run(context, &launcher),
            Command::Run(args) => run::run(context, &args),
            Command::Wall(args) => wall::run(context, &args),
            Command::Status(args) => status::run(context, &args),
            Command::Send(args) => act::send(context, &args),
            Command::Unqueue(args) => act::unqueue(context, &args),
            Command::Steer(args) => act::steer(context, &args),
            Command::Interrupt(args) => act::interrupt(context, &args),
            Command::Answer(args) => act::answer(context, &args),
            Command::Inject(args) => inject::run(context, &args),
            Command::Terminate(args) => act::terminate(context, &args),
            Command::Wait(args) => status::wait(context, &args),
            Command::Close(args) => status::close(context, &args),
            Command::Reopen(args) => status::reopen(context, &args),
            Command::Attach(args) => attach::run(context, &args),
            Command::Resume(args) => resume::run(context, &args),
            Command::Restore(args) => restore::run(context, &args),
            Command::Files(args) => files::run(context, &args),
            Command::Blame(args) => blame::run(context, &args),
            Command::Diff(args) => diff::run(context, &args),
            Command::Report(args) => report::run(context, &args),
            Command::Usage(args) => usage::run(context, &args),
            Command::Tripwires(args) => tripwires::run(context, &args),
            Command::Prices(args) => prices::run(context, &args),
            Command::Hide(args) => privacy::hide(context, &args),
            Command::Unhide(args) => privacy::unhide(context, &args),
            Command::Forget(args) => privacy::forget(context, &args),
            Command::Rename(args) => rename::run(context, &args),
            Command::Export(args) => export::run(context, &args),
            Command::Handoff(args) => handoff::run(context, &args),
            Command::Sync(args) => sync::run(context, &args),
            Command::Watch(args) => watch::run(context, &args),
            Command::Mcp(args) => mcp::run(context, &args),
            Command::Parse(args) => parse::run(context, &args),
            Command::Providers(args) => providers::run(context, &args),
            Command::Qualify(args) => qualify::run(context, &args),
            Command::Proofs(command) => proofs::run(context, &command),
            Command::Agents(args) => agents::run(context, &args),
            Command::Services => services::run(context),
            Command::Notify => notify::run(context),
            Command::Repair(args) => repair::run(context, &args),
            Command::Verify => upkeep::verify(context),
            Command::Rebuild => upkeep::rebuild(context),
            Command::Backup(args) => upkeep::backup(context, &args),
            Command::Salvage(args) => upkeep::salvage(context, &args),
            Command::Serve(args) => serve::run(context, &args),
            Command::Token(args) => token::run(context, &args),
            Command::Owner(args) => owner::run(context, &args),
            Command::MoveHost(args) => move_host::run(context, &args),
            Command::Connect(args) => connect::connect(context, &args),
            Command::Disconnect(args) => connect::disconnect(context, &args),
            Command::Ship => connect::ship(context),
            Command::Machines(args) => machines::run(context, &args),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn built_in() -> Registry {
        longhouse::registry(&Environment::new("/nonexistent"))
    }

    #[test]
    fn the_arguments_are_consistent() {
        Cli::declaration(&built_in()).debug_assert();
    }

    /// A doc comment on a flattened struct of arguments would take its place.
    #[test]
    fn each_command_has_a_summary_of_its_own() {
        let mut command = Cli::declaration(&built_in());
        command.build();
        let mut seen = std::collections::HashSet::new();
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            let summary = inner.get_about().map(ToString::to_string);
            assert!(summary.is_some() && seen.insert(summary), "{}", inner.get_name());
        }
    }

    fn spellings(command: &clap::Command, parent: &clap::Command, path: &str) -> Vec<String> {
        let argument = |argument: &clap::Arg| {
            let name =
                argument.get_long().map_or_else(|| format!("<{}>", argument.get_id()), |long| format!("--{long}"));
            let values = argument.get_possible_values().into_iter().map(|value| format!(" {}", value.get_name()));
            let short = argument.get_short().map(|short| format!(" or -{short}"));
            let form = if argument.is_required_set() { " is required" } else { "" };
            values.chain(short).chain([form.into()]).map(move |rest| format!("{path} {name}{rest}"))
        };
        let inner = |inner: &clap::Command| spellings(inner, command, &format!("{path} {}", inner.get_name()));
        let aliases = command.get_all_aliases().map(|alias| format!("{path} is also {alias}"));
        let is_inherited = |argument: &clap::Arg| {
            argument.is_global_set() && parent.get_arguments().any(|above| above.get_id() == argument.get_id())
        };
        let arguments =
            command.get_arguments().filter(|argument| argument.get_id() != "help" && !is_inherited(argument));
        let own = [path.to_owned()].into_iter().chain(aliases).chain(arguments.flat_map(argument));
        own.chain(command.get_subcommands().flat_map(inner)).collect()
    }

    /// A line that goes from the snapshot is a broken promise.
    #[test]
    fn the_commands_and_flags() {
        let mut command = Cli::declaration(&built_in()).disable_help_subcommand(true);
        command.build();
        let mut lines = spellings(&command, &clap::Command::default(), "longhouse");
        lines.retain(|line| !line.ends_with("--negative-control")); // It is in no released build.
        lines.sort();
        insta::assert_snapshot!(lines.join("\n"));
    }
}
