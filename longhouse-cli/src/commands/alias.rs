//! What the shell aliases of `setup` run. The words after the CLI's name are the CLI's, so none is parsed as ours.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use longhouse::{Environment, Launch};
use longhouse_agent::setup::{ALIAS_COMMAND, helm_provider, is_refusal_before_start};
use longhouse_control::Size;

use super::attach;
use crate::Providers;
use crate::context::{Context, Globals};
use crate::failure::{Failure, Outcome};
use crate::output::{self, style};
use crate::place::absolute;

/// Returns `None` at once unless this process was started by an alias.
pub(crate) fn run(providers: Providers) -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == ALIAS_COMMAND)?;
    let name = words.next()?.into_string().ok()?;
    let args: Vec<_> = words.collect();
    if let Some(outcome) = launch(providers, &name, &args) {
        return Some(outcome.map_or_else(|failure| failure.report(false), |()| ExitCode::SUCCESS));
    }
    let error = Command::new(&name).args(args).exec();
    output::tell(style::ERROR, "error", &format!("cannot run `{name}`: {error}"));
    // As a shell would exit.
    Some(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }.into())
}

/// `None` if the command line is for the plain CLI.
fn launch(providers: Providers, name: &str, args: &[OsString]) -> Option<Outcome> {
    let size = Size::of_stdin().filter(|_| io::stdout().is_terminal())?;
    let args = args.iter().map(|arg| arg.to_str().map(str::to_owned)).collect::<Option<Vec<_>>>()?;
    let (environment, cwd) = (Environment::from_process().ok()?, absolute(".".into()).ok()?);
    let provider = helm_provider(&providers(&environment), name, &args, &cwd)?;
    let request = Launch { args, ..Launch::new(provider.as_str(), cwd) };

    // Trouble of ours must not keep a person from their agent.
    let go_plain = |failure: Failure| {
        if let Failure::Error(error) = failure {
            output::note(&format!("starting the plain `{name}`, since Longhouse cannot control it: {error}"));
        }
    };
    let context = Context::new(environment, providers, &Globals::default()).map_err(go_plain).ok()?;
    let local = context.local(name).ok()?;
    local.service().map_err(|error| go_plain(error.into())).ok()?;
    let outcome = match local.launch_in_terminal(&request, size) {
        Ok(exit) => attach::leave(exit),
        Err(error) if is_refusal_before_start(&error.code) => {
            go_plain(error.into());
            return None;
        }
        Err(error) => Err(Failure::from(error).hint(format!("`command {name}` starts the plain CLI"))),
    };
    if let Err(error) = context.machine.discard_excluded_runs() {
        output::warn(&error.to_string());
    }
    Some(outcome)
}
