//! A driver's handle on its run, inside the supervisor.

mod background;
mod bridge;
mod installed;
mod kept;
mod session;
mod spawn;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::control::End;
use longhouse_core::{Environment, NativeId, RequestId};
use tokio::sync::{Notify, watch};

pub(crate) use self::bridge::BRIDGE_SOCKET;
pub use self::bridge::Bridge;
pub(crate) use self::session::Session;
pub use self::spawn::{ChildProcess, Pipes, Program};
use crate::helper::{HOOK, RUN_VARIABLE};
use crate::socket::SocketFolder;
use crate::wire::LaunchSpec;
use crate::{Driver, Error, KeptSettings, McpServer, ProcessIdentity, Result, Size, Streams, Terminal, lock, store};

/// A driver's handle on one launch or resume. It says what was asked for, starts the provider's
/// processes, and takes the driver's reports.
#[derive(Clone)]
pub struct Run {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    spec: LaunchSpec,
    driver: Arc<dyn Driver>,
    pub(crate) changed: Notify,
    /// Why the run is to end, once that is decided.
    pub(crate) ending: watch::Sender<Option<End>>,
    environment: Environment,
    folder: Utf8PathBuf,
    sockets: Mutex<SocketFolder>,
    binding: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) session: Option<Session>,
    pub(crate) was_ready: bool,
    pub(crate) skips_permission_checks: bool,
    pub(crate) processes: Vec<ProcessIdentity>,
    pub(crate) terminal: Option<Terminal>,
    /// The size of the terminal that is about to attach.
    pub(crate) expected_size: Option<Size>,
    /// Inputs that the provider has shown, and whose receipts may say that it had not.
    pub(crate) confirmed: Vec<RequestId>,
    executable: Option<Utf8PathBuf>,
    kept: KeptSettings,
    /// The value that the run began with, for each option whose level the driver has reported.
    first_levels: BTreeMap<String, String>,
    private_files: BTreeMap<String, Vec<u8>>,
}

impl Run {
    pub(crate) fn new(spec: LaunchSpec, driver: Arc<dyn Driver>, environment: Environment) -> Result<Self> {
        let folder = spec.store.run(&spec.run);
        let mut kept = spec.kept.clone();
        kept.note_profile(&*driver, &environment, &spec.cwd);
        let shared = Shared {
            state: State {
                expected_size: spec.terminal,
                skips_permission_checks: driver.skips_permission_checks(&spec.args),
                kept,
                ..State::default()
            }
            .into(),
            sockets: SocketFolder::new(&folder).map_err(Error::of(&folder))?.into(),
            changed: Notify::new(),
            ending: watch::Sender::new(None),
            binding: tokio::sync::Mutex::default(),
            spec,
            driver,
            environment,
            folder,
        };
        Ok(Self { shared: Arc::new(shared) })
    }

    /// The folder to work in. Every process of the run starts there.
    pub fn cwd(&self) -> &Utf8Path {
        &self.spec().cwd
    }

    /// The arguments for the provider: those that a resumed session has kept, and then the person's.
    pub fn args(&self) -> &[String] {
        &self.spec().args
    }

    /// The conversation to continue. It is already admitted and bound.
    pub fn resumes(&self) -> Option<&NativeId> {
        self.spec().resume.as_ref()
    }

    /// The MCP servers that the provider is to have for this run alone. Each is told its run in a
    /// variable, so that it can ask for its [`own_session`](crate::Control::own_session).
    pub fn mcp_servers(&self) -> Vec<McpServer> {
        self.spec().mcp_servers.iter().map(|server| server.clone().env(RUN_VARIABLE, self.folder().as_str())).collect()
    }

    /// Reports that the provider runs tools without asking. That holds for the rest of the run, since a
    /// provider need not say when it goes back into such a mode.
    pub fn report_permission_checks_off(&self) {
        self.state().skips_permission_checks = true;
    }

    /// Whether it was launched with no terminal, so that nobody can answer a dialog at its start.
    pub fn is_detached(&self) -> bool {
        self.spec().terminal.is_none()
    }

    /// The launcher's environment, which every process of the run inherits.
    pub fn environment(&self) -> &Environment {
        &self.shared.environment
    }

    /// Where the driver keeps its exchange with the CLI, if that is the only evidence.
    pub fn streams(&self) -> Streams {
        Streams::new(self.spec().store.root(), &self.spec().provider)
    }

    /// Writes a 0600 file that is deleted when the run ends, and returns its path.
    pub fn write_private(&self, name: &str, content: &[u8]) -> Result<Utf8PathBuf> {
        let path = self.shared.folder.join(name);
        let file = store::private().write(true).truncate(true).open(&path);
        file.and_then(|mut file| file.write_all(content)).map_err(Error::of(&path))?;
        self.state().private_files.insert(name.to_owned(), content.to_vec());
        Ok(path)
    }

    /// Makes the run's folder, its private files and its session's records again, after the state
    /// folder was deleted or replaced.
    pub(crate) fn reinstate(&self) -> Result<()> {
        let folder = self.folder();
        store::make_folder(folder)?;
        *lock(&self.shared.sockets) = SocketFolder::new(folder).map_err(Error::of(folder))?;
        let private_files = self.state().private_files.clone();
        for (name, content) in private_files {
            self.write_private(&name, &content)?;
        }
        self.with_session(|session| session.owner.reinstate().and_then(|()| session.queue.write())).unwrap_or(Ok(()))
    }

    /// A path for a socket in the run's private folder, short enough for an address if `name` has
    /// at most 24 bytes.
    pub fn socket_path(&self, name: &str) -> Utf8PathBuf {
        lock(&self.shared.sockets).address(name)
    }

    /// A shell command that calls [`hook`](longhouse_core::control::ControlSurface::hook). Arguments
    /// may be added to it.
    ///
    /// It finds its run through the environment, so it is the same for every run, and may be installed
    /// for good. Outside a run it prints `{}`.
    pub fn hook_command(&self) -> String {
        let LaunchSpec { helper, provider, .. } = self.spec();
        format!("'{}' {HOOK} {provider}", helper.as_str().replace('\'', r"'\''"))
    }

    /// Whether `command` came from [`hook_command`](Self::hook_command), even of a program at another path.
    pub fn is_hook_command(command: &str) -> bool {
        command.contains(&format!("' {HOOK} "))
    }

    /// Says that the provider's evidence has changed, so that it is observed and journalled now.
    pub fn changed(&self) {
        self.shared.changed.notify_one();
    }

    /// Ends the run and its processes. The first reason stands.
    pub fn end(&self, end: End) {
        self.shared.ending.send_modify(|ending| {
            ending.get_or_insert(end);
        });
    }

    /// Ends the run because it cannot start or go on. `message` names the cause, and what to do about it.
    pub fn fail(&self, message: impl Into<String>) {
        self.end(End::Failed { message: message.into() });
    }

    pub(crate) fn spec(&self) -> &LaunchSpec {
        &self.shared.spec
    }

    pub(crate) fn driver(&self) -> &dyn Driver {
        &*self.shared.driver
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.shared.state)
    }

    pub(crate) fn folder(&self) -> &Utf8Path {
        &self.shared.folder
    }

    pub(crate) fn terminal(&self) -> Option<Terminal> {
        self.state().terminal.clone()
    }
}
