//! A command for each provider that can be launched.

use std::sync::Arc;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args as _, FromArgMatches};
use longhouse::{Launch, Registry, Session};
use longhouse_control::{Driver, Size, WithDriver};
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Level, Mode, Support};

use super::attach;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::place::PlaceArgs;

#[derive(clap::Args, Debug)]
struct Args {
    /// Run it with no terminal, and return once it can take input
    #[arg(long)]
    detach: bool,
    /// Give the session this title, which then serves as its id
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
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

/// Each launcher's name and driver.
fn launchers(registry: &Registry) -> Vec<(String, Arc<dyn Driver>)> {
    registry.iter().filter_map(WithDriver::driver).filter_map(|driver| Some((driver.launcher()?, driver))).collect()
}

impl Launcher {
    pub(super) fn declare(command: clap::Command, registry: &Registry) -> clap::Command {
        command.subcommands(launchers(registry).into_iter().map(|(name, driver)| {
            let about = format!("Launch {} in this folder, so that it can be controlled", driver.provider());
            let switch = |&(name, help)| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
            let switches = driver.switches().iter().map(switch);
            let alias = Some(driver.provider().to_string()).filter(|alias| *alias != name);
            Args::augment_args(clap::Command::new(name)).aliases(alias).args(switches).about(about)
        }))
    }

    /// A command line for each, which starts with its name.
    pub(super) fn examples(registry: &Registry) -> Vec<String> {
        let example = |(name, driver): (String, Arc<dyn Driver>)| match driver.support(Mode::Helm, Action::Launch) {
            Support::No { .. } => format!("{name} --detach --title api"),
            _ => format!("{name} --title api"),
        };
        launchers(registry).into_iter().map(example).collect()
    }

    /// The names of those whose CLI is not installed.
    pub(super) fn absent(registry: &Registry) -> Vec<String> {
        let absent =
            registry.iter().filter(|provider| provider.installation().is_some_and(|cli| cli.program().is_none()));
        absent.filter_map(|provider| provider.driver()?.launcher()).collect()
    }

    pub(super) fn parse(name: &str, matches: &ArgMatches, registry: &Registry) -> Result<Self, clap::Error> {
        let named = launchers(registry).into_iter().find(|(launcher, _)| launcher == name);
        let (_, driver) = named.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        let switches = driver.switches().iter().filter(|(name, _)| matches.get_flag(name));
        let mut args = Args::from_arg_matches(matches)?;
        args.more.splice(..0, switches.map(|(name, _)| format!("--{name}")));
        Ok(Self { provider: driver.provider(), args })
    }
}

pub(crate) fn run(context: &Context, Launcher { provider, args }: &Launcher) -> Outcome {
    let request = Launch {
        machine: args.place.on.clone(),
        args: args.more.clone(),
        accept_messages: args.accept_messages,
        title: args.title.clone(),
        ..Launch::new(provider.as_str(), args.place.folder()?)
    };
    let in_terminal = if args.detach { None } else { Some((context.local("a launch without --detach")?, terminal()?)) };
    warn_if_unproven(context, provider, Mode::Helm, if args.detach { Action::DetachedLaunch } else { Action::Launch });
    match in_terminal {
        Some((local, size)) => attach::leave(local.launch_in_terminal(&request, size)?),
        None => announce(context, &context.longhouse.launch(request)?),
    }
}

pub(super) fn terminal() -> Outcome<Size> {
    Size::of_stdin().ok_or_else(|| {
        Failure::bad_usage("standard input is not a terminal")
            .hint("add --detach, before any arguments for the provider, to run it with none")
    })
}

pub(super) fn warn_if_unproven(context: &Context, provider: &ProviderId, mode: Mode, action: Action) {
    let known = context.machine.registry().get(provider);
    if known.is_some_and(|known| known.capability().support(mode, action).level() == Level::Unproven) {
        output::warn(&format!("unproven: this has not been tried with the real {provider}"));
    }
}

/// Names a session that runs detached.
pub(super) fn announce(context: &Context, session: &Session) -> Outcome {
    Ok(context.print(session, || format!("{}\n", session.id))?)
}
