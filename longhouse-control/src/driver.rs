//! What a provider implements.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Action, Capability, ControlSurface, Mode, Phase, Receipt, Refusal, Support};
use longhouse_core::{Environment, NativeId, ProviderId};

use crate::console::Console;
use crate::{Error, KeptOption, ProcessIdentity, Result, Run};

/// The drivers that a program works with. Its supervisors need the same ones.
pub type Drivers = &'static [&'static dyn Driver];

/// Starts one provider's CLI. It holds no state: a session's state is in its [`ControlSurface`].
#[async_trait]
pub trait Driver: Capability {
    /// The provider.
    fn provider(&self) -> ProviderId;

    /// The `longhouse` command that launches it.
    fn launcher(&self) -> String {
        self.provider().to_string()
    }

    /// Switches that the driver itself takes out of a launch's arguments: each name, without its
    /// dashes, and its help.
    fn switches(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether a launch with these arguments runs tools without asking. Where settings can turn the
    /// checks off too, the driver also calls [`Run::report_permission_checks_off`].
    fn skips_permission_checks(&self, _args: &[String]) -> bool {
        false
    }

    /// The oldest version of the CLI that it launches.
    fn oldest_version(&self) -> Option<[u32; 3]> {
        None
    }

    /// The options of its CLI that a session keeps for its later runs.
    fn kept_options(&self) -> &'static [KeptOption] {
        &[]
    }

    /// The variables that choose its CLI's profile, which a session keeps too. One whose name ends in
    /// `_DIR` or `_HOME` is taken for a folder. None may hold a secret.
    fn profile_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Starts the provider's processes through `run`, inside the supervisor.
    ///
    /// It may return before the provider is ready, and must have started the terminal UI unless the
    /// run is detached. After an error, whatever it started is ended.
    async fn start(&self, run: Run) -> Result<Arc<dyn ControlSurface>>;

    /// How it runs a Console turn, if it can.
    fn console(&self) -> Option<&'static dyn Console> {
        None
    }

    /// How it takes context with no reply, if it can.
    fn injector(&self) -> Option<&'static dyn Injector> {
        None
    }

    /// Where the provider keeps this conversation, if it has it. Without that, a resume is refused.
    fn native_state(&self, _environment: &Environment, _session: &NativeId) -> Option<Utf8PathBuf> {
        None
    }

    /// The sessions that the provider's own evidence shows to be running, whoever started them.
    fn sightings(&self, _environment: &Environment) -> Vec<Sighting> {
        Vec::new()
    }

    /// How long one answer of [`sightings`](Self::sightings) may be shown, where asking is costly.
    fn sightings_last(&self) -> Duration {
        Duration::ZERO
    }
}

/// Adds context to a provider's conversation, whether or not it is running.
#[async_trait]
pub trait Injector: Send + Sync {
    /// Stores `text` for the model to see in the next turn, and starts none. An error promises that
    /// nothing was stored.
    async fn inject(&self, environment: &Environment, session: &NativeId, text: &str) -> Result<Receipt>;
}

/// Evidence that a session is running.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sighting {
    /// The session.
    pub native_id: NativeId,
    /// What it is doing.
    pub phase: Phase,
    /// Its process.
    pub process: Option<ProcessIdentity>,
    /// True for a guess, such as one from a recent write. A guess never refuses a resume.
    pub inferred: bool,
}

impl Sighting {
    /// Firm evidence of a session in this phase.
    pub fn new(native_id: NativeId, phase: Phase, process: Option<ProcessIdentity>) -> Self {
        Self { native_id, phase, process, inferred: false }
    }
}

pub(crate) fn find(drivers: Drivers, provider: &ProviderId) -> Result<&'static dyn Driver> {
    let driver = drivers.iter().copied().find(|driver| driver.provider() == *provider);
    driver.ok_or_else(|| Error::refused("unsupported", format!("this build cannot control {provider}")))
}

pub(crate) fn require(driver: &dyn Driver, action: Action) -> Result<()> {
    match driver.support(Mode::Helm, action) {
        Support::No { reason } => Err(Refusal::Unsupported(reason).into()),
        _ => Ok(()),
    }
}

pub(crate) fn require_workspace(cwd: &Utf8Path) -> Result<()> {
    let missing = || Error::refused("workspace_missing", format!("the folder {cwd} does not exist"));
    (cwd.is_absolute() && cwd.is_dir()).then_some(()).ok_or_else(missing)
}

/// The provider's half of admitting a resume: it has the conversation, and nobody runs it.
pub(crate) fn admit(driver: &dyn Driver, environment: &Environment, session: &NativeId) -> Result<()> {
    let firm = |seen: &Sighting| seen.native_id == *session && !seen.inferred;
    if let Some(seen) = driver.sightings(environment).into_iter().find(firm) {
        let process = seen.process.map(|process| format!(" as process {}", process.pid)).unwrap_or_default();
        return Err(Error::refused("run_active", format!("the session is running{process}; quit it there first")));
    }
    require_state(driver, environment, session)
}

pub(crate) fn require_state(driver: &dyn Driver, environment: &Environment, session: &NativeId) -> Result<()> {
    let missing = || format!("{} has no conversation {session}; restore it first", driver.provider());
    let state = driver.native_state(environment, session);
    state.map(drop).ok_or_else(|| Error::refused("provider_state_missing", missing()))
}
