//! What every command needs: the user's environment, and their archive.

use std::time::Duration;

use longhouse_agent::{Build, ConfigError, Machine, Service, service};
use longhouse_archive::{Archive, Error, SyncOptions, SyncReport};
use longhouse_core::{Environment, Problem};
use longhouse_host::PublicUrl;
use longhouse_host::client::Client;

use crate::failure::{Failure, Outcome};
use crate::library::{Library, Remote};
use crate::output::{self, Bar};

/// Long enough for another command's catch-up, and too short to be felt.
const READER_PATIENCE: Duration = Duration::from_millis(250);
const PROBLEMS_SHOWN: usize = 20;
/// The error, and its hint.
pub(crate) const NO_HOME: (&str, &str) = ("HOME is not set", "set it to the folder that holds your agents' history");

#[derive(clap::Args, Clone, Debug)]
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
    pub(crate) machine: Machine,
    /// The host that `--host` names.
    pub(crate) host: Option<Client>,
    pub(crate) json: bool,
    /// What the web page says above all else.
    pub(crate) notice: Option<&'static str>,
    no_sync: bool,
    allow_http: bool,
}

impl Context {
    pub(crate) fn new(globals: &Globals) -> Outcome<Self> {
        let environment = environment().ok_or_else(|| Failure::failed(NO_HOME.0).hint(NO_HOME.1))?;
        let host = globals.host.clone().map(|url| client(url, globals.allow_http, &environment)).transpose()?;
        Ok(Self { host, ..Self::of(environment, globals).map_err(Failure::failed)? })
    }

    /// It asks no host.
    pub(crate) fn of(environment: Environment, globals: &Globals) -> Result<Self, ConfigError> {
        let registry = longhouse_providers::registry(&environment);
        let machine = Machine::new(environment, registry)?;
        let program = longhouse_control::own_program().ok();
        let machine = machine.with_drivers(longhouse_providers::DRIVERS).with_build(build()).with_engine(program);
        let requirements = longhouse_qualify::requirements(machine.registry());
        let machine = machine.with_requirements(requirements);
        Ok(Self {
            machine,
            host: None,
            json: globals.json,
            notice: None,
            no_sync: globals.no_sync,
            allow_http: globals.allow_http,
        })
    }

    pub(crate) fn require_privacy(&self, url: &PublicUrl) -> Outcome {
        require_privacy(url, self.allow_http)
    }

    pub(crate) fn require_no_host(&self, what: &str) -> Outcome {
        if self.host.is_some() { Err(only_here(what)) } else { Ok(()) }
    }

    /// The host's archive, or else this machine's, caught up.
    pub(crate) fn library(&self) -> Outcome<Box<dyn Library>> {
        Ok(match &self.host {
            Some(host) => Box::new(Remote::new(host.clone())),
            None => Box::new(self.archive()?),
        })
    }

    /// The archive as it is.
    pub(crate) fn open(&self) -> Outcome<Archive> {
        Ok(self.machine.archive()?)
    }

    /// The archive, caught up as far as that can be done now.
    pub(crate) fn archive(&self) -> Outcome<Archive> {
        self.archive_meanwhile(|_| {})
    }

    /// The same. `meanwhile` is called again and again while an import goes on.
    pub(crate) fn archive_meanwhile(&self, meanwhile: impl FnMut(&Bar)) -> Outcome<Archive> {
        let mut archive = self.open()?;
        match self.catch_up_meanwhile(&mut archive, meanwhile) {
            Ok(report) if report.busy => {
                let why = archive.stopped_writer().unwrap_or_else(|| "another import is running".into());
                output::note(&format!("{why}; answering from what it has committed"))
            }
            Ok(_) => {}
            Err(error @ Error::Unwritable(_)) => {
                output::warn(&format!("{error}; answering from what it already holds"))
            }
            Err(error) => return Err(error.into()),
        }
        Ok(archive)
    }

    /// The service layer, over an archive that has caught up.
    pub(crate) fn service(&self) -> Outcome<Service> {
        Ok(Service::over(self.machine.clone(), self.archive()?)?)
    }

