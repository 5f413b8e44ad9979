//! A command for each provider that can be launched.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args as _, FromArgMatches, Subcommand};
use longhouse_agent::Service;
use longhouse_archive::Session;
use longhouse_control::{Driver, Launch, Size};
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Level, Mode};
use longhouse_providers::DRIVERS;
use serde_json::json;

use super::attach;
use crate::context::{Context, block_on};
use crate::failure::Outcome;
use crate::output;
use crate::place::PlaceArgs;

#[derive(clap::Args, Debug)]
struct Args {
    /// Run it with no terminal, and return once it can take input
    #[arg(long)]
    detach: bool,
    /// Let other agents' messages start turns even while permission checks are off
    #[arg(long)]
    accept_messages: bool,
    #[command(flatten)]
    place: PlaceArgs,
    /// Arguments for the provider's CLI. All after the first, or after `--`, are passed on as they are
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "PROVIDER ARGS")]
    more: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Launcher {
    provider: ProviderId,
    args: Args,
}

fn driver_of(command: &str) -> Option<&'static dyn Driver> {
    DRIVERS.iter().copied().find(|driver| driver.launcher() == command)
}

impl Subcommand for Launcher {
    fn augment_subcommands(command: clap::Command) -> clap::Command {
        command.subcommands(DRIVERS.iter().map(|driver| {
            let about = format!("Launch {} in this folder, so that it can be controlled", driver.provider());
            let switch = |&(name, help)| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
            let switches = driver.switches().iter().map(switch);
            let alias = Some(driver.provider().to_string()).filter(|name| *name != driver.launcher());
            Args::augment_args(clap::Command::new(driver.launcher())).aliases(alias).args(switches).about(about)
        }))
    }

    fn augment_subcommands_for_update(command: clap::Command) -> clap::Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        driver_of(name).is_some()
    }
}

impl FromArgMatches for Launcher {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let named = matches.subcommand().and_then(|(name, args)| Some((driver_of(name)?, args)));
        let (driver, args) = named.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        let switches = driver.switches().iter().filter(|(name, _)| args.get_flag(name));
        let mut args = Args::from_arg_matches(args)?;
        args.more.splice(..0, switches.map(|(name, _)| format!("--{name}")));
        Ok(Self { provider: driver.provider(), args })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|launcher| *self = launcher)
    }
}

/// It does not catch up with the sources, so a long import never delays a launch.
pub(crate) fn run(context: &Context, Launcher { provider, args }: &Launcher) -> Outcome {
    if !args.detach {
        context.require_no_host("a launch without --detach")?;
    }
    if args.accept_messages {
        context.require_no_host("--accept-messages")?;
    }
    let terminal = terminal(args.detach)?;
    let here = args.place.folder(context)?;
    let level = |known: &longhouse_core::Provider| known.capability().support(Mode::Helm, Action::Launch).level();
    if context.machine.registry().get(provider).map(level) == Some(Level::Unproven) {
        output::warn(&format!("unproven: this has not been tried with the real {provider}"));
    }
    if let Some(host) = &context.host {
        let launch = json!({ "provider": provider, "machine": args.place.on, "folder": here, "args": args.more });
        return announce(context, &host.post("/api/launch", &launch)?);
    }
    let service = Service::new(context.machine.clone())?;
    block_on(start(
        context,
        &service,
        service.new_launch(provider.clone(), here).args(&args.more).accepting_messages(args.accept_messages),
        terminal,
    ))
}

/// The size of the terminal to show a new run in, or `None` for a detached one.
pub(super) fn terminal(detach: bool) -> Outcome<Option<Size>> {
    let size = || {
        attach::terminal()
            .map_err(|failure| failure.hint("add --detach, before any arguments for the provider, to run it with none"))
    };
    (!detach).then(size).transpose()
}

pub(super) async fn start(context: &Context, service: &Service, launch: Launch, terminal: Option<Size>) -> Outcome {
    // The machine's own copy lacks any variable that is not UTF-8.
    let launch = launch.environment(std::env::vars_os());
    let Some(size) = terminal else {
        return announce(context, &service.start(launch).await?.session);
    };
    let launched = service.launch(launch.in_terminal(size)).await?;
    let departure = launched.attach(size).await?.relay().await?;
    attach::leave(departure, launched.status().await?)
}

/// Names a session that runs detached.
pub(super) fn announce(context: &Context, session: &Session) -> Outcome {
    Ok(if context.json { output::json(session) } else { output::print(&format!("{}\n", session.id)) }?)
}
