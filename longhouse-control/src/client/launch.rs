//! Starting a run.

use std::ffi::OsString;
use std::fs::DirBuilder;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::process::Stdio;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::{Action, Binding, Mode, RunState};
use longhouse_core::{NativeId, ProviderId, RequestId, RunId};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use super::{Attachment, Control};
use crate::helper::{self, SUPERVISE};
use crate::logging;
use crate::store::{self, LOG, OUTCOME};
use crate::wire::{self, LaunchSpec, Request, RunOutcome};
use crate::{Driver, Error, KeptSettings, McpServer, Result, RunStatus, Size, console, driver, random_uuid};

/// How long a supervisor may take to open its socket.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(20);

/// What to launch. By default it is a new, detached session in this process's environment.
#[derive(Clone)]
pub struct LaunchOptions {
    provider: ProviderId,
    cwd: Utf8PathBuf,
    args: Vec<String>,
    resume: Option<NativeId>,
    terminal: Option<Size>,
    variables: Option<Vec<(OsString, OsString)>>,
    request: Option<RequestId>,
    start_timeout: Duration,
    mcp_servers: Vec<McpServer>,
    accepts_messages: bool,
    kept: Option<KeptSettings>,
}

impl LaunchOptions {
    /// The provider that it starts.
    pub fn provider(&self) -> &ProviderId {
        &self.provider
    }

    /// A session of `provider` in the folder `cwd`, which is absolute.
    pub fn new(provider: ProviderId, cwd: impl Into<Utf8PathBuf>) -> Self {
        Self {
            provider,
            cwd: cwd.into(),
            args: Vec::new(),
            resume: None,
            terminal: None,
            variables: None,
            request: None,
            start_timeout: Duration::from_secs(60),
            mcp_servers: Vec::new(),
            accepts_messages: false,
            kept: None,
        }
    }

    /// Adds arguments for the provider's own command.
    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Gives the provider an MCP server for this launch alone, beside the user's own.
    #[must_use]
    pub fn mcp_server(mut self, server: McpServer) -> Self {
        self.mcp_servers.push(server);
        self
    }

    /// Lets other agents' messages start turns even while the provider's permission checks are off.
    #[must_use]
    pub fn accepting_messages(self, accepts_messages: bool) -> Self {
        Self { accepts_messages, ..self }
    }

    /// Continues this conversation, with the settings that it has kept. If that cannot be done, no other is started
    /// in its place.
    #[must_use]
    pub fn resuming(self, session: NativeId) -> Self {
        Self { resume: Some(session), ..self }
    }

    /// Starts with these settings, in place of those on record of the session that it resumes.
    #[must_use]
    pub fn keeping(self, kept: KeptSettings) -> Self {
        Self { kept: Some(kept), ..self }
    }

    /// Says that a terminal of this size will [`attach`](Launched::attach) at once.
    #[must_use]
    pub fn in_terminal(self, size: Size) -> Self {
        Self { terminal: Some(size), ..self }
    }

    /// Gives the provider these variables and no others. `HOME` must be among them.
    #[must_use]
    pub fn environment(self, all: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        Self { variables: Some(all.into_iter().map(|(name, value)| (name.into(), value.into())).collect()), ..self }
    }

    /// Names the launch, so that a retry gets the first run and starts no second one.
    #[must_use]
    pub fn request_id(self, request: RequestId) -> Self {
        Self { request: Some(request), ..self }
    }

    /// How long the provider may take to get ready while no terminal shows it. The default is a minute.
    #[must_use]
    pub fn start_timeout(self, start_timeout: Duration) -> Self {
        Self { start_timeout, ..self }
    }
}

/// A run whose processes have been started. Dropping this ends nothing.
pub struct Launched {
    control: Control,
    folder: Utf8PathBuf,
}

impl Control {
    /// Starts a supervisor, and returns once it has started the provider.
    pub async fn launch(&self, mut launch: LaunchOptions) -> Result<Launched> {
        helper::require_not_a_helper()?;
        let driver = driver::find(&self.registry, &launch.provider)?;
        let start = if launch.terminal.is_some() { Action::Launch } else { Action::DetachedLaunch };
        let actions = if launch.resume.is_some() { vec![Action::Resume, start] } else { vec![start] };
        for &action in &actions {
            driver::require(&*driver, action)?;
        }
        self.require_not_withdrawn(&launch.provider, &actions).await?;
        driver::require_workspace(&launch.cwd)?;
        launch.mcp_servers.iter().try_for_each(McpServer::check_name)?;
        self.add_kept_settings(&*driver, &mut launch)?;

        let key = match &launch.request {
            Some(request) => request.to_string(),
            None => random_uuid()?,
        };
        let run = RunId::new(&store::digest(&format!("{} {key}", launch.provider))[..16]);
        let launched = Launched { control: self.clone(), folder: self.store.run(&run) };
        store::make_folder(&self.store.runs())?;
        // Making the folder is the claim: of two launches with one request id, one makes it.
        let supervisor = match DirBuilder::new().mode(0o700).create(&launched.folder) {
            Ok(()) => Some(self.start_supervisor(launch, run, &launched.folder).await?),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
            Err(error) => return Err(Error::of(&launched.folder)(error)),
        };
        launched.started(supervisor).await?;
        Ok(launched)
    }

