//! What every command needs: the back end, which is picked once, and the person's own machine.

use std::io;

use jiff::Timestamp;
use longhouse::{Environment, GetShortIds, Local, Longhouse, Machine, PlainHttp, PublicUrl, Remote, Session, ShortIds};
use longhouse_agent::Build;
use longhouse_host::{HostStore, OwnerId};
use serde::Serialize;

use crate::Providers;
use crate::failure::{Failure, Outcome};
use crate::output::{self, Bar};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Everywhere")]
pub(crate) struct Globals {
    /// Print JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Answer from the archive as it is, without catching up first
    #[arg(long, global = true)]
    pub(crate) no_sync: bool,
    /// Ask this Runtime Host and not this machine, with the token in LONGHOUSE_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    pub(crate) host: Option<PublicUrl>,
    /// Reach a host by plain HTTP beyond this machine, as on a private network
    #[arg(long, global = true)]
    pub(crate) allow_http: bool,
}

#[derive(Clone)]
pub(crate) struct Context {
    /// The host that `--host` names, or else this machine.
    pub(crate) longhouse: Longhouse,
    /// This machine's settings and providers, whichever back end answers.
    pub(crate) machine: Machine,
    pub(crate) target: Target,
    pub(crate) json: bool,
    pub(crate) plain_http: PlainHttp,
    /// What the web page says above all else.
    pub(crate) notice: Option<&'static str>,
}

/// The back end by its own type, for the few commands that need more than an operation.
#[derive(Clone)]
pub(crate) enum Target {
    Here(Local),
    Host(Remote),
}

impl Context {
    pub(crate) fn new(environment: Environment, providers: Providers, globals: &Globals) -> Outcome<Self> {
        let registry = providers(&environment);
        let program = longhouse_control::own_program().ok();
        let machine = Local::open(environment, registry)?.machine().clone().with_build(build()).with_program(program);
        let plain_http = if globals.allow_http { PlainHttp::Allowed } else { PlainHttp::Refused };
        let (longhouse, target) = match globals.host.clone() {
            Some(url) => {
                let remote = remote(url, plain_http, machine.environment())?.catching_up(!globals.no_sync);
                (Longhouse::new(remote.clone()), Target::Host(remote))
            }
            None => {
                let local = local(machine.clone()).catching_up(!globals.no_sync);
                (Longhouse::new(local.clone()), Target::Here(local))
            }
        };
        Ok(Self { longhouse, machine, target, json: globals.json, plain_http, notice: None })
    }

    /// This machine, for `what` needs its terminal or its disk. With `--host` it is refused, so that nothing is ever
    /// done here in the host's place.
    pub(crate) fn local(&self, what: &str) -> Outcome<&Local> {
        match &self.target {
            Target::Here(local) => Ok(local),
            Target::Host(_) => Err(only_here(what)),
        }
    }

    /// The same back end, answering from the archive as it is.
    pub(crate) fn without_catch_up(&self) -> Longhouse {
        match self.target.clone() {
            Target::Here(local) => Longhouse::new(local.catching_up(false)),
            Target::Host(remote) => Longhouse::new(remote.catching_up(false)),
        }
    }

    /// How much of each session's id to show. A listing is worth having even if that cannot be found out.
    pub(crate) fn short_ids<'a>(&self, sessions: impl IntoIterator<Item = &'a Session>) -> ShortIds {
        let mut sessions = sessions.into_iter().peekable();
        if sessions.peek().is_none() {
            return ShortIds::default();
        }
        self.longhouse.short_ids(GetShortIds::of(sessions)).unwrap_or_default()
    }

    /// Prints `value` with `--json`, and otherwise the text for a person.
    pub(crate) fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> io::Result<()> {
        if self.json { output::json(value) } else { output::print(&text()) }
    }
}

pub(crate) fn build() -> Build {
    Build::new(env!("CARGO_PKG_VERSION"), option_env!("LONGHOUSE_COMMIT"))
}

pub(crate) fn only_here(what: &str) -> Failure {
    Failure::bad_usage(format!("{what} works on this machine alone")).hint("leave out --host")
}

fn local(machine: Machine) -> Local {
    let (bar, data_folder) = (Bar::default(), machine.data_folder());
    Local::new(machine)
        .inheriting_variables()
        .on_progress(move |progress| bar.show(progress))
        .with_reports(move || Ok(HostStore::open(&data_folder)?.states(OwnerId::LOCAL, Timestamp::now())?))
}

fn remote(url: PublicUrl, plain_http: PlainHttp, environment: &Environment) -> Outcome<Remote> {
    let token = environment.variable("LONGHOUSE_TOKEN");
    let remote = Remote::new(url, token.unwrap_or_default(), plain_http)?;
    let missing = || {
        Failure::bad_usage("--host needs a token in LONGHOUSE_TOKEN")
            .hint("`longhouse token create --kind owner`, on the host, makes one")
    };
    token.map(|_| remote).ok_or_else(missing)
}
