//! What a provider implements.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Action, Capability, ControlSurface, Mode, Phase, Receipt, Refusal, Support, Wait};
use longhouse_core::{Environment, ErrorCode, NativeId, Provider, ProviderId, Registry};

use crate::console::Console;
use crate::{
    Error, KeptOption, KeptSettings, McpServer, ProcessIdentity, Result, Run, SessionWriter, StatusLine, UserSetting,
};

/// Starts one provider's CLI. It holds no state of a session: that is in its [`ControlSurface`].
///
/// Attach it to its provider with [`WithDriver::with_driver`]. Implement [`start`](Self::start) for Helm
/// sessions, [`console`](Self::console) for Console turns, or both.
#[async_trait]
pub trait Driver: Capability {
    /// The id of the provider that it is attached to.
    fn provider(&self) -> ProviderId;

    /// The `longhouse` command that launches it. By default that is the provider's id, or `None` if it
    /// supports no Helm launch.
    fn launcher(&self) -> Option<String> {
        let is_supported = |action| matches!(self.support(Mode::Helm, action), Support::Yes { .. });
        (is_supported(Action::Launch) || is_supported(Action::DetachedLaunch)).then(|| self.provider().to_string())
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

    /// Whether these settings of a session limit its agent. By default that cannot be ruled out, since the CLI's own
    /// settings may.
    fn restricts(&self, _kept: &KeptSettings) -> bool {
        true
    }

    /// The arguments with which its CLI asks before it changes or runs anything, each as one word. `None` if that
    /// cannot be had, and then no restricted session is carried over to it.
    fn asking_args(&self) -> Option<&'static [&'static str]> {
        None
    }

    /// The variables that choose its CLI's profile, which a session keeps too. One whose name ends in
    /// `_DIR` or `_HOME` is taken for a folder. None may hold a secret.
    fn profile_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a Helm launch in `cwd` does what the CLI's own command does with these arguments. It does not for
    /// another subcommand, for `--help`, or for what [`start`](Self::start) refuses. A provider gets a shell alias
    /// only if this holds for no arguments, and by default it never holds.
    fn replaces_plain_command(&self, _args: &[String], _cwd: &Utf8Path) -> bool {
        false
    }

    /// The settings that give `server` to every session of the CLI, and let it call `read_only_tools` without asking.
    fn mcp_settings(&self, _: &Environment, _server: &McpServer, _read_only_tools: &[&str]) -> Vec<UserSetting> {
        Vec::new()
    }

    /// Its CLI's status line, if that is told the subscription's quota.
    fn status_line(&self) -> Option<&dyn StatusLine> {
        None
    }

    /// After how many days its CLI deletes a session by default, if it does.
    fn retention_days(&self) -> Option<u32> {
        None
    }

    /// Starts the provider's processes through `run`, inside the supervisor.
    ///
    /// It may return before the provider is ready, and must have started the terminal UI unless the
    /// run is detached. After an error, whatever it started is ended. By default it refuses.
    async fn start(&self, _run: Run) -> Result<Arc<dyn ControlSurface>> {
        Err(Refusal::Unsupported("this provider has no Helm sessions").into())
    }

    /// How it runs a Console turn, if it can.
    fn console(&self) -> Option<&dyn Console> {
        None
    }

    /// How context is added to a conversation without starting a turn, if it can be.
    fn injector(&self) -> Option<&dyn Injector> {
        None
    }

    /// How another provider's conversation is written in its format. Without that, it starts from a brief.
    fn session_writer(&self) -> Option<&dyn SessionWriter> {
        None
    }

    /// Where the provider keeps this conversation, if it has it. Without that, a resume is refused.
    fn native_state(&self, _environment: &Environment, _session: &NativeId) -> Option<Utf8PathBuf> {
        None
    }

    /// The sessions that the provider's own evidence shows to be running, whoever started them.
    fn live_sessions(&self, _environment: &Environment) -> Vec<LiveSession> {
        Vec::new()
    }

    /// How long an answer of [`live_sessions`](Self::live_sessions) may be cached, where asking is costly.
    fn live_sessions_ttl(&self) -> Duration {
        Duration::ZERO
    }
}

/// Lets a [`Provider`] carry its [`Driver`].
pub trait WithDriver {
    /// Attaches the provider's driver, which also becomes its capability.
    #[must_use]
    fn with_driver(self, driver: impl Driver + 'static) -> Self;

    /// Its driver, if it can be controlled on this machine.
    fn driver(&self) -> Option<Arc<dyn Driver>>;
}

impl WithDriver for Provider {
    fn with_driver(self, driver: impl Driver + 'static) -> Self {
        debug_assert_eq!(&driver.provider(), self.id(), "the driver is another provider's");
        let driver: Arc<dyn Driver> = Arc::new(driver);
        self.with_capability(Arc::clone(&driver)).with_extension(driver)
    }

    fn driver(&self) -> Option<Arc<dyn Driver>> {
        self.extension().cloned()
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
pub struct LiveSession {
    /// The session.
    pub native_id: NativeId,
    /// What it is doing.
    pub phase: Phase,
    /// Its process.
    pub process: Option<ProcessIdentity>,
    /// True for a guess, such as one from a recent write. A guess never refuses a resume.
    pub inferred: bool,
    /// What it waits for, as far as the provider's files show. It is never answered from here.
    pub wait: Option<Wait>,
}

impl LiveSession {
    /// A session that is known, not guessed, to be running in this phase.
    pub fn new(native_id: NativeId, phase: Phase, process: Option<ProcessIdentity>) -> Self {
        Self { native_id, phase, process, inferred: false, wait: None }
    }
}

pub(crate) fn find(registry: &Registry, provider: &ProviderId) -> Result<Arc<dyn Driver>> {
    let driver = registry.get(provider).and_then(Provider::driver);
    driver.ok_or_else(|| Error::refused(ErrorCode::Unsupported, format!("this build cannot control {provider}")))
}

pub(crate) fn require(driver: &dyn Driver, action: Action) -> Result<()> {
    match driver.support(Mode::Helm, action) {
        Support::No { reason } => Err(Refusal::Unsupported(reason).into()),
        _ => Ok(()),
    }
}

pub(crate) fn require_workspace(cwd: &Utf8Path) -> Result<()> {
    let missing = || Error::refused(ErrorCode::WorkspaceMissing, format!("the folder {cwd} does not exist"));
    (cwd.is_absolute() && cwd.is_dir()).then_some(()).ok_or_else(missing)
}

/// Refuses a resume unless the provider has the conversation, and no process is known to run it.
pub(crate) fn require_resumable(driver: &dyn Driver, environment: &Environment, session: &NativeId) -> Result<()> {
    let is_known_to_run = |seen: &LiveSession| seen.native_id == *session && !seen.inferred;
    if let Some(seen) = driver.live_sessions(environment).into_iter().find(is_known_to_run) {
        let process = seen.process.map(|process| format!(" as process {}", process.pid)).unwrap_or_default();
        return Err(Error::refused(
            ErrorCode::RunActive,
            format!("the session is running{process}; quit it there first"),
        ));
    }
    require_state(driver, environment, session)
}

pub(crate) fn require_state(driver: &dyn Driver, environment: &Environment, session: &NativeId) -> Result<()> {
    let missing = || format!("{} has no conversation {session}; restore it first", driver.provider());
    let state = driver.native_state(environment, session);
    state.map(drop).ok_or_else(|| Error::refused(ErrorCode::ProviderStateMissing, missing()))
}