    /// Adds a resumed session's kept settings to the arguments, and works out those to keep for the next run.
    fn add_kept_settings(&self, driver: &dyn Driver, launch: &mut LaunchOptions) -> Result<()> {
        let mut kept = launch.kept.take();
        let mut agent = None;
        if let Some(native) = &launch.resume {
            let session = Binding::new(&self.machine, launch.provider.clone(), native.clone());
            let earlier = match kept {
                Some(given) => given,
                None => self.kept_settings(&session, Vec::new())?,
            };
            kept = Some(KeptSettings { folder: Some(launch.cwd.clone()), ..earlier });
            agent = console::chosen_agent(&self.store, &session.id)?;
        }
        let kept = launch.kept.insert(kept.unwrap_or_default());
        launch.args = kept.begin_run(driver, Mode::Helm, agent.as_deref(), &launch.args, &launch.cwd);
        Ok(())
    }

    async fn start_supervisor(&self, launch: LaunchOptions, run: RunId, folder: &Utf8Path) -> Result<Child> {
        let LaunchOptions {
            provider,
            cwd,
            args,
            resume,
            terminal,
            variables,
            start_timeout,
            mcp_servers,
            accepts_messages,
            kept,
            request: _,
        } = launch;
        let kept = kept.unwrap_or_default();
        let mut command = Command::new(&self.helper);
        if let Some(variables) = variables {
            command.env_clear().envs(variables);
        }
        kept.apply_profile(&mut command);
        command.arg(SUPERVISE).current_dir("/").env("PWD", &cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(store::open_for_append(&folder.join(LOG))?);
        let mut child = command.spawn().map_err(Error::of(format!("{} cannot be started", self.helper)))?;

        let store = self.store.clone();
        let machine = self.machine.clone();
        let helper = self.helper.clone();
        let spec = LaunchSpec {
            store,
            machine,
            helper,
            run,
            provider,
            cwd,
            args,
            resume,
            terminal,
            start_timeout,
            mcp_servers,
            accepts_messages,
            kept,
        };
        if let Some(mut stdin) = child.stdin.take() {
            // A supervisor that does not read this has failed, and its log says why.
            stdin.write_all(&serde_json::to_vec(&spec).map_err(Error::of("the launch request"))?).await.ok();
        }
        Ok(child)
    }
}

impl Launched {
    /// Waits until the session can take input. If it never can, no process is left.
    pub async fn ready(&self) -> Result<RunStatus> {
        loop {
            match wire::ask::<Result<Option<RunStatus>>>(&self.folder, &Request::Status { session: None }).await {
                Ok(Ok(Some(status))) if status.run != RunState::Starting => return Ok(status),
                Ok(Ok(_)) if self.outcome()?.is_none() => sleep(Duration::from_millis(20)).await,
                _ => return self.status_after_end().await?.ok_or_else(|| self.lost()),
            }
        }
    }

    /// The status of the session that the run holds now, or held last. `None` if it has had none.
    pub async fn status(&self) -> Result<Option<RunStatus>> {
        match wire::ask::<Result<Option<RunStatus>>>(&self.folder, &Request::Status { session: None }).await {
            Ok(Ok(Some(status))) => Ok(Some(status)),
            _ => self.status_after_end().await,
        }
    }

    /// Shows the provider's terminal UI from its first byte.
    pub async fn attach(&self, size: Size) -> Result<Attachment> {
        match Attachment::open(&self.folder, None, size).await? {
            Some(attachment) => Ok(attachment),
            None => Err(self.outcome()?.and_then(|outcome| outcome.error).unwrap_or_else(|| self.lost())),
        }
    }

    async fn started(&self, mut supervisor: Option<Child>) -> Result<()> {
        let deadline = Instant::now() + SOCKET_TIMEOUT;
        loop {
            let exited = supervisor.as_mut().is_some_and(|child| !matches!(child.try_wait(), Ok(None)));
            if let Ok(started) = wire::ask(&self.folder, &Request::Started).await {
                return started;
            }
            if let Some(outcome) = self.outcome()? {
                return match outcome.error {
                    Some(error) => Err(error),
                    None => Ok(()),
                };
            }
            if exited || Instant::now() > deadline {
                // It is our own unreaped child, so its process id cannot have been reused.
                if let Some(child) = &mut supervisor {
                    child.start_kill().ok();
                }
                return Err(self.lost());
            }
            sleep(Duration::from_millis(1)).await;
        }
    }

    async fn status_after_end(&self) -> Result<Option<RunStatus>> {
        match self.outcome()? {
            Some(RunOutcome { error: Some(error), .. }) => Err(error),
            Some(RunOutcome { session: Some(id), .. }) => self.control.status(&id).await,
            _ => Ok(None),
        }
    }

    fn outcome(&self) -> Result<Option<RunOutcome>> {
        store::read_json(&self.folder.join(OUTCOME))
    }

    fn lost(&self) -> Error {
        Error::Failed(format!("the supervisor is gone: {}", logging::cause_of_exit(&self.folder.join(LOG))))
    }
}