    /// Does `work` with the service layer. If the archive fails, it warns and does it without, so `work` may
    /// only see and stop runs.
    pub(crate) fn despite_damage<T>(&self, work: impl AsyncFn(&Service) -> service::Result<T>) -> Outcome<T> {
        block_on(async {
            let with_archive = async {
                let mut archive = self.machine.archive()?;
                if let Err(error) = self.catch_up(&mut archive) {
                    output::warn(&error.to_string());
                }
                work(&Service::over(self.machine.clone(), archive)?).await
            };
            match with_archive.await {
                Err(failure) if failure.is_storage_failure() => Ok(work(&self.without_archive(&failure)?).await?),
                outcome => Ok(outcome?),
            }
        })
    }

    pub(crate) fn without_archive(&self, failure: &service::Error) -> Outcome<Service> {
        output::warn(&format!("{failure}; going by the runs that Longhouse has on record"));
        Ok(Service::without_archive(self.machine.clone())?)
    }

    /// For a command that follows the archive, and so outlasts a full disk and invalid settings.
    /// It warns of each once, which is what `told` is for.
    pub(crate) fn keep_up(&self, archive: &mut Archive, told: &mut Option<String>) -> Result<(), Error> {
        let trouble = match self.catch_up(archive) {
            Err(error @ Error::Unwritable(_)) => Some(error.to_string()),
            report => report?.paused,
        };
        if let Some(new) = trouble.as_ref().filter(|new| told.as_ref() != Some(*new)) {
            output::warn(&format!("{new}; answering from what the archive already holds"));
        }
        *told = trouble;
        Ok(())
    }

    pub(crate) fn catch_up(&self, archive: &mut Archive) -> Result<SyncReport, Error> {
        self.catch_up_meanwhile(archive, |_| {})
    }

    fn catch_up_meanwhile(&self, archive: &mut Archive, meanwhile: impl FnMut(&Bar)) -> Result<SyncReport, Error> {
        if self.no_sync {
            return Ok(SyncReport::default());
        }
        let mut options = SyncOptions::default();
        options.patience = Some(READER_PATIENCE);
        sync_meanwhile(archive, &options, meanwhile)
    }
}

/// The user that this process runs for. `None` without `HOME`.
pub(crate) fn environment() -> Option<Environment> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Environment::from_variables(variables)
}

pub(crate) fn build() -> Build {
    Build::new(env!("CARGO_PKG_VERSION"), option_env!("LONGHOUSE_COMMIT"))
}

pub(crate) fn only_here(what: &str) -> Failure {
    Failure::bad_usage(format!("{what} works on this machine alone")).hint("leave out --host")
}

fn require_privacy(url: &PublicUrl, allow_http: bool) -> Outcome {
    let failure = Failure::bad_usage(format!("{url} would carry the token and the sessions unencrypted"))
        .hint("use https, or add --allow-http on a private network");
    if url.is_secure() || url.is_loopback() || allow_http { Ok(()) } else { Err(failure) }
}

fn client(url: PublicUrl, allow_http: bool, environment: &Environment) -> Outcome<Client> {
    require_privacy(&url, allow_http)?;
    let token = environment.variable("LONGHOUSE_TOKEN").ok_or_else(|| {
        Failure::bad_usage("--host needs a token in LONGHOUSE_TOKEN")
            .hint("`longhouse token create --kind owner`, on the host, makes one")
    })?;
    Ok(Client::new(url, token)?)
}

/// Runs the async part of a command. Commands that only read start no runtime.
pub(crate) fn block_on<T>(work: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::failed)?;
    runtime.block_on(work)
}

/// Syncs with a progress bar, and tells of new problems.
pub(crate) fn sync(archive: &mut Archive, options: &SyncOptions) -> Result<SyncReport, Error> {
    sync_meanwhile(archive, options, |_| {})
}

fn sync_meanwhile(
    archive: &mut Archive,
    options: &SyncOptions,
    mut meanwhile: impl FnMut(&Bar),
) -> Result<SyncReport, Error> {
    let mut bar = Bar::new("Importing");
    let report = archive.sync_with(options, |progress| {
        bar.show(progress);
        meanwhile(&bar);
    })?;
    drop(bar);
    warn_of(&report.problems);
    Ok(report)
}

pub(crate) fn warn_of(problems: &[Problem]) {
    for problem in problems.iter().take(PROBLEMS_SHOWN) {
        output::warn(&format!("{}: {}", problem.path, problem.message));
    }
    if problems.len() > PROBLEMS_SHOWN {
        output::warn(&format!("and so on, in {} more sources", problems.len() - PROBLEMS_SHOWN));
    }
}
